"""Resample every run once, with shared weights, so that any pair is a subtraction."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leaderboard.stats.results import Flags, Floats
from leaderboard.stats.tally import Tally
from leaderboard.stats.weights import WEIGHT_CACHE, Sampler, Weights

PLAIN_FROM_CLUSTERS = 100


@dataclass(frozen=True, eq=False)
class Design:
    """Which clusters are drawn, and how. Under one design, a run's draws do not depend on the other runs."""

    occupied: Flags
    """The cells in which any run has items."""
    rows: Flags
    """The clusters that are drawn."""
    same_cells: bool
    """Whether all runs have items in the same cells, so that each alone would have had these weights."""
    plain: bool
    """Pev-Bench's sampler and percentiles, with no small-sample correction."""
    n_resamples: int
    seed: int

    @classmethod
    def of(cls, tallies: Sequence[Tally], n_resamples: int, seed: int, force_plain: bool) -> "Design":
        cells = np.array([tally.occupied for tally in tallies])
        counts = cells.sum(axis=1)
        plain = force_plain or bool(counts[counts > 0].min() >= PLAIN_FROM_CLUSTERS)
        rows = np.array([_rows_drawn(tally, plain) for tally in tallies])
        same_cells = bool((cells == cells[0]).all() and (rows == rows[0]).all())
        return cls(np.logical_or.reduce(cells), np.logical_or.reduce(rows), same_cells, plain, n_resamples, seed)

    @cached_property
    def n_clusters(self) -> int:
        return int(self.occupied.any(axis=1).sum())

    @cached_property
    def stratified(self) -> bool:
        return bool(not self.plain and self.occupied.any(axis=0).sum() > 1 and self.occupied.sum(axis=1).max() == 1)

    def draws_as(self, other: "Design") -> bool:
        settings = [(design.same_cells, design.plain, design.n_resamples, design.seed) for design in (self, other)]
        same_clusters = np.array_equal(self.occupied, other.occupied) and np.array_equal(self.rows, other.rows)
        return same_clusters and settings[0] == settings[1]

    def draw(self, tallies: Sequence[Tally]) -> Floats:
        """Resampled scores, of shape (runs, resamples)."""
        families = np.flatnonzero(self.occupied.any(axis=0))
        if self.stratified:
            strata = [(self.occupied[:, family], np.array([family])) for family in families]
        else:
            strata = [(self.rows, families)]
        sums = np.zeros((len(tallies), self.n_resamples))
        # Often one row serves all runs.
        n_families = np.zeros((1 if self.same_cells else len(tallies), self.n_resamples))
        for position, (rows, columns) in enumerate(strata):
            sampler = Sampler(int(rows.sum()), self.n_resamples, self.seed, None if self.plain else position)
            tables = [_FamilyTable(tallies, rows, family) for family in columns]
            span = slice(0, 0)
            for weights in WEIGHT_CACHE.blocks(sampler):
                span = slice(span.stop, span.stop + weights.shape[1])
                for table in tables:
                    scores, drawn = table.scores(weights)
                    sums[:, span] += scores
                    n_families[:, span] += drawn[: len(n_families)]

        # A resample can miss all of a run's clusters only when the run has very few; it then keeps the observed score.
        np.divide(sums, np.maximum(n_families, 1), out=sums)
        np.copyto(sums, [[tally.score] for tally in tallies], where=n_families == 0)
        return sums


@dataclass(frozen=True, eq=False)
class Bootstrap:
    design: Design
    tallies: tuple[Tally, ...]
    draws: Floats

    @property
    def n_clusters(self) -> int:
        return self.design.n_clusters

    @property
    def n_resamples(self) -> int:
        return self.design.n_resamples

    @property
    def plain(self) -> bool:
        return self.design.plain

    @property
    def method(self) -> str:
        sampler = "stratified cluster bootstrap" if self.design.stratified else "cluster bootstrap"
        return f"{sampler}, {'percentile' if self.plain else 'expanded percentile'}"


def draw_bootstrap(tallies: Sequence[Tally], n_resamples: int, seed: int, force_plain: bool) -> Bootstrap:
    design = Design.of(tallies, n_resamples, seed, force_plain)
    return Bootstrap(design, tuple(tallies), design.draw(tallies))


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
        exact = (2 * table == np.rint(2 * table)).all() and np.abs(table).max(initial=0) * rows.sum() < 2**23
        self._table = table.astype(np.float32 if exact else np.float64)

    def scores(self, weights: Weights) -> tuple[Floats, Flags]:
        """Each run's score in each resample (0 if none of its items were drawn), and whether any were."""
        totals = self._table @ weights[self._clusters].astype(self._table.dtype)
        num, den = totals[: self._n_runs], totals[self._n_runs :]
        drawn = den > 0
        return num / np.where(drawn, den, 1).astype(np.float64), drawn
