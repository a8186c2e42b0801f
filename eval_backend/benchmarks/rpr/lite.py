"""Draws `lite`: the headline on rows from every category, and the other conditions on a few of those."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from eval_backend.benchmarks.choices import seed_from
from eval_backend.benchmarks.rpr.items import CRITERIA, HEADLINE, NOT_APPLICABLE
from eval_backend.benchmarks.rpr.samples import SAMPLE_COUNTS
from submissions.store.tables import Item

ROWS = 70
ROWS_IN_FULL = 8
SAMPLES = SAMPLE_COUNTS[0]


def lite_of(items: Sequence[Item]) -> list[Item]:
    categories = defaultdict(list)
    for item in items:
        if item.facets["condition"] == CRITERIA:
            categories[item.cluster].append(item.facets["category"])
    rows = _spread(categories, ROWS)
    # With one draw of samples, a judge has only five profiles to write.
    first_draw = {item.cluster for item in items if item.data.get("draw") == 0}
    in_full = _spread({row: categories[row] for row in (rows & first_draw or rows)}, ROWS_IN_FULL)
    return [
        item
        for item in items
        if item.cluster in (rows if item.facets["condition"] in HEADLINE else in_full)
        and item.facets["samples"] in (NOT_APPLICABLE, str(SAMPLES))
    ]


def _spread(categories: Mapping[str, Sequence[str]], count: int) -> set[str]:
    """Again and again, the row whose categories have been taken least."""
    left, chosen = sorted(categories, key=lambda row: (seed_from(row), row)), set[str]()
    taken = Counter[str]()
    while left and len(chosen) < count:
        row = min(left, key=lambda row: sorted(taken[category] for category in categories[row]))
        left.remove(row)
        chosen.add(row)
        taken.update(categories[row])
    return chosen
