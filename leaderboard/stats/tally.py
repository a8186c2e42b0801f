"""One run's sums by cluster and family: all that the statistics know of a run."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leaderboard.stats.results import Flags, Floats

# This near 0 or 1 a few clusters hold most of the rarer outcome, and a small sample may have missed them.
EXTREME_WITHIN = 0.1


@dataclass(frozen=True, eq=False)
class Tally:
    """Arrays of shape (clusters, families). The score is the mean over families of sum(num) / sum(den)."""

    num: Floats
    den: Floats
    drawn_with: Flags | None = None
    """Set by `family`: the clusters of the whole, as Pev-Bench resamples a family with the whole's weights."""

    def __post_init__(self) -> None:
        num, den = np.asarray(self.num, dtype=np.float64), np.asarray(self.den, dtype=np.float64)
        if num.ndim != 2 or num.shape != den.shape:
            raise ValueError(f"num and den must share a shape (clusters, families), not {num.shape} and {den.shape}")
        if not (np.isfinite(num).all() and np.isfinite(den).all()):
            raise ValueError("num and den must be finite")
        if (den < 0).any() or num[den == 0].any():
            raise ValueError("den must not be negative, and num must be 0 wherever den is")
        object.__setattr__(self, "num", num)
        object.__setattr__(self, "den", den)

    def family(self, index: int) -> "Tally":
        """The tally of one family."""
        whole = self.used_clusters if self.drawn_with is None else self.drawn_with
        return Tally(self.num[:, [index]], self.den[:, [index]], whole)

    @cached_property
    def occupied(self) -> Flags:
        return self.den > 0

    @cached_property
    def used_clusters(self) -> Flags:
        return self.den.sum(axis=1) > 0

    @cached_property
    def is_empty(self) -> bool:
        return not self.occupied.any()

    @property
    def is_proportion(self) -> bool:
        return bool(((self.num >= 0) & (self.num <= self.den)).all())

    @cached_property
    def extreme_families(self) -> Flags:
        """The families that score near 0 or 1."""
        distances = np.minimum(self._family_scores, 1 - self._family_scores)
        return (self._totals > 0) & (distances < EXTREME_WITHIN) & self.is_proportion

    @cached_property
    def score(self) -> float:
        """NaN for an empty tally."""
        return np.nan if self.is_empty else float(self._family_scores[self._totals > 0].mean())

    @cached_property
    def effective_clusters(self) -> Floats:
        """Each family's cluster count, discounted for unequal sizes (Kish). Infinite for an absent family."""
        squares = (self.den**2).sum(axis=0)
        return np.divide(self._totals**2, squares, out=np.full_like(squares, np.inf), where=squares > 0)

    @property
    def item_weights(self) -> Floats:
        """What one unit of each family's numerator adds to the score."""
        present = self._totals > 0
        return np.divide(1, self._totals * present.sum(), out=np.zeros_like(self._totals), where=present)

    def residuals(self) -> Floats:
        """How far each cell pulls the score from its observed value. Their squares sum to a family's variance."""
        return (self.num - self._family_scores * self.den) * self.item_weights

    def contributions(self, centre: float) -> Floats:
        """Each cluster's part of score - centre."""
        return ((self.num - centre * self.den) * self.item_weights).sum(axis=1)

    @cached_property
    def _totals(self) -> Floats:
        return self.den.sum(axis=0)

    @cached_property
    def _family_scores(self) -> Floats:
        return np.divide(self.num.sum(axis=0), self._totals, out=np.zeros_like(self._totals), where=self._totals > 0)
