"""The metrics that need more than a row's two sums. Counts are summed within a tier, and tiers are averaged."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import pyarrow as pa

from eval_backend.benchmarks.mpt.items import FREE, GUIDED
from eval_backend.benchmarks.mpt.scoring import OTHER, OURS, PREFERENCE, PUBLISHERS, Counts
from eval_backend.benchmarks.protocol import Assessment
from submissions.records.run import Flag, Manifest
from submissions.store.tables import Item

# Each row's TP, FP and FN, for its preference arguments and for the others.
Tier = list[dict[str, list[int]]]
NO_PREFILL = Flag(
    code="no_prefill",
    label="no prefill",
    reason="Its server cannot continue a reply, or the model always thinks, so it wrote each reply from the start. "
    "Other models are given the first words, which helps the small ones to write a call at all.",
)


def _summed(tier: Tier, kinds: Sequence[str] = (PREFERENCE, OTHER)) -> Counts:
    return Counts(*map(sum, zip(*(row[kind] for row in tier for kind in kinds), strict=True)))


def _share(right: int, wrong: int) -> float:
    return right / (right + wrong) if right else 0.0


def _precision(tier: Tier) -> float:
    counts = _summed(tier)
    return _share(counts.tp, counts.fp)


def _recall(tier: Tier) -> float:
    counts = _summed(tier)
    return _share(counts.tp, counts.fn)


def _f1(tier: Tier, kinds: Sequence[str] = (PREFERENCE, OTHER)) -> float:
    counts = _summed(tier, kinds)
    return _share(2 * counts.tp, counts.fp + counts.fn)


def _explicit_f1(tier: Tier) -> float:
    return _f1(tier, [OTHER])


def _exact_match(tier: Tier) -> float:
    return fmean(not (fp or fn) for _, fp, fn in (row[PREFERENCE] for row in tier))


_FIGURES: dict[str, tuple[str, str, Callable[[Tier], float]]] = {
    "precision": (OURS, FREE, _precision),
    "recall": (OURS, FREE, _recall),
    "p_em": (OURS, GUIDED, _exact_match),
    "ea_f1": (OURS, GUIDED, _explicit_f1),
    "publisher_f1": (PUBLISHERS, FREE, _f1),
    "publisher_precision": (PUBLISHERS, FREE, _precision),
    "publisher_recall": (PUBLISHERS, FREE, _recall),
    "publisher_p_em": (PUBLISHERS, GUIDED, _exact_match),
    "publisher_ea_f1": (PUBLISHERS, GUIDED, _explicit_f1),
    "publisher_oa_f1": (PUBLISHERS, GUIDED, _f1),
}


def assess(manifest: Manifest, items: Sequence[Item], rows: pa.Table) -> Assessment:
    """It also gives each figure for each tier, as in `p_em_transfer`. The card keeps those that it names."""
    texts = rows["extra"].to_pylist()
    decoded = {text: json.loads(text) for text in set(texts)}
    extras = [decoded[text] for text in texts]
    tiers: dict[str, dict[str, list[dict[str, Any]]]] = {FREE: defaultdict(list), GUIDED: defaultdict(list)}
    for item, extra in zip(items, extras, strict=True):
        tiers[item.facets["setting"]][item.family].append(extra)
    metrics = _tokens(items, extras)
    for name, (reading, setting, figure) in _FIGURES.items():
        values = {tier: figure([extra[reading] for extra in members]) for tier, members in tiers[setting].items()}
        metrics |= {name: _mean(list(values.values())), **{f"{name}_{tier}": value for tier, value in values.items()}}
    unprefilled = any(extra["messages"][-1]["role"] == "user" for extra in extras if "messages" in extra)
    return Assessment(metrics, [NO_PREFILL] if unprefilled else [])


def _tokens(items: Sequence[Item], extras: Sequence[dict[str, Any]]) -> dict[str, float | None]:
    def known(kind: str) -> list[tuple[str, float]]:
        counts = ((item.cluster, extra.get("tokens", {}).get(kind)) for item, extra in zip(items, extras, strict=True))
        return [(user, count) for user, count in counts if count is not None]

    return {
        "context_tokens": _mean([count for _, count in known("context")]),
        "prompt_tokens": _mean([count for _, count in known("prompt")]),
        "build_tokens": _mean(list(dict(known("build")).values())),
    }


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None
