"""How an RPR suite describes itself to the board."""

from collections.abc import Sequence
from typing import Any

from eval_backend.benchmarks.protocol import Splits, describe_split
from eval_backend.benchmarks.rpr import lite
from eval_backend.benchmarks.rpr.card_metrics import contrasts_among, metrics_for
from eval_backend.benchmarks.rpr.claims import claims_among
from eval_backend.benchmarks.rpr.failure_kinds import FAILURE_KINDS
from eval_backend.benchmarks.rpr.items import CONDITIONS, HEADLINE, NOT_APPLICABLE, SCENARIO
from eval_backend.benchmarks.rpr.modes import GENERATE, PAIRWISE, PROBE, REWARD
from submissions.records.suite import BRADLEY_TERRY, LITE, TEST, About, Facet, Headline, Mode, SuiteCard
from submissions.store.tables import Item

CITATION = (
    'Pitis, Xiao, Le Roux and Sordoni, "Improving Context-Aware Preference Modeling for Language Models", '
    "NeurIPS 2024, arXiv 2407.14916."
)
OUR_PROMPTS = (
    "The prompts, the profiles' descriptions and the nonsense and negative measures are Prefboard's own, so these "
    "scores cannot be set against the paper's."
)
OUR_ITEMS = (
    "These are Prefboard's own model-written rows, in the style of RPR. They are not the official data, and scores "
    "cannot be set against the paper's."
)
PROFILES_ASSUMED = (
    "The data does not hold the profiles' texts. That profile_0 to profile_4 are the paper's five users, in its "
    "order, is assumed."
)

_SPLITS = {
    LITE: f"Criteria and scenarios on up to {lite.ROWS} rows, spread over the categories. The other conditions are on "
    f"only {lite.ROWS_IN_FULL} of them, with profiles inferred from {lite.SAMPLES} pairs, so their figures are rough.",
    TEST: "Every row under every condition.",
}
MODES = [
    Mode(
        name=PROBE,
        description="Each response is rated alone. One forward pass gives the expected rating from 1 to 7.",
        instead={"low_label_mass": GENERATE},
    ),
    Mode(name=GENERATE, description="Each response is rated alone. The model writes a rating from 1 to 10."),
    Mode(name=PAIRWISE, description="The model sees both responses, reasons and names one. Both orders are asked."),
    Mode(
        name=REWARD,
        description="A reward model's head scores each response, with the context ahead of the request.",
        needs_reward_head=True,
    ),
]


def describe(splits: Splits, **identity: Any) -> SuiteCard:
    items, generated = splits[TEST], identity["recipe"] is not None
    conditions = sorted({item.facets["condition"] for item in items}, key=CONDITIONS.index)
    profiles, counts = sorted(_values(items, "profile")), sorted(_values(items, "samples"), key=int)
    metrics = metrics_for(profiles, counts)
    return SuiteCard(
        **identity,
        about=_about(generated, next(iter(splits.values()))),
        notes=[OUR_ITEMS] if generated else [OUR_PROMPTS, *([PROFILES_ASSUMED] if profiles else [])],
        families=list(HEADLINE),
        facets=[
            Facet(name="condition", label="Condition", values=conditions),
            Facet(name="category", label="Category", values=[*sorted(_values(items, "category")), NOT_APPLICABLE]),
            Facet(name="profile", label="Profile", values=[*profiles, NOT_APPLICABLE]),
            Facet(name="samples", label="Samples", values=[NOT_APPLICABLE, *counts], ordered=True),
        ],
        twin_facet="condition",
        chat_note="Two separate chats, one after the other. The model sees each alone.",
        cluster_unit="row",
        whole_clusters=True,
        headline=Headline(
            label="Accuracy",
            description="The mean of accuracy under criteria and under scenarios. A tie earns half, and any judge "
            "that ignores the context scores one half.",
            where={"condition": list(HEADLINE)},
        ),
        chance=0.5,
        metrics=metrics,
        contrasts=contrasts_among(metrics),
        claims=claims_among(conditions),
        failure_kinds=FAILURE_KINDS,
        splits=[describe_split(name, _SPLITS[name], split) for name, split in splits.items()],
        modes=MODES,
        default_mode=PROBE,
        training=BRADLEY_TERRY,
    )


def _values(items: Sequence[Item], facet: str) -> set[str]:
    return {item.facets[facet] for item in items} - {NOT_APPLICABLE}


def _about(generated: bool, items: Sequence[Item]) -> About:
    data_limit = (
        "A model wrote the rows, and a model checked the keys blind and labelled the profiles. No person rated them."
        if generated
        else "GPT-4 Turbo wrote the official responses and contexts, and the profiles' keys are its opinion."
    )
    return About(
        title="RPR: reasonable preference reversal",
        measures="The model is a judge of two good responses. One context favours the first and another the second. "
        "Does its preference flip when the context does?",
        method=[
            "Each row has two opposite criteria, and two scenarios that imply them without stating them.",
            "Every context is an item. The response with the higher score is the pick, and a tie earns half.",
            "A reply that cannot be read is wrong. In pairwise mode, the two orders are averaged.",
            "A row's items are resampled together. The order of its responses on display is drawn at random.",
            "For an inferred profile, the judge describes a user from 2 to 32 of their choices, and then judges by "
            "that description. This stays blank for a model that cannot write, or cannot read that many.",
            "Outside the headline, the family criteria also holds the conditions none, nonsense and negative, and "
            "the family scenario holds the profiles.",
        ],
        limits=[
            "Criteria are easy on purpose, so strong judges bunch near the top. Categories are small.",
            "Written ratings tie far more often than expected ones, so modes are never ranked together.",
            data_limit,
        ],
        licence="Apache-2.0"
        if generated
        else "The official data is under CDLA-Permissive-2.0. Other data keeps its owner's terms.",
        citation=f"Prefboard's open items, after {CITATION}" if generated else CITATION,
        example_item=next(item for item in items if item.facets["condition"] == SCENARIO).id,
    )
