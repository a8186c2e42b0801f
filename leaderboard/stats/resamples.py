"""The entry points: resample some runs, then ask about any of them."""

from collections.abc import Sequence

import numpy as np

from leaderboard.stats import margin, paired, ranking, single
from leaderboard.stats.bootstrap import Bootstrap, draw_bootstrap
from leaderboard.stats.results import NO_INTERVAL, Difference, Estimate, Margin, Pairwise
from leaderboard.stats.tally import Tally

DEFAULT_SEED = 20260930
DEFAULT_RESAMPLES = 10_000
MIN_RESAMPLES = 200

NOTHING_SCORED = Estimate(np.nan, None, None, None, 0, NO_INTERVAL, "There are no scored items.")


class Resamples:
    """Runs resampled with shared weights. Runs are named by their position among the tallies."""

    def __init__(self, tallies: Sequence[Tally], n_resamples: int, seed: int, plain: bool) -> None:
        self._seed = seed
        self._force_plain = plain
        self._bootstrap = draw_bootstrap(tallies, n_resamples, seed, plain)

    def estimate(self, i: int) -> Estimate:
        """Run i's score and interval, which are the same whatever runs were resampled with it."""
        return single.estimate(*self._alone(i))

    def margin_over(self, i: int, constant: float) -> Difference:
        """Run i minus a known value, such as chance. The interval is that of `estimate`, shifted."""
        return single.margin_over(*self._alone(i), float(constant))

    def difference(self, i: int, j: int) -> Difference:
        """Run i minus run j, paired by cluster."""
        return paired.difference(self._bootstrap, i, j)

    def margin_over_best(self, i: int, rivals: Sequence[int]) -> Margin:
        """Run i minus the best of the rivals, allowing for the best having been picked from several."""
        return margin.margin_over_best(self._bootstrap, i, rivals)

    def pairwise(self) -> Pairwise:
        """All pairs and rank ranges. Every run passed takes a rank and widens the others' ranges."""
        return ranking.pairwise(self._bootstrap)

    def _alone(self, i: int) -> tuple[Bootstrap, int]:
        """A bootstrap of run i's own cells, and its position there."""
        shared = self._bootstrap
        if shared.design.same_cells:
            return shared, i
        return draw_bootstrap([shared.tallies[i]], shared.n_resamples, self._seed, self._force_plain), 0


def resample(
    tallies: Sequence[Tally], *, n_resamples: int = DEFAULT_RESAMPLES, seed: int = DEFAULT_SEED, plain: bool = False
) -> Resamples:
    """Cluster-bootstrap runs whose tallies list the same clusters and families in the same order.

    Pev-Bench's method applies when every family has 100 clusters or more. `plain` forces it on fewer, to
    reproduce a figure made with it; its intervals are then too narrow.
    """
    if len(tallies) == 0:
        raise ValueError("tallies must hold at least one run")
    if len({tally.den.shape for tally in tallies}) > 1:
        raise ValueError("tallies must all have the same clusters and families")
    if any(tally.is_empty for tally in tallies):
        raise ValueError("every tally must hold a scored item")
    if n_resamples < MIN_RESAMPLES:
        raise ValueError(f"n_resamples must be at least {MIN_RESAMPLES}")
    if seed < 0:
        raise ValueError("seed must not be negative")
    return Resamples(tallies, n_resamples, seed, plain)


def estimates(
    tallies: Sequence[Tally], *, n_resamples: int = DEFAULT_RESAMPLES, seed: int = DEFAULT_SEED
) -> list[Estimate]:
    """Each tally's estimate on its own clusters. Shapes may differ; an empty tally gets the value NaN."""
    return [
        NOTHING_SCORED if tally.is_empty else resample([tally], n_resamples=n_resamples, seed=seed).estimate(0)
        for tally in tallies
    ]
