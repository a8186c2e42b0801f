"""What can be known of each pair of runs without knowing which other runs are ranked with them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaderboard.stats.bootstrap import Bootstrap, Design
from leaderboard.stats.correction import ROUNDING, correct
from leaderboard.stats.exact import hoeffding_tail
from leaderboard.stats.largest_gap import GROUP_RUNS, DrawGroup, LargestGaps
from leaderboard.stats.paired import difference
from leaderboard.stats.results import Floats
from leaderboard.stats.tally import Tally

# On few clusters the bootstrap overrates how much the pairs move together: 20 equal models on 18 clusters were
# separated 12% of the time. Below these degrees of freedom p is at least Sidak's, which takes pairs as independent.
FEW_DEGREES = 200
SPARE_SLOTS = 64

_PAIR_TYPES = {
    "ahead": bool,  # the row's run scores above the column's
    "measurable": bool,
    "too_few": bool,
    "few_degrees": bool,
    "precision": np.float32,  # 1 / the bootstrap deviation of the gap, or 0 where it is not measurable
    "se": np.float64,
    "tail": np.float64,  # the one-sided p of this pair alone; a cautious bound where it is not measurable
}


class PairTable:
    """Gives each run a slot, and each pair of slots its figures. Adding a run costs only its own pairs."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.tallies: list[Tally] = []
        self.slots: dict[Tally, int] = {}
        self._groups: list[DrawGroup] = []
        self.largest_gaps = LargestGaps(self._groups, design.n_resamples)
        self._pairs: dict[str, NDArray[Any]] = {name: np.zeros((0, 0), kind) for name, kind in _PAIR_TYPES.items()}
        self._runs: dict[str, Floats] = {}
        self._own_p: dict[tuple[int, int], float] = {}

    def __getitem__(self, name: str) -> NDArray[Any]:
        """One of `_PAIR_TYPES`, as a table of slots by slots."""
        size = len(self.tallies)
        return self._pairs[name][:size, :size]

    def add(self, tallies: Sequence[Tally], draws: Floats) -> None:
        # Like scores share a group, where their range rules out the most.
        order = np.argsort([tally.score for tally in tallies], kind="stable")
        self._make_room(len(self.tallies) + len(order))
        while len(order):
            part, order = np.split(order, [GROUP_RUNS - len(self.tallies) % GROUP_RUNS])
            self._add_to_last_group([tallies[place] for place in part], draws[part])

    def own_p(self, first: int, second: int) -> float:
        """The two-sided p that a comparison of just these two gives."""
        pair = min(first, second), max(first, second)
        if pair not in self._own_p:
            centred = np.array([self._groups[slot // GROUP_RUNS].draws[:, slot % GROUP_RUNS] for slot in pair])
            draws = centred + self._runs["mean"][list(pair), None]
            both = Bootstrap(self.design, tuple(self.tallies[slot] for slot in pair), draws)
            self._own_p[pair] = difference(both, 0, 1).p
        return self._own_p[pair]

    def _make_room(self, size: int) -> None:
        if (lack := size - len(self._pairs["se"])) > 0:
            self._pairs = {name: np.pad(table, (0, lack + SPARE_SLOTS)) for name, table in self._pairs.items()}

    def _add_to_last_group(self, new: Sequence[Tally], draws: Floats) -> None:
        start, end = len(self.tallies), len(self.tallies) + len(new)
        centred = draws - (means := draws.mean(axis=1))[:, None]
        residuals = np.array([tally.residuals().T for tally in new])
        self._note_runs(
            start,
            score=np.array([tally.score for tally in new]),
            mean=means,
            spread=(centred**2).sum(axis=1),
            residuals=residuals,
            variances=(residuals**2).sum(axis=2),
            clusters=np.array([tally.effective_clusters for tally in new]),
            gains=np.array([tally.contributions(0) for tally in new]),
            weights=np.array([(tally.den * tally.item_weights).sum(axis=1) for tally in new]),
        )
        if start % GROUP_RUNS == 0:
            self._groups.append(DrawGroup(self.design.n_resamples))
        self._groups[-1].add(centred)
        for name, rows in self._figures(centred, start, end).items():
            # A pair of new runs was worked out in both orders, whose last digits may differ.
            rows[:, start:] = np.where(np.tri(len(new), dtype=bool), rows[:, start:], rows[:, start:].T)
            self._pairs[name][start:end, :end], self._pairs[name][:end, start:end] = rows, rows.T
        scores = self._runs["score"][:end]
        self._pairs["ahead"][start:end, :end] = scores[start:, None] - scores > ROUNDING
        self._pairs["ahead"][:end, start:end] = scores[:, None] - scores[start:] > ROUNDING
        self.slots |= {tally: slot for slot, tally in enumerate(new, start)}
        self.tallies += new

    def _note_runs(self, start: int, **figures: Floats) -> None:
        capacity = len(self._pairs["se"])
        for name, values in figures.items():
            column = self._runs.get(name, values[:0])
            if len(column) < capacity:
                column = np.concatenate([column, np.zeros((capacity - len(column), *values.shape[1:]))])
            column[start : start + len(values)] = values
            self._runs[name] = column

    def _figures(self, centred: Floats, start: int, end: int) -> dict[str, NDArray[Any]]:
        """Of the runs from `start` on, against all runs."""
        runs = {name: values[:end] for name, values in self._runs.items()}
        products = np.hstack([centred @ group.draws for group in self._groups])
        deviation = np.sqrt(_squared_distances(runs["spread"], products) / self.design.n_resamples)
        by_family = runs["residuals"].transpose(1, 0, 2)
        products = (by_family[:, start:] @ by_family.transpose(0, 2, 1)).transpose(1, 2, 0)
        clusters = np.minimum(runs["clusters"][start:, None], runs["clusters"])
        variances = _squared_distances(runs["variances"], products)
        correction = correct(variances, clusters, self.design.n_clusters, self.design.n_resamples)
        measurable = ~correction.too_few & ~correction.no_variance & (deviation > ROUNDING)
        precision = np.divide(1, deviation, out=np.zeros_like(deviation), where=measurable)

        # The resampled gaps are divided by a fixed deviation, so they are near normal; the observed ones are t.
        gaps = np.abs(runs["score"][start:, None] - runs["score"])
        tail = correction.nominal_tail(-gaps * precision)
        for row, others in enumerate(~measurable & (gaps > ROUNDING)):
            tail[row, others] = _sign_flip_bounds(runs, start + row, np.flatnonzero(others))
        return {
            "measurable": measurable,
            "too_few": correction.too_few,
            "few_degrees": correction.degrees < FEW_DEGREES,
            "precision": precision,
            "se": np.where(measurable, deviation * correction.inflation, np.nan),
            "tail": tail,
        }


def _squared_distances(lengths: Floats, products: Floats) -> Floats:
    """Between the last runs and all runs, from each one's squared length and their inner products."""
    sums = lengths[-len(products) :, None] + lengths
    distances = sums - 2 * products
    # Equal rows leave a remainder of rounding, which must not pass for variance.
    return np.where(distances > ROUNDING * sums, distances, 0)


def _sign_flip_bounds(runs: dict[str, Floats], run: int, others: NDArray[np.intp]) -> Floats:
    """For pairs that have no standard error. The gaps are `paired.cluster_gaps`, for many pairs at once."""
    centres = (runs["score"][run] + runs["score"][others, None]) / 2
    gaps = runs["gains"][run] - runs["gains"][others] - centres * (runs["weights"][run] - runs["weights"][others])
    return hoeffding_tail(np.abs(gaps.sum(axis=1)), (gaps**2).sum(axis=1))
