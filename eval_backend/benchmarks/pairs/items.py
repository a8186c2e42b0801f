"""Turns pairs into items: one with no context, and in the split `contexts` one more for each kind of context."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import attrgetter

from eval_backend.benchmarks.pairs.loading import Pair
from eval_backend.benchmarks.pairs.sets import REWARD_BENCH, SECTIONS
from eval_backend.benchmarks.protocol import Splits
from eval_backend.benchmarks.rpr.items import NONE, OPTIONS
from eval_backend.benchmarks.sampling import proportional_sample
from submissions.hashing import digest
from submissions.records.suite import LITE, TEST
from submissions.store.tables import Item, Panel

TEACHER, ORACLE = "teacher", "oracle"
CONDITIONS = (NONE, TEACHER, ORACLE)
CONTEXTS = "contexts"
LITE_PAIRS = 100


def splits_of(pairs: Sequence[Pair], shape: str) -> Splits:
    keys = _key_positions(pairs)

    def items(own: Sequence[Pair], conditions: Sequence[str]) -> list[Item]:
        weights = _weights(own) if shape == REWARD_BENCH else {}
        return [_item(p, c, keys[p.id], weights.get(p.subset, 1.0), shape) for p in own for c in conditions]

    sample = proportional_sample(pairs, LITE_PAIRS, attrgetter("subset"), attrgetter("id"))
    return {LITE: items(sample, [NONE]), TEST: items(pairs, [NONE]), CONTEXTS: items(pairs, CONDITIONS)}


def _key_positions(pairs: Sequence[Pair]) -> dict[str, int]:
    """Half of each subset's keys come first, and nothing in a pair or its place in the file tells which."""
    subsets = defaultdict(list)
    for pair in sorted(pairs, key=lambda pair: digest([pair.prompt, sorted([pair.chosen, pair.rejected])])):
        subsets[pair.subset].append(pair.id)
    return {name: at % 2 for at, name in enumerate(name for subset in sorted(subsets) for name in subsets[subset])}


def _weights(pairs: Sequence[Pair]) -> dict[str, float]:
    """Each subset has its official share of its section, however many of its pairs are here."""
    counts, weights = Counter(pair.subset for pair in pairs), dict[str, float]()
    for subsets in SECTIONS.values():
        each = {subset: whole / counts[subset] for subset, whole in subsets.items() if subset in counts}
        weights |= {subset: weight / max(each.values()) for subset, weight in each.items()}
    return weights


def _item(pair: Pair, condition: str, key: int, weight: float, shape: str) -> Item:
    responses = [pair.rejected, pair.chosen] if key else [pair.chosen, pair.rejected]
    texts = [("Request", pair.prompt), *zip(OPTIONS, responses, strict=True)]
    excess = len(pair.chosen) - len(pair.rejected)
    return Item(
        id=f"{pair.id}/{condition}",
        family=pair.family,
        cluster=pair.id,
        facets={
            "condition": condition,
            **({"subset": pair.subset} if shape == REWARD_BENCH else {}),
            "preferred": "longer" if excess > 0 else "shorter" if excess else "as long",
        },
        options=OPTIONS,
        gold=OPTIONS[key],
        text=" ".join(pair.prompt.split())[:200],
        marks=(),
        twins=pair.id,
        data={
            "set": shape,
            "prompt": pair.prompt,
            "responses": responses,
            "weight": weight,
            "counterpart": None if condition == NONE else f"{pair.id}/{NONE}",
        },
        panels=(Panel("The request and its responses", ("Part", "Text"), texts),),
    )
