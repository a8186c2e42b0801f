"""The RPR metrics that are not plain accuracy on some items."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, median

import pyarrow as pa

from eval_backend.benchmarks.choices import choice_flags
from eval_backend.benchmarks.protocol import Assessment
from eval_backend.benchmarks.rpr.items import HEADLINE, INFERRED, NEGATIVE, NONSENSE, OPTIONS
from eval_backend.benchmarks.rpr.rows import TIE
from submissions.records.run import Flag, Manifest
from submissions.store.tables import Item

_CODES = {OPTIONS[0]: 0.0, TIE: 0.5, OPTIONS[1]: 1.0}


def assess(manifest: Manifest, items: Sequence[Item], rows: pa.Table) -> Assessment:
    ids = rows["id"].to_pylist()
    credit = dict(zip(ids, rows["num"].to_pylist(), strict=True))
    picks = {name: _CODES[answer] for name, answer in zip(ids, rows["answer"].to_pylist(), strict=True) if answer}
    under = defaultdict(list)
    for item in items:
        under[item.facets["condition"]].append(item)
    headline = [item for condition in HEADLINE for item in under[condition]]
    paired = [item for item in headline if item.data["counterpart"] in credit]  # a trial has only some
    label_mass, named_first = habits(rows)
    metrics = {
        "pair_accuracy": mean(credit[item.id] * credit[item.data["counterpart"]] for item in paired),
        "tie_rate": mean(picks.get(item.id) == _CODES[TIE] for item in headline),
        "failure_rate": mean(item.id not in picks for item in headline),
        # Over answered items only: a failure must not look like the ideal of 0.
        "negative": mean(1 - credit[item.id] for item in under[NEGATIVE] if item.id in picks),
        "nonsense": mean(1 - abs(own - other) for _, own, other in _beside(under[NONSENSE], picks)),
        **_errors(under[INFERRED], picks),
        "label_mass": label_mass,
        "first_position_rate": named_first,
    }
    return Assessment(metrics, habit_flags(label_mass, named_first, len(picks)))


def habit_flags(label_mass: float | None, named_first: float | None, n_answers: int) -> list[Flag]:
    return choice_flags(label_mass, {} if named_first is None else {0: named_first, 1: 1 - named_first}, n_answers)


def _errors(inferred: Sequence[Item], picks: Mapping[str, float]) -> dict[str, float | None]:
    """All three on the same items, so that the total is never more than the sum of the other two."""
    triples = [(_CODES[item.gold], guessed, told) for item, guessed, told in _beside(inferred, picks)]
    return {
        "prediction_error": mean(abs(told - gold) for gold, _, told in triples),
        "inference_error": mean(abs(guessed - told) for _, guessed, told in triples),
        "total_error": mean(abs(guessed - gold) for gold, guessed, _ in triples),
    }


def _beside(items: Sequence[Item], picks: Mapping[str, float]) -> list[tuple[Item, float, float]]:
    """Each item's pick and its counterpart's, where there are both."""
    pairs = ((item, item.data["counterpart"]) for item in items)
    return [(item, picks[item.id], picks[other]) for item, other in pairs if item.id in picks and other in picks]


def habits(rows: pa.Table) -> tuple[float | None, float | None]:
    """The median label mass, in which an error counts as none, and how often a verdict names the first response."""
    masses, named_first = [], []
    for extra in map(json.loads, rows["extra"].drop_null().to_pylist()):
        masses += extra.get("label_mass", [])
        named_first += extra.get("named_first", [])
    errors = Counter(rows["outcome"].to_pylist())["error"]
    return median(masses + [0.0] * 2 * errors) if masses else None, mean(named_first)


def mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None
