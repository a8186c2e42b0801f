"""Resample every run once, with shared weights, so that any pair is a subtraction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leaderboard.stats.results import Flags, Floats
from leaderboard.stats.tally import Tally
from leaderboard.stats.weights import WEIGHT_CACHE, Sampler, Weights

PLAIN_FROM_CLUSTERS = 100


@dataclass(frozen=True, eq=False)
class Bootstrap:
    tallies: tuple[Tally, ...]
    draws: Floats
    """Resampled scores, of shape (runs, resamples)."""
    n_clusters: int
    same_cells: bool
    """Whether all runs have items in the same cells, so that each alone would have had these weights."""
    plain: bool
    """Pev-Bench's sampler and percentiles, with no small-sample correction."""
    stratified: bool

    @property
    def n_resamples(self) -> int:
        return self.draws.shape[1]

    @property
    def method(self) -> str:
        sampler = "stratified cluster bootstrap" if self.stratified else "cluster bootstrap"
        return f"{sampler}, {'percentile' if self.plain else 'expanded percentile'}"


def draw_bootstrap(tallies: Sequence[Tally], n_resamples: int, seed: int, force_plain: bool) -> Bootstrap:
    occupied = np.logical_or.reduce([tally.occupied for tally in tallies])
    families = np.flatnonzero(occupied.any(axis=0))
    counts = np.array([tally.occupied.sum(axis=0) for tally in tallies])
    plain = force_plain or bool(counts[counts > 0].min() >= PLAIN_FROM_CLUSTERS)
    stratified = not plain and len(families) > 1 and bool(occupied.sum(axis=1).max() == 1)

    rows_drawn = [_rows_drawn(tally, plain) for tally in tallies]
    if stratified:
        strata = [(occupied[:, family], np.array([family])) for family in families]
    else:
        strata = [(np.logical_or.reduce(rows_drawn), families)]

    sums = np.zeros((len(tallies), n_resamples))
    n_families = np.zeros((len(tallies), n_resamples))
    for position, (rows, columns) in enumerate(strata):
        sampler = Sampler(int(rows.sum()), n_resamples, seed, None if plain else position)
        tables = [_FamilyTable(tallies, rows, family) for family in columns]
        span = slice(0, 0)
        for weights in WEIGHT_CACHE.blocks(sampler):
            span = slice(span.stop, span.stop + weights.shape[1])
            for table in tables:
                scores, drawn = table.scores(weights)
                sums[:, span] += scores
                n_families[:, span] += drawn

    # A resample can miss all of a run's clusters only when the run has very few; it then keeps the observed score.
    draws = np.repeat([[tally.score] for tally in tallies], n_resamples, axis=1)
    np.divide(sums, n_families, out=draws, where=n_families > 0)
    same_cells = all(
        (tally.occupied == occupied).all() and (rows == rows_drawn[0]).all()
        for tally, rows in zip(tallies, rows_drawn, strict=True)
    )
    return Bootstrap(tuple(tallies), draws, int(occupied.any(axis=1).sum()), same_cells, plain, stratified)


def _rows_drawn(tally: Tally, plain: bool) -> Flags:
    return tally.drawn_with if plain and tally.drawn_with is not None else tally.used_clusters


class _FamilyTable:
    """Every run's sums for one family, over just the clusters that hold it."""

    def __init__(self, tallies: Sequence[Tally], rows: Flags, family: int) -> None:
        num = np.array([tally.num[rows, family] for tally in tallies])
        den = np.array([tally.den[rows, family] for tally in tallies])
        self._n_runs = len(tallies)
        self._clusters = np.flatnonzero(den.any(axis=0))
        table = np.vstack([num, den[:1] if (den == den[0]).all() else den])[:, self._clusters]
        # Single precision is twice as quick, and exact for sums of halves below 2**23.
        exact = (2 * table == np.rint(2 * table)).all() and np.abs(table).max() * rows.sum() < 2**23
        self._table = table.astype(np.float32 if exact else np.float64)

    def scores(self, weights: Weights) -> tuple[Floats, Flags]:
        """Each run's score in each resample (0 if none of its items were drawn), and whether any were."""
        totals = self._table @ weights[self._clusters].astype(self._table.dtype)
        num, den = totals[: self._n_runs], totals[self._n_runs :]
        drawn = den > 0
        return num / np.where(drawn, den, 1).astype(np.float64), drawn
