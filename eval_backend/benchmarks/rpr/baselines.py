"""Trivial rules. Each gives both responses a score, as a judge does, and none can write a profile."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

from eval_backend.benchmarks.protocol import Baseline
from eval_backend.benchmarks.rpr.items import INFERRED, OPTIONS
from eval_backend.benchmarks.rpr.rows import scored_row
from submissions.store.tables import Item, Row

Scores = Sequence[float]
_WORD = re.compile(r"\w+")


def at_random(item: Item) -> Scores:
    """Seeded by what a judge would see, so the two items without a context get the same pick."""
    seen = "\n".join((item.facets["condition"], item.data["context"], *item.data["responses"]))
    coin = hashlib.sha256(seen.encode()).digest()[0] % 2
    return coin, 1 - coin


def longer_response(item: Item) -> Scores:
    return [len(response) for response in item.data["responses"]]


def word_overlap(item: Item) -> Scores:
    return [len(_words(item.data["context"]) & _words(response)) for response in item.data["responses"]]


def majority(items: Sequence[Item]) -> list[Row]:
    """Counts in the data's own columns, a and b, since the order on display is random."""
    votes = Counter(
        (item.facets["profile"], OPTIONS.index(item.gold) ^ item.data["swapped"])
        for item in items
        if item.gold in OPTIONS and item.facets["condition"] != INFERRED
    )
    return _rows(items, lambda item: [votes[item.facets["profile"], at ^ item.data["swapped"]] for at in (0, 1)])


@lru_cache(maxsize=1024)
def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.lower()))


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
)
