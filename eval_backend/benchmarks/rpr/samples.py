"""The labelled pairs from which a judge infers each profile."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from eval_backend.benchmarks.rpr.records import Pair, Record
from submissions.hashing import digest

SAMPLE_COUNTS = (2, 4, 8, 16, 32)
DRAWS = 3


@dataclass(frozen=True)
class Samples:
    """Each draw is the same pairs in another order, and k samples are its first k."""

    draws: Sequence[list[dict[str, Any]]]
    counts: Sequence[int]
    prompts: frozenset[str]  # a row with one of these is never judged under an inferred profile


def choose_samples(train: Sequence[Pair], test: Sequence[Record]) -> Samples:
    """From the training rows. If too few of them have labels, up to half of the test rows are held out instead."""
    tested = {record.pair.prompt for record in test}
    pool = _shuffled([pair for pair in train if pair.prompt not in tested], "pool")
    if len(pool) < SAMPLE_COUNTS[0]:
        labelled = [record.pair for record in test if record.pair.profile_picks]
        pool = _shuffled(labelled, "pool")[: len(labelled) // 2]
    counts = [count for count in SAMPLE_COUNTS if count <= len(pool)]
    pool = pool[: max(counts, default=0)]
    draws = [
        [{"prompt": p.prompt, "responses": list(p.responses), "picks": list(p.profile_picks)} for p in pairs]
        for pairs in (_shuffled(pool, f"draw {draw}") for draw in range(DRAWS))
    ]
    return Samples(draws, counts, frozenset(pair.prompt for pair in pool))


def _shuffled(pairs: Sequence[Pair], seed: str) -> list[Pair]:
    return sorted(pairs, key=lambda pair: digest([seed, pair.prompt, pair.responses]))
