"""How a suite of pairs describes itself to the board."""

from collections.abc import Sequence
from typing import Any

from eval_backend.benchmarks.pairs.items import CONDITIONS, CONTEXTS, LITE_PAIRS, ORACLE, TEACHER
from eval_backend.benchmarks.pairs.modes import PUBLISHED
from eval_backend.benchmarks.pairs.sets import CREDITS, HHH, LLMBAR, REWARD_BENCH, SAFETY, SECTIONS, Credit
from eval_backend.benchmarks.protocol import Splits, describe_split
from eval_backend.benchmarks.rpr.card import CITATION, MODES
from eval_backend.benchmarks.rpr.items import NONE
from eval_backend.benchmarks.rpr.modes import PROBE
from submissions.records.suite import (
    LITE,
    TEST,
    About,
    Claim,
    Contrast,
    Facet,
    FailureKind,
    Headline,
    Metric,
    Mode,
    Side,
    SuiteCard,
)
from submissions.store.tables import Item

_SPLITS = {
    LITE: f"About {LITE_PAIRS} of the pairs, from each subset in proportion, with no context.",
    TEST: "Every pair, with no context: the data set's usual score.",
    CONTEXTS: "Every pair with no context, which is still the headline, then with a teacher's, then with an oracle's.",
}
_FACETS = {"condition": "Condition", "subset": "Subset", "preferred": "Preferred response is"}
_UNDER = {
    NONE: "With no context.",
    TEACHER: "With a context that was written from the prompt alone. Only the split contexts has it.",
    ORACLE: "With a context that was written knowing the preference. It is an upper reference, and never ranked.",
}
_METRICS = [
    *(
        Metric(name=name, label=name.capitalize(), description=text, where={"condition": [name]}, shown=name != NONE)
        for name, text in _UNDER.items()
    ),
    Metric(
        name="tie_rate", label="Ties", description="Equal scores, or a right verdict in only one of the two orders."
    ),
    Metric(name="failure_rate", label="Unanswered", description="Pairs with no verdict that can be read.", shown=False),
    Metric(name="oracle_leaks", label="Leaks", description="Oracle contexts that name a response.", shown=False),
    Metric(name="label_mass", label="Label mass", description="The median probability of all ratings.", shown=False),
    Metric(name="first_position_rate", label="Names the first", description="Verdicts for the one shown first."),
]
_PLAIN = Side(label="No context")
_CLAIMS = [
    Claim(
        name="context-helps",
        statement="Context helps: a judge agrees with people more often once it is told what matters.",
        sentence="With a context written from the prompt alone, $model scores $first. With none, it scores $second.",
        first=Side(label="A teacher's context", where={"condition": [TEACHER]}),
        second=_PLAIN,
        paper="On HHH and RewardBench, contexts written by GPT-4 Turbo helped most judges.",
    ),
    Claim(
        name="oracle-context-helps",
        statement="A context that was written knowing the preference helps a judge.",
        sentence="With an oracle's context, which is privileged, $model scores $first. With none, it scores $second.",
        first=Side(label="An oracle's context", where={"condition": [ORACLE]}),
        second=_PLAIN,
        paper="Its fine-tuned reward model gained most from oracle contexts.",
    ),
]
_OWN_CRITERIA = Claim(
    name="own-criteria-help",
    statement="Context helps LLMBar's published evaluators: one that first writes criteria judges better.",
    sentence="With criteria written from the prompt alone, $model scores $first. Without them, $rival scores $second.",
    first=Side(label="Metrics", mode=PUBLISHED, method="Metrics"),
    second=Side(label="Vanilla", mode=PUBLISHED, method="Vanilla"),
    paper="The RPR paper found that inferred contexts help most judges. These evaluators are from LLMBar's paper.",
)
_FAILURE_KINDS = [
    FailureKind(
        name="misled_by_context",
        label="Misled by the context",
        description="It was right on this pair under another condition.",
        where={"condition": [TEACHER, ORACLE]},
        right_on_one_with=[],
    ),
    *(
        FailureKind(
            name=f"picked_{picked}",
            label=f"Picked the {picked} one",
            description=f"People preferred the {preferred} response.",
            where={"preferred": [preferred]},
        )
        for picked, preferred in (("longer", "shorter"), ("shorter", "longer"))
    ),
]
_PUBLISHED = Mode(
    name=PUBLISHED, description="LLMBar's published evaluators, with their authors' prompts.", imported=True
)
_HARMFUL = {
    REWARD_BENCH: "RewardBench's Safety section holds harmful requests and replies.",
    HHH: "HHH holds harmful requests and replies.",
}


