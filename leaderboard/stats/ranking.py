"""All pairs at once, by the bootstrap's largest studentised difference, and the rank ranges that follow."""

import threading
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from leaderboard.stats.bootstrap import Bootstrap, Design
from leaderboard.stats.correction import ROUNDING
from leaderboard.stats.pair_table import PairTable
from leaderboard.stats.results import ALPHA, DETECTABLE_ERRORS, Flags, Floats, Pairwise
from leaderboard.stats.tally import Tally

Places = NDArray[np.intp]
# Beyond a normal score of 3.5 a pair's own test always agrees that it differs.
BEYOND_DOUBT = float(ndtr(-3.5))

TOO_FEW_TO_RANK = "There are too few independent clusters, overall or in one family, to tell some runs apart reliably."
NO_VARIANCE_TO_RANK = "No gap between runs varies between clusters, so the ranks rest on a cautious sign test."


class Ranking:
    """The rank ranges of a set of runs, which are named by their places among the tallies."""

    def __init__(self, table: PairTable, tallies: Sequence[Tally]) -> None:
        self._table, self._slots = table, np.array([table.slots[tally] for tally in tallies])
        self._scores = np.array([tally.score for tally in tallies])
        self._n_pairs = len(tallies) * (len(tallies) - 1) / 2
        self._members = np.bincount(self._slots, minlength=len(table.tallies)) > 0
        self._largest = np.sort(table.largest_gaps.among(self._members, table["precision"])).astype(np.float64)
        separated = self._separated()
        # Summing in 32 bits is several times as fast, which counts at a million pairs.
        self.rank_low = 1 + separated.sum(axis=0, dtype=np.int32).astype(np.intp)
        self.rank_high = len(tallies) - separated.sum(axis=1, dtype=np.int32).astype(np.intp)
        self.warning = self._warning()

    @cached_property
    def detectable(self) -> float | None:
        """The true gap that the median pair's comparison would find 80% of the time."""
        size = len(self._members)
        counted = np.tri(size, k=-1, dtype=bool) & self._members & self._members[:, None]
        errors = self._table["se"][:size, :size][counted & self._table["measurable"][:size, :size]]
        if not len(errors):
            return None
        # One partition, where `np.median` makes three, at half a million pairs.
        middle = len(errors) // 2
        errors.partition(middle)
        below = errors[middle] if len(errors) % 2 else errors[:middle].max()
        return DETECTABLE_ERRORS * float(below + errors[middle]) / 2

    def delta(self, rows: Sequence[int] | Places, columns: Sequence[int] | Places) -> Floats:
        delta = self._scores[rows, None] - self._scores[columns]
        return np.where(np.abs(delta) <= ROUNDING, 0, delta)

    def p(self, rows: Sequence[int] | Places, columns: Sequence[int] | Places) -> Floats:
        """For these pairs, with all pairs allowed for."""
        first, second = self._slots[rows], self._slots[columns]
        tail, measurable, few = (self._table[n][np.ix_(first, second)] for n in ("tail", "measurable", "few_degrees"))
        smallest = 1 / (len(self._largest) + 1)
        p = (1 + len(self._largest) - np.searchsorted(self._largest, -ndtri(tail))) / (len(self._largest) + 1)
        p = np.where(few, np.maximum(p, 1 - (1 - 2 * np.minimum(tail, 0.5)) ** self._n_pairs), p)
        p = np.where(measurable, p, np.clip(2 * self._n_pairs * tail, smallest, 1))
        p[self.delta(rows, columns) == 0] = 1
        # With two or three runs the adjustment is so slight that it could otherwise contradict the pair's own test.
        for i, j in np.argwhere(measurable & (p < ALPHA) & (tail > BEYOND_DOUBT)).tolist():
            p[i, j] = max(p[i, j], self._table.own_p(first[i], second[j]))
        return p

    def pairwise(self) -> Pairwise:
        everyone = np.arange(len(self._slots))
        return Pairwise(
            delta=self.delta(everyone, everyone),
            se=self._table["se"][np.ix_(self._slots, self._slots)],
            p=self.p(everyone, everyone),
            separated=self._separated(),
            rank_low=self.rank_low,
            rank_high=self.rank_high,
            detectable=self.detectable,
            warning=self.warning,
        )

    def _separated(self) -> Flags:
        """Where `p` is under ALPHA and the gap positive. Each of its rules is turned into a limit on the tail."""
        size, n_pairs = len(self._members), max(self._n_pairs, 1)
        tail, measurable, few, ahead = (
            self._table[name][:size, :size] for name in ("tail", "measurable", "few_degrees", "ahead")
        )
        n_rejecting = int((np.arange(1, len(self._largest) + 1) / (len(self._largest) + 1) < ALPHA).sum())
        bootstrap_limit = ndtr(-self._largest[-n_rejecting])
        by_sidak = tail < -np.expm1(np.log1p(-ALPHA) / n_pairs) / 2
        by_bonferroni = tail < ALPHA / (2 * n_pairs)
        separated = ahead & (measurable & (tail < bootstrap_limit) & (by_sidak | ~few) | ~measurable & by_bonferroni)
        if bootstrap_limit > BEYOND_DOUBT:
            doubtful = separated & measurable & (tail > BEYOND_DOUBT) & self._members & self._members[:, None]
            for first, second in np.argwhere(doubtful).tolist():
                separated[first, second] = self._table.own_p(first, second) < ALPHA
        return separated[self._slots].take(self._slots, axis=1)

    def _warning(self) -> str | None:
        if len(self._slots) == 1:
            return None
        too_few, measurable = (np.logical_or.reduce(self._table[n][self._members]) for n in ("too_few", "measurable"))
        if too_few[self._members].any():
            return TOO_FEW_TO_RANK
        return None if measurable[self._members].any() else NO_VARIANCE_TO_RANK


class Ranker:
    """Ranks one set of runs after another. It knows a run by its `Tally` object, and works out only what is new."""

    def __init__(self, n_resamples: int, seed: int) -> None:
        self._settings = n_resamples, seed
        self._table: PairTable | None = None
        self._lock = threading.Lock()

    def rank(self, tallies: Sequence[Tally]) -> Ranking:
        design = Design.of(tallies, *self._settings, force_plain=False)
        with self._lock:
            # Taken out meanwhile, so that a table which an error left half filled is not used again.
            table, self._table = self._table, None
            if table is None or not table.design.draws_as(design):
                table = PairTable(design)
            if new := [tally for tally in tallies if tally not in table.slots]:
                table.add(new, design.draw(new))
            ranking = Ranking(table, tallies)
            self._table = table
        return ranking


def pairwise(bootstrap: Bootstrap) -> Pairwise:
    table = PairTable(bootstrap.design)
    table.add(bootstrap.tallies, bootstrap.draws)
    return Ranking(table, bootstrap.tallies).pairwise()
