"""A sample of test that a CPU can finish under every method. PRefine's cost grows with users and their sessions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import TypeVar

from eval_backend.benchmarks.mpt.instances import NO_GROUP, TIERS
from eval_backend.benchmarks.mpt.items import FREE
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
    """Those with most tiers, and of them the shortest history of each preference group in turn."""
    by_tiers: dict[int, dict[str, list[list[Item]]]] = defaultdict(lambda: defaultdict(list))
    for items in sorted(users, key=lambda items: len(items[0].data["sessions"])):
        group = next((item.facets["group"] for item in items if item.facets["group"] != NO_GROUP), NO_GROUP)
        by_tiers[len({item.family for item in items})][group].append(items)
    return [user for tiers in sorted(by_tiers, reverse=True) for user in _in_turn(by_tiers[tiers].values())][:USERS]


def _in_turn(hands: Iterable[list[T]]) -> list[T]:
    return [entry for turn in zip_longest(*hands) for entry in turn if entry is not None]


def _lot(item: Item) -> str:
    return digest([item.id])
