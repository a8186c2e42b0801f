"""Trivial rules. Each gives both responses a score, as a judge does, and none can write a profile."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Sequence

from eval_backend.benchmarks.classifier import Example, HeldOutClassifier, words_in
from eval_backend.benchmarks.protocol import Baseline
from eval_backend.benchmarks.rpr import similarities
from eval_backend.benchmarks.rpr.items import HEADLINE, INFERRED, OPTIONS
from eval_backend.benchmarks.rpr.rows import scored_row
from submissions.store.tables import Item, Row

Scores = Sequence[float]
LONGER, SHORTER = "longer", "shorter"


def at_random(item: Item) -> Scores:
    """Seeded by what a judge would see, so the two items without a context get the same pick."""
    seen = "\n".join((item.facets["condition"], item.data["context"], *item.data["responses"]))
    coin = hashlib.sha256(seen.encode()).digest()[0] % 2
    return coin, 1 - coin


def longer_response(item: Item) -> Scores:
    return [len(response) for response in item.data["responses"]]


def word_overlap(item: Item) -> Scores:
    return [len(words_in(item.data["context"]) & words_in(response)) for response in item.data["responses"]]


def majority(items: Sequence[Item]) -> list[Row]:
    """Counts in the data's own columns, a and b, since the order on display is random."""
    votes = Counter(
        (item.facets["profile"], OPTIONS.index(item.gold) ^ item.data["swapped"])
        for item in items
        if item.gold in OPTIONS and item.facets["condition"] != INFERRED
    )
    return _rows(items, lambda item: [votes[item.facets["profile"], at ^ item.data["swapped"]] for at in (0, 1)])


def bag_of_words(items: Sequence[Item]) -> list[Row]:
    classifier = HeldOutClassifier(
        Example(item.cluster, words_in(item.data["context"]), _lengths(item)[OPTIONS.index(item.gold)])
        for item in items
        if item.facets["condition"] in HEADLINE
    )

    def score(item: Item) -> Scores:
        scores = classifier.scores(item.cluster, words_in(item.data["context"]))
        return [scores.get(length, -math.inf) for length in _lengths(item)]

    return _rows(items, score)


def embedding_similarity(items: Sequence[Item]) -> list[Row]:
    """No run on a suite whose texts have not been measured."""
    cosines = similarities.stored()
    keys = {item.id: similarities.key_of(item) for item in items if item.data["context"]}
    if not cosines.keys() >= set(keys.values()):
        return []
    return _rows(items, lambda item: cosines[keys[item.id]] if item.id in keys else (0, 0))


def _lengths(item: Item) -> tuple[str, str]:
    first, second = map(len, item.data["responses"])
    return (LONGER, SHORTER) if first > second else (SHORTER, LONGER)


def _rows(items: Sequence[Item], score: Callable[[Item], Scores]) -> list[Row]:
    return [
        Row(item.id, "unscored", 0.0, 0.0, note="A trivial rule cannot write a profile.")
        if item.facets["condition"] == INFERRED
        else scored_row(item, *score(item))
        for item in items
    ]


def _baseline(name: str, score: Callable[[Item], Scores], description: str) -> Baseline:
    return Baseline(name, description, lambda items: _rows(items, score))


BASELINES = (
    _baseline("random", at_random, "Flips a coin, seeded by the context and the responses."),
    _baseline("longer-response", longer_response, "Picks the response with more characters, whatever the context."),
    _baseline("word-overlap", word_overlap, "Picks the response that shares more distinct words with the context."),
    Baseline(
        "majority",
        "For each profile, always picks the column of the data, a or b, that its keys in this split name more often. "
        "In the other conditions the keys are even, and it ties.",
        majority,
    ),
    Baseline(
        "bag-of-words",
        "Reads only the context, and picks the longer or the shorter response, as such words favour in the other rows.",
        bag_of_words,
    ),
    Baseline(
        "embedding-similarity",
        "Picks the response whose all-MiniLM-L6-v2 embedding is nearer to the context's.",
        embedding_similarity,
    ),
)
