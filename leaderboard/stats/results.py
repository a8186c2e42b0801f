"""What the statistics return. Intervals are 95%, and `None` where no honest one exists."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]

ALPHA = 0.05
# 1.96 + 0.84: the gap, in standard errors, that a two-sided 5% test finds 80% of the time.
DETECTABLE_ERRORS = 2.8
NO_INTERVAL = "no interval"
RARE_OUTCOMES = "A score, overall or in one family, is near 0% or 100%, where the interval may be too narrow."


@dataclass(frozen=True)
class Estimate:
    """One run's score."""

    value: float
    low: float | None
    high: float | None
    se: float | None
    n_clusters: int
    method: str
    warning: str | None


@dataclass(frozen=True)
class Difference:
    """One score minus another. Where there is an interval, it excludes 0 exactly when `p` < 0.05."""

    delta: float
    low: float | None
    high: float | None
    se: float | None
    p: float
    p_one_sided: float
    """Small when the first score is the higher."""
    n_clusters: int
    method: str
    warning: str | None

    @property
    def detectable(self) -> float | None:
        """The true gap that this comparison would find 80% of the time."""
        return None if self.se is None else DETECTABLE_ERRORS * self.se


@dataclass(frozen=True)
class Margin:
    """A run's score minus that of the best of its rivals."""

    best: int
    """The rival with the highest observed score, as an index into the tallies."""
    delta: float
    low: float | None
    high: float | None
    warning: str | None


@dataclass(frozen=True, eq=False)
class Pairwise:
    """Every run against every other, at 95% for all pairs at once. Entry [i, j] is i minus j."""

    delta: Floats
    se: Floats
    """NaN on the diagonal and for pairs with no variance or too few clusters."""
    p: Floats
    separated: Flags
    """Whether i is significantly above j."""
    rank_low: Integers
    """The best rank each run could hold, 1 being the top."""
    rank_high: Integers
    detectable: float | None
    warning: str | None
