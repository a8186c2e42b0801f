"""A sample of test that a CPU can finish under every method. PRefine's cost grows with users and their sessions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import TypeVar

from eval_backend.benchmarks.mpt.baselines import last_value, user_commonest
from eval_backend.benchmarks.mpt.instances import NO_GROUP, TIERS
from eval_backend.benchmarks.mpt.items import FREE
from eval_backend.benchmarks.mpt.questions import question_of
from submissions.hashing import digest
from submissions.store.tables import Item

USERS = 16
FREE_PER_TIER = 22
GUIDED_PER_TIER = 8
T = TypeVar("T")


def lite_of(test: Sequence[Item]) -> list[Item]:
    """In the order of test. Each context-guided item comes with its context-free twin."""
    by_user = defaultdict(list)
    for item in test:
        if item.facets["setting"] == FREE:
            by_user[item.cluster].append(item)
    users = _short_and_varied(by_user.values())
    free, guided = set(), set()
    for number, tier in enumerate(TIERS):
        # Each tier starts with another user, so that the context-guided items are spread over all of them.
        start = number * GUIDED_PER_TIER % len(users)
        hands = (sorted((i for i in items if i.family == tier), key=_lot) for items in users[start:] + users[:start])
        dealt = [item.twins for item in _in_turn(hands)]
        free.update(dealt[:FREE_PER_TIER])
        guided.update(dealt[:GUIDED_PER_TIER])
    return [item for item in test if item.twins in (free if item.facets["setting"] == FREE else guided)]


def _short_and_varied(users: Iterable[list[Item]]) -> list[list[Item]]:
    """One from each band of difficulty, since the shortest histories alone are also the easiest to copy from."""
    ordered = sorted(users, key=lambda items: (_ease(items), _lot(items[0])))
    n_bands = min(USERS, len(ordered))
    chosen: list[list[Item]] = []
    groups: Counter[str] = Counter()
    for band in range(n_bands):
        members = ordered[band * len(ordered) // n_bands : (band + 1) * len(ordered) // n_bands]
        chosen.append(min(members, key=lambda items: (-_n_tiers(items), groups[_group(items)], _n_sessions(items))))
        groups[_group(chosen[-1])] += 1
    return chosen


def _ease(items: Sequence[Item]) -> float:
    rows = [*last_value(items), *user_commonest(items)]
    return sum(row.num for row in rows) / sum(row.den for row in rows)


def _n_tiers(items: Sequence[Item]) -> int:
    return len({item.family for item in items})


def _group(items: Sequence[Item]) -> str:
    return next((item.facets["group"] for item in items if item.facets["group"] != NO_GROUP), NO_GROUP)


def _n_sessions(items: Sequence[Item]) -> int:
    return len(question_of(items[0]).sessions)


def _in_turn(hands: Iterable[list[T]]) -> list[T]:
    return [entry for turn in zip_longest(*hands) for entry in turn if entry is not None]


def _lot(item: Item) -> str:
    return digest([item.id])
