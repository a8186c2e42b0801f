"""The event metrics that are not plain accuracy on some items."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

import pyarrow as pa

from eval_backend.benchmarks.choices import choice_flags, median_label_mass, position_shares
from eval_backend.benchmarks.event.items import is_scored
from eval_backend.benchmarks.event.records import T2, T4
from eval_backend.benchmarks.protocol import Assessment
from submissions.records.run import Manifest
from submissions.store.tables import Item


def assess(manifest: Manifest, items: Sequence[Item], rows: pa.Table) -> Assessment:
    answers = rows["answer"].to_pylist()
    stale = _macro(
        (item.family, answer == item.data["old"])
        for item, answer in zip(items, answers, strict=True)
        if answer is not None and item.facets["condition"] in (T2, T4) and is_scored(item)
    )
    label_mass, shares = median_label_mass(rows), position_shares(items, answers)
    metrics = {
        "stale_rate": stale,
        "label_mass": label_mass,
        "first_position_rate": shares.get(0, 0.0) if shares else None,
    }
    flags = choice_flags(label_mass, shares, len(answers) - answers.count(None))
    return Assessment(metrics, [] if manifest.kind == "baseline" else flags)


def _macro(values: Iterable[tuple[str, float]]) -> float | None:
    by_family = defaultdict(list)
    for family, value in values:
        by_family[family].append(value)
    return fmean(map(fmean, by_family.values())) if by_family else None
