"""Each resample's largest studentised gap over all pairs of runs, found without working out most of the gaps."""

import numpy as np
from numpy.typing import NDArray

from leaderboard.stats.results import Flags, Floats

Singles = NDArray[np.float32]
GROUP_RUNS = 32
# For up to this many runs that have left, it is quicker to mend the largest gaps than to find them anew.
FEW_LEFT = 4


class DrawGroup:
    """The centred draws of a few runs, a column each, with their range in each resample."""

    def __init__(self, n_resamples: int) -> None:
        self.draws: Floats = np.zeros((n_resamples, 0))

    def add(self, centred: Floats) -> None:
        self.draws = np.column_stack([self.draws, centred.T])
        self.low: Singles = self.draws.min(axis=1).astype(np.float32)
        self.high: Singles = self.draws.max(axis=1).astype(np.float32)

    def lift(self, largest: Singles, run: Singles, precision: Singles) -> None:
        """Raises `largest` to the run's gaps to these runs. Most resamples are ruled out by the range alone."""
        reach = np.maximum(run - self.low, self.high - run)
        reach *= precision.max()
        within = np.flatnonzero(reach > largest)
        gaps = self.draws.take(within, axis=0).astype(np.float32)
        gaps -= run[within, None]
        np.abs(gaps, out=gaps)
        gaps *= precision
        larger = np.flatnonzero(gaps > largest[within, None])
        np.maximum.at(largest, within[larger // len(precision)], gaps.ravel()[larger])


class LargestGaps:
    """For each resample, the largest |draw[i] - draw[j]| * precision[i, j] over a set of runs.

    It remembers the fullest set that it was asked about, so one more run costs only that run's pairs.
    """

    def __init__(self, groups: list[DrawGroup], n_resamples: int) -> None:
        self._groups = groups
        self._members: Flags = np.zeros(0, dtype=bool)
        self._largest: Singles = np.zeros(n_resamples, dtype=np.float32)

    def among(self, members: Flags, precision: Singles) -> Singles:
        """`members` has a flag, and `precision` a row and a column, for every run in the groups."""
        done, largest = np.pad(self._members, (0, len(members) - len(self._members))), self._largest.copy()
        left = np.flatnonzero(done & ~members)
        if len(left) > FEW_LEFT:
            done[:], largest[:] = False, 0
        elif len(left):
            # Only where a run that has left could reach the largest gap does it fall.
            probe = np.nextafter(largest, 0)
            for run in left:
                self._lift(probe, run, precision[run] * done)
            done &= members
            self._find_plainly(largest, np.flatnonzero((probe >= largest) & (largest > 0)), precision, done)
        for run in np.flatnonzero(members & ~done):
            self._lift(largest, run, precision[run] * done)
            done[run] = True
        if members.sum() >= self._members.sum():
            self._members, self._largest = done, largest
        return largest

    def _lift(self, largest: Singles, run: np.integer, precision: Singles) -> None:
        own = self._groups[run // GROUP_RUNS].draws[:, run % GROUP_RUNS].astype(np.float32)
        for number, group in enumerate(self._groups):
            if (part := precision[number * GROUP_RUNS : (number + 1) * GROUP_RUNS]).any():
                group.lift(largest, own, part)

    def _find_plainly(self, largest: Singles, resamples: NDArray[np.intp], precision: Singles, members: Flags) -> None:
        precision = precision * (members[:, None] & members)
        draws = np.hstack([group.draws[resamples] for group in self._groups]).astype(np.float32)
        for resample, row in zip(resamples, draws, strict=True):
            largest[resample] = ((row[:, None] - row) * precision).max()