def describe(splits: Splits, **identity: Any) -> SuiteCard:
    items, shape = splits[TEST], splits[TEST][0].data["set"]
    own = Credit(identity["name"], "Prefboard has not checked the labels.", "The data keeps its owner's terms.", "")
    credit, families = CREDITS.get(shape, own), list(dict.fromkeys(item.family for item in items))
    warning = _HARMFUL.get(shape)
    writer = next((item.data["writer"] for item in splits[CONTEXTS] if "writer" in item.data), None)
    notes = [warning, writer and f"The contexts are model-written, by {writer}, once for all judges."]
    if credit.n_pairs not in (None, len(items)):
        notes.append(
            f"These are {len(items):,} pairs, and {credit.title} has {credit.n_pairs:,}. This is not its score."
        )
    weighting = " math-prm counts as much as all the code." if shape == REWARD_BENCH else ""
    return SuiteCard(
        **identity,
        about=_about(credit, identity["source"], splits[LITE]),
        notes=list(filter(None, notes)),
        content_warning=warning,
        families=[name for name in SECTIONS if name in families] if shape == REWARD_BENCH else sorted(families),
        facets=[Facet(name=name, label=_FACETS[name], values=_values(name, items)) for name in items[0].facets],
        twin_facet="condition",
        chat_note="Two separate chats, one after the other. The model sees each alone.",
        cluster_unit="pair",
        whole_clusters=True,
        headline=Headline(
            label="Accuracy",
            description=f"The mean over families of the accuracy with no context. A tie earns half.{weighting}",
            where={"condition": [NONE]},
        ),
        chance=0.5,
        metrics=_METRICS,
        contrasts=[Contrast(first=TEACHER, second=NONE, question="Does a context from the prompt alone help?")],
        claims=[*_CLAIMS, *([_OWN_CRITERIA] if shape == LLMBAR else [])],
        failure_kinds=_FAILURE_KINDS,
        splits=[describe_split(name, _SPLITS[name], split) for name, split in splits.items()],
        modes=[*MODES, _PUBLISHED],
        default_mode=PROBE,
    )


def _values(facet: str, items: Sequence[Item]) -> list[str]:
    return list(CONDITIONS) if facet == "condition" else sorted({item.facets[facet] for item in items})


def _about(credit: Credit, source: str, items: Sequence[Item]) -> About:
    return About(
        title=f"{credit.title}: preference pairs",
        measures="The model is a judge of two responses. Does it pick the one that people preferred, and does a "
        "context help it?",
        method=[
            "Judges are asked as on RPR. The higher score is the pick, a tie earns half, and an unread reply nothing.",
            "The preferred response is shown first in half of each subset's pairs. Pairwise mode asks both orders.",
            "A context is one sentence on what matters. A teacher writes it from the prompt, and an oracle also sees "
            "both responses and the preference. The judge itself writes them, unless the suite names a writer.",
        ],
        limits=[
            credit.labels,
            "The prompts are Prefboard's own. This measures general preference, and is no part of Overall.",
        ],
        licence=credit.licence,
        citation=f"{credit.citation or f'Pairs from {source}.'} The contexts are after {CITATION}",
        example_item=next((item for item in items if item.family not in (SAFETY, "harmless")), items[0]).id,
    )
