"""Resample every run once, with shared weights, so that any pair is a subtraction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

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
        cells = np.ix_(rows, columns)
        sampler = Sampler(int(rows.sum()), n_resamples, seed, None if plain else position)
        num = np.stack([tally.num[cells] for tally in tallies], axis=-1)
        den = np.stack([tally.den[cells] for tally in tallies], axis=-1)
        _add_family_scores(num, den, WEIGHT_CACHE.blocks(sampler), sums, n_families)

    # A resample can miss all of a run's clusters only when the run has very few; it then keeps the observed score.
    draws = np.repeat([[tally.score] for tally in tallies], n_resamples, axis=1)
    np.divide(sums, n_families, out=draws, where=n_families > 0)
    same_cells = all(
        (tally.occupied == occupied).all() and (rows == rows_drawn[0]).all()
        for tally, rows in zip(tallies, rows_drawn, strict=True)
    )
    return Bootstrap(tuple(tallies), draws, int(occupied.any(axis=1).sum()), same_cells, plain, stratified)


def _rows_drawn(tally: Tally, plain: bool) -> Flags:
    return tally.drawn_with if plain and tally.drawn_with is not None else tally.occupied.any(axis=1)


def _add_family_scores(num: Floats, den: Floats, blocks: Iterator[Weights], sums: Floats, n_families: Floats) -> None:
    """Add each resample's family scores to `sums`, and count them. `num` and `den` are (clusters, families, runs)."""
    if (den == den[:, :, :1]).all():
        den = den[:, :, :1]
    n_clusters, width, n_runs = num.shape
    table = _narrowest_exact(np.hstack([num.reshape(n_clusters, -1), den.reshape(n_clusters, -1)]).T)
    start = 0
    for weights in blocks:
        rows = len(weights)
        totals = (table @ weights.astype(table.dtype).T).astype(np.float64)
        tops = totals[: width * n_runs].reshape(width, n_runs, rows)
        bottoms = totals[width * n_runs :].reshape(width, -1, rows)
        drawn = bottoms > 0
        sums[:, start : start + rows] += (tops / np.where(drawn, bottoms, 1)).sum(axis=0)
        n_families[:, start : start + rows] += drawn.sum(axis=0)
        start += rows


def _narrowest_exact(table: Floats) -> NDArray[np.floating]:
    """Single precision is twice as quick, and exact for sums of halves below 2**23."""
    halves = 2 * table
    exact = (halves == np.rint(halves)).all() and np.abs(table).max() * table.shape[1] < 2**23
    return table.astype(np.float32) if exact else table
