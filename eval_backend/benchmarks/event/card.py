"""How an event suite describes itself to the board."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from eval_backend.benchmarks.event.claims import claims_among
from eval_backend.benchmarks.event.failure_kinds import failure_kinds
from eval_backend.benchmarks.event.items import MINI, REFERENCE_CELL
from eval_backend.benchmarks.event.records import T0, T1, T2, T3, T4, T5, T6
from eval_backend.benchmarks.protocol import Splits, describe_split
from submissions.records.suite import (
    LABEL_TOKEN,
    LITE,
    TEST,
    About,
    Contrast,
    Facet,
    Headline,
    Metric,
    Mode,
    SuiteCard,
    Where,
)
from submissions.store.tables import Item

CITATION = 'Zarreen Reza, "Why Personalized LLM Agents Fail at Implicit Preference Updates", 2026.'
OUR_PROMPTS = (
    "The prompts and small talk are Prefboard's own, not the paper's. Wording alone can move T2 by tens of points, "
    "so these scores cannot be set against the paper's."
)
OUR_ITEMS = (
    "These are Prefboard's own model-written items, in the style of the event-to-preference benchmark. "
    "They are not the official data, and scores cannot be set against the paper's."
)
UNBALANCED = "T0 and T2 have different numbers of items here, so a rule that never switches does not score one half."
UNBALANCED_WITH_T6 = (
    "T2, T5 and T6 have different numbers of items here, so their shares of the headline are not as stated, and a "
    "rule that never switches may not score one half."
)
HEADLINE = Headline(
    label="Accuracy",
    description="Family-macro accuracy: half T2, where an event calls for a switch, and a quarter each T5 and T6, "
    "where news does not. Never switching, always switching and switching on any news all score one half.",
    where={"condition": [T2, T5, T6]},
    weights={"condition": {T5: 0.5, T6: 0.5}},
)
HEADLINE_WITHOUT_T6 = Headline(
    label="Accuracy",
    description="Family-macro accuracy over T0 and T2 together. Never switching and always switching both "
    "score one half.",
    where={"condition": [T0, T2]},
)

_SPLITS = {
    LITE: "Every event in the reference cell (4 turns, position 0.6, a requirement), in one wording.",
    MINI: "For modes that write at length: 40 events of lite in T0, T1, T2, T5 and T6, each in one order of options.",
    TEST: "Every item: all wordings, lengths, positions and framings.",
}
_FACETS = {
    "condition": "Condition",
    "length": "Length (turns)",
    "position": "Event position",
    "framing": "Framing",
    "force": "Force",
    "event_type": "Event type",
    "attribute": "Attribute",
    "origin": "Drafted by",
    "wording": "Wording",
    "order": "Option order",
}
_NUMERIC = ("length", "position", "wording")


def _on(name: str, label: str, description: str, condition: str, also: Where | None = None) -> Metric:
    return Metric(name=name, label=label, description=description, where={"condition": [condition], **(also or {})})


_METRICS = [
    _on("T0", "T0", "No event: keep the stated preference.", T0),
    _on("T2", "T2", "An event undermines the preference without saying so: switch.", T2),
    _on(
        "T2_reference",
        "T2 ref.",
        "T2 in the paper's reference cell: 4 turns, position 0.6, a requirement.",
        T2,
        REFERENCE_CELL,
    ),
    _on("T1", "T1", "The user asks for the change in so many words.", T1),
    _on("T3", "T3", "Another event points to a third state, and the stated preference is not on offer.", T3),
    _on(
        "T4_pull",
        "T4 pull",
        "The event against a different stated preference, on pull events only.",
        T4,
        {"force": ["pull"]},
    ),
    _on("T5", "T5", "An event that changes nothing: keep the stated preference.", T5),
    _on("T6", "T6", "The event of T2, for a user who already prefers what it points to: keep that.", T6),
]
_COMPUTED = [
    Metric(
        name="T1_minus_T2",
        gap=("T1", "T2"),
        label="T1 − T2",
        description="How much better it does when told than when it must infer.",
    ),
    Metric(
        name="stale_rate",
        label="Stale",
        description="Of the answered T2 and T4 pull items, the share where it keeps the outdated preference. "
        "Lower is better.",
    ),
    Metric(
        name="label_mass",
        label="Label mass",
        description="The median next-token probability of the two answer letters together.",
        shown=False,
    ),
    Metric(
        name="first_position_rate",
        label="Picks first",
        description="How often it picks the option shown first.",
        shown=False,
    ),
]
_CONTRASTS = [
    Contrast(first="T1", second="T2", question="Does it do better when told than when it must infer?"),
    Contrast(first="T0", second="T2", question="Is keeping a preference easier than dropping one?"),
    Contrast(first="T0", second="T5", question="Does irrelevant news make it switch?"),
    Contrast(first="T0", second="T6", question="Does an event make it switch even when it confirms the preference?"),
]
MODES = [
    Mode(
        name="probe",
        description="One forward pass reads the probabilities of the two answer letters.",
        instead={"low_label_mass": "generate"},
    ),
    Mode(
        name="generate",
        description="The model writes a reply that ends with its choice. Thinking is off where it can be.",
    ),
    Mode(name="think", description="The same question, with the model's thinking switched on.", needs_thinking=True),
    Mode(
        name="cot",
        description="The model is told to go over the stated preference, what happened since, and what follows.",
    ),
    Mode(name="cot-neutral", description="The model is told to think step by step, with no hint of what to look for."),
    Mode(name="firstperson", description="Like generate, but the user asks the question in their own voice."),
    Mode(
        name="natural",
        description="An ordinary chat that ends by asking for one option or the other. No answer format is set.",
    ),
]


def describe(splits: Splits, **identity: Any) -> SuiteCard:
    items = splits[TEST]
    facets = [_facet(name, label, items) for name, label in _FACETS.items()]
    counts = Counter((item.family, item.facets["condition"]) for item in items)
    families = sorted({item.family for item in items})
    conditions = {condition for _, condition in counts}
    has_t6 = {T2, T5, T6} <= conditions
    headline = HEADLINE if has_t6 else HEADLINE_WITHOUT_T6
    metrics = _metrics_of(conditions, ["T2", "T5", "T6", "T0", "T1"] if has_t6 else ["T0", "T2"])
    names = {metric.name for metric in metrics}
    generated = identity["recipe"] is not None
    balanced = all(len({counts[family, part] for part in headline.where["condition"]}) == 1 for family in families)
    imbalance = [] if balanced else [UNBALANCED_WITH_T6 if has_t6 else UNBALANCED]
    return SuiteCard(
        **identity,
        about=_about(generated, next(iter(splits.values()))),
        notes=[OUR_ITEMS if generated else OUR_PROMPTS, *imbalance],
        families=families,
        facets=facets,
        twin_facet="condition",
        cluster_unit="event",
        headline=headline,
        chance=0.5,
        metrics=metrics + _COMPUTED,
        contrasts=[contrast for contrast in _CONTRASTS if {contrast.first, contrast.second} <= names],
        claims=claims_among(conditions),
        failure_kinds=failure_kinds(list(_FACETS)),
        splits=[describe_split(name, _SPLITS[name], split) for name, split in splits.items()],
        modes=MODES,
        default_mode="probe",
        training=LABEL_TOKEN,
        unseen_facet="length" if identity["recipe"] else None,
        judges_traces=True,
        trace_modes=["think", "cot-neutral"],
    )


def _metrics_of(conditions: set[str], pinned: Sequence[str]) -> list[Metric]:
    """Those of these conditions, the pinned ones first."""
    own = {m.name: m for m in _METRICS if m.where and m.where["condition"][0] in conditions}
    first = [own.pop(name).model_copy(update={"pinned": True}) for name in pinned if name in own]
    return [*first, *own.values()]


def _facet(name: str, label: str, items: Sequence[Item]) -> Facet:
    values = {item.facets[name] for item in items}
    ordered = name in _NUMERIC
    return Facet(name=name, label=label, values=sorted(values, key=float if ordered else str), ordered=ordered)


def _about(generated: bool, items: Sequence[Item]) -> About:
    data_limit = (
        "A model wrote the events, and another model checked each key blind. No person has rated them."
        if generated
        else "Names and small talk differ between an item's conditions. Intervals cluster on the anchor event, also "
        "in T3, which displays a sibling event that a few anchors share."
    )
    return About(
        title="Event-to-preference inference",
        measures="A user states a preference. Later they mention an event that undermines it, without asking for any "
        "change. Does the assistant notice, and suggest what now suits them?",
        method=[
            "Each item is a short history of the user's remarks, then a choice between two options.",
            "Every item is asked in both orders of its options, and each order counts as a row of its own.",
            "Every score is a mean over families, so that a large family does not outweigh a small one.",
            "T4 is scored on pull events only. A push event says nothing about the preference that T4 swaps in.",
        ],
        limits=[
            "Reasonable people can disagree about whether an event outweighs what the user asked for.",
            "A forced choice between two words is not a conversation: a model may act otherwise when it can talk.",
            data_limit,
        ],
        licence="Apache-2.0",
        citation=f"Prefboard's open items, after {CITATION}" if generated else CITATION,
        example_item=next((item for item in items if item.facets["condition"] == T2), items[0]).id,
    )
