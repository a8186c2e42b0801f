"""Draws `lite` from a suite that a user brought."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from submissions.hashing import digest

T = TypeVar("T")


def proportional_sample(
    entries: Sequence[T], size: int, stratum: Callable[[T], str], name: Callable[[T], str]
) -> list[T]:
    """About so many, with at least one of each stratum, in their own order."""
    strata = defaultdict(list)
    for entry in entries:
        strata[stratum(entry)].append(name(entry))
    chosen: set[str] = set()
    for names in strata.values():
        names.sort(key=lambda text: digest([text]))
        chosen.update(names[: max(1, round(size * len(names) / len(entries)))])
    return [entry for entry in entries if name(entry) in chosen]
