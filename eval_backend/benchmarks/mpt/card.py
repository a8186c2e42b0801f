"""How an MPT suite describes itself to the board."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from eval_backend.benchmarks.mpt import release
from eval_backend.benchmarks.mpt.card_metrics import metrics_for
from eval_backend.benchmarks.mpt.claims import claims_among
from eval_backend.benchmarks.mpt.failure_kinds import FAILURE_KINDS
from eval_backend.benchmarks.mpt.guessing import chance_by_tier, offered_arguments
from eval_backend.benchmarks.mpt.instances import TIERS
from eval_backend.benchmarks.mpt.items import FREE, GUIDED, SETTINGS
from eval_backend.benchmarks.mpt.lite import USERS
from eval_backend.benchmarks.mpt.loading import LoadedSplits
from eval_backend.benchmarks.mpt.modes import modes
from eval_backend.benchmarks.mpt.published import CITATION
from eval_backend.benchmarks.mpt.splits import UNSEEN
from eval_backend.benchmarks.protocol import Splits, StoredSplits, describe_split
from submissions.records.suite import LITE, TEST, About, Facet, Headline, Split, SuiteCard
from submissions.store.tables import Item

OUR_PROMPTS = (
    "The prompts are Prefboard's own, and only a reply's first call is scored. Reported rows are the publisher's "
    "figures, made with other prompts and their own scoring, and not reproduced here."
)
OUR_ITEMS = (
    "These are Prefboard's own generated users, in the style of MPT. They are not the official data, and scores "
    "cannot be set against the published ones."
)
OTHER_DATA = (
    "These files do not have the SHA-256 hashes of MPT's release: they are another revision or another set, and "
    "scores on them cannot be set against the published ones."
)
UNCHECKED = "The data is not in this store, so its hash has not been checked. The counts are the published ones."
ONLY_FREE = (
    f"There are no context-guided items, which need {release.GUIDED_TOOLS} and either {release.TEMPLATES} or "
    f"{release.LISTED_TEMPLATES}."
)

_SPLITS = {
    LITE: f"Up to {USERS} users of test who have short histories, with items of every tier, and as hard for "
    "the copying rules as test is.",
    TEST: "Every user, with each instance asked context-free and context-guided.",
    UNSEEN: "Transfer alone, into functions that are in no user's history.",
}
_FACETS = {"setting": "Setting", "domain": "Function", "group": "Preference group"}


def describe(splits: Splits, **identity: Any) -> SuiteCard:
    items = [item for split in splits.values() for item in split]
    return _card(
        identity,
        notes=[*_origin_notes(splits, identity["official"]), *_item_notes(splits[TEST])],
        tiers=[tier for tier in TIERS if any(item.family == tier for item in items)],
        facets={name: sorted({item.facets[name] for item in items}) for name in _FACETS},
        splits=[_split(name, split) for name, split in splits.items()],
        example=min(next(iter(splits.values())), key=lambda item: len(item.data["sessions"])).id,
    )


def describe_without_data(**identity: Any) -> SuiteCard:
    n_items = len(SETTINGS) * sum(release.N_INSTANCES.values())
    test = Split(name=TEST, description=_SPLITS[TEST], n_items=n_items, n_clusters=release.N_USERS)
    return _card(identity, [OUR_PROMPTS, UNCHECKED], list(TIERS), {"setting": list(SETTINGS)}, [test], example="")


def _split(name: str, items: Sequence[Item]) -> Split:
    by_tier = chance_by_tier(items)
    chances = {"chance": fmean(by_tier.values()), "family_chance": by_tier} if by_tier else {}
    return describe_split(name, _SPLITS[name], items).model_copy(update=chances)


def _card(
    identity: Mapping[str, Any],
    notes: list[str],
    tiers: list[str],
    facets: Mapping[str, list[str]],
    splits: list[Split],
    example: str,
) -> SuiteCard:
    return SuiteCard(
        **identity,
        about=_about(identity.get("recipe") is not None, example),
        notes=notes,
        families=tiers,
        facets=[Facet(name=name, label=_FACETS[name], values=values) for name, values in facets.items()],
        twin_facet="setting",
        cluster_unit="user",
        whole_clusters=True,
        headline=Headline(
            label="F1",
            description="Micro F1 over the arguments of context-free calls, as a mean over the tiers.",
            where={"setting": [FREE]},
        ),
        chance=next(split.chance for split in splits if split.name == TEST) or 0.0,  # unknown without the items
        metrics=metrics_for(tiers, GUIDED in facets["setting"]),
        claims=claims_among(tiers),
        failure_kinds=FAILURE_KINDS,
        splits=splits,
        modes=modes(),
        default_mode="full",
        trace_modes=["prefine"],
    )


def _origin_notes(splits: Splits, official: bool) -> list[str]:
    if not isinstance(splits, LoadedSplits | StoredSplits):
        return [OUR_ITEMS]
    other_data = OTHER_DATA in splits.card.notes if isinstance(splits, StoredSplits) else not splits.is_release
    return [note for note, wanted in {OUR_PROMPTS: official, OTHER_DATA: other_data}.items() if wanted]


def _item_notes(test: Sequence[Item]) -> Iterator[str]:
    """What keeps even a perfect reader of the history from a full score."""
    settings = Counter(item.facets["setting"] for item in test)
    if not settings[GUIDED]:
        yield ONLY_FREE
    elif settings[GUIDED] != settings[FREE]:
        yield f"Test has {settings[FREE]:,} context-free items, and {settings[GUIDED]:,} context-guided ones."
    if beyond := sum(not item.data["gold"].keys() <= offered_arguments(item).keys() for item in test):
        yield f"In {beyond:,} of test's {len(test):,} items, the schema lacks an argument of the gold call."
    golds = defaultdict(list)
    for item in test:
        golds[item.cluster, item.data["query"]].append(item.data["gold"])
    if clashing := sum(len(alike) for alike in golds.values() if not _one_call_fits(alike)):
        yield (
            f"In {clashing:,} of test's {len(test):,} items, the same user gets the same request in another item "
            "whose gold call differs, so no reply is right in both."
        )


def _one_call_fits(golds: Sequence[Mapping[str, list[str]]]) -> bool:
    slots = {slot for gold in golds for slot in gold}
    return all(set.intersection(*(set(gold.get(slot, ())) for gold in golds)) for slot in slots)


def _about(generated: bool, example: str) -> About:
    data_limit = (
        "Dialogues come from model-written templates, and gold calls from rules. No person has rated them."
        if generated
        else "Each official user is stitched from unrelated dialogues, so a habit is a repeated value and no more."
    )
    return About(
        title="MPT: personalised tool calls",
        measures="A request leaves some of a tool's arguments out. Does the assistant fill them from the habits that "
        "the user showed in earlier sessions?",
        method=[
            "Recall asks for a value that the user has repeated. Induction asks for a leaning, such as thrift, in a "
            "function where they have shown it. Transfer asks for it in one where they have not.",
            "A context-free request is one sentence. A context-guided one is a dialogue that states some arguments.",
            "The modes are memory methods: they decide what the model is told of the user's past.",
            "Only the first call of a reply, and the first value of an argument, are scored. A wrong value counts "
            "as both a false positive and a false negative. A reply with no call misses every argument.",
            "Counts are summed within a tier, and tiers are averaged. A user's items are resampled together.",
        ],
        limits=[
            "A value must match exactly, so a synonym or another letter case is wrong.",
            "An argument that the gold call lacks is a false positive, even where it is a fair guess.",
            "Chance is the score of a guess among the listed values of every preference argument, given the function. "
            "A reply with no call scores 0, which is below it.",
            data_limit,
        ],
        licence="Apache-2.0"
        if generated
        else "The official dialogues are from the Schema-Guided Dialogue dataset (Rastogi et al.), CC BY-SA 4.0. The "
        "release states no licence for its annotations. Other data keeps its owner's terms.",
        citation=f"Prefboard's open items, after {CITATION}" if generated else CITATION,
        example_item=example,
    )
