"""The items of a trial: a run on a few of a split's items, which is never ranked."""

import random
from collections.abc import Sequence
from itertools import chain, zip_longest

from submissions.records.run import Flag
from submissions.store.split_index import SplitIndex
from submissions.store.tables import Item


def trial_items(items: Sequence[Item], index: SplitIndex, limit: int) -> list[Item]:
    """Headline items come first, drawn from each family in turn, so that even a small trial has a score.

    Every trial of one size has the same items, in the split's order, and a larger one has those of a smaller.
    """
    families: dict[str, list[int]] = {}
    others: list[int] = []
    for at, item in enumerate(items):
        (families.setdefault(item.family, []) if index.headline[at] else others).append(at)
    for family, positions in families.items():
        # With one seed, families that are built alike would all begin with the same condition.
        random.Random(family).shuffle(positions)
    dealt = [at for at in chain.from_iterable(zip_longest(*families.values())) if at is not None]
    return [items[at] for at in sorted([*dealt, *others][:limit])]


def trial_flag(limit: int) -> Flag:
    reason = f"It was made with --limit {limit}. Run the whole split for a rank."
    return Flag(code="trial", label="trial", reason=reason, unranked=True)
