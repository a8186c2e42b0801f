"""Searches a run's headline items for the facet values on which it does worst."""

from dataclasses import dataclass, replace

from leaderboard.queries.scope import Scope
from leaderboard.queries.small_groups import too_few
from leaderboard.stats import Difference, Estimate, holm, resample
from leaderboard.stats.many_tests import widened
from submissions.records.run import Run
from submissions.records.suite import Facet, Where

SHOWN = 3


@dataclass(frozen=True)
class Slice:
    facet: Facet
    value: str
    where: Where
    estimate: Estimate
    chance: float
    n_items: int
    gap: Difference  # to the other headline items. Its interval holds for all the slices searched
    p_holm: float = 1.0


@dataclass(frozen=True)
class WorstSlices:
    slices: list[Slice]
    n_searched: int


def worst_slices(scope: Scope, run: Run) -> WorstSlices:
    """Those below the rest, by how far below they surely are, so that a small slice's bad luck does not lead."""

    def compute() -> WorstSlices:
        found = [part for f in scope.card.all_facets for value in f.values if (part := _slice(scope, run, f, value))]
        corrected = [
            replace(part, gap=widened(part.gap, len(found), part.estimate.n_clusters), p_holm=p)
            for part, p in zip(found, holm([part.gap.p for part in found]), strict=True)
        ]
        below = sorted((part for part in corrected if part.gap.delta < 0), key=lambda part: part.gap.high or 0)
        return WorstSlices(below[:SHOWN], len(found))

    return scope.board.small.get(("slices", run.id, scope.card.added_at), compute)


def _slice(scope: Scope, run: Run, facet: Facet, value: str) -> Slice | None:
    """None where it has no interval, or no rest to stand against."""
    results = scope.results(run)
    among, chosen = scope.index.headline & results.scored, scope.index.mask({facet.name: [value]})
    masks = among & chosen, among & ~chosen
    if any(not mask.any() or too_few(scope, int(mask.sum())) for mask in masks):
        return None
    inside, outside = map(results.tally, masks)
    if inside.is_empty or outside.is_empty:
        return None
    resamples = resample([inside, outside])
    if (gap := resamples.difference(0, 1)).low is None:
        return None
    where = {**scope.card.headline.where, facet.name: [value]}
    return Slice(facet, value, where, resamples.estimate(0), scope.chance_for(inside), int(masks[0].sum()), gap)
