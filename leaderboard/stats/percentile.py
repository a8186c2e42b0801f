"""Plain and expanded percentile intervals, and the p-values that agree with them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from leaderboard.stats.correction import ROUNDING, Correction
from leaderboard.stats.results import ALPHA, Floats


@dataclass(frozen=True)
class Tails:
    """One-sided p-values for the truth being above, and below, a reference value."""

    above: float
    below: float

    @property
    def two_sided(self) -> float:
        return min(1.0, 2 * min(self.above, self.below))

    def at_least(self, other: "Tails") -> "Tails":
        return Tails(max(self.above, other.above), max(self.below, other.below))


@dataclass(frozen=True, eq=False)
class Distribution:
    """The bootstrap distribution of one statistic."""

    observed: float
    draws: Floats
    correction: Correction
    plain: bool

    @property
    def se(self) -> float:
        return float(self.draws.std() * self.correction.inflation)

    @property
    def too_few(self) -> bool:
        return bool(self.correction.too_few)

    def interval(self) -> tuple[float, float] | None:
        if self.correction.no_variance or (self.too_few and not self.plain):
            return None
        tail = ALPHA / 2 if self.plain else float(ndtr(-self.correction.inflation * self.correction.critical_t))
        low, high = (_snap(end) for end in _quantiles(self.draws, (tail, 1 - tail)))
        return (min(low, self.observed), max(high, self.observed)) if high - low > ROUNDING else None

    def tails(self, reference: float) -> Tails:
        return Tails(self._tail(1, reference), self._tail(-1, reference))

    def _tail(self, side: int, reference: float) -> float:
        against = int((side * (self.draws - reference) <= ROUNDING).sum())
        smallest = 1 / (len(self.draws) + 1)
        share = (1 + against) / (len(self.draws) + 1)
        if self.plain:
            return share
        normal_score = ndtri(share)
        if against == 0:
            # Expanding the smallest share would leave even a huge gap with a p too large to survive Holm.
            normal_score = min(normal_score, side * (reference - self.observed) / self.draws.std())
        return max(smallest, float(self.correction.nominal_tail(normal_score)))


def gap(first: float, second: float) -> float:
    """first - second, and exactly 0 where only rounding parts them."""
    return _snap(first - second)


def agree_with(tails: Tails, low: float, high: float) -> tuple[float, float]:
    """Stretch a difference's interval to 0 unless the test rejects 0."""
    return (low, high) if tails.two_sided < ALPHA else (min(low, 0.0), max(high, 0.0))


def _quantiles(draws: Floats, shares: tuple[float, ...]) -> list[float]:
    """As np.quantile, in a fraction of its time: a page can hold dozens of intervals."""
    ordered = np.sort(draws)
    # The last digits of a matrix product depend on how many runs were resampled together, and on the thread count.
    return [round(float(np.interp(share * (len(draws) - 1), np.arange(len(draws)), ordered)), 12) for share in shares]


def _snap(value: float) -> float:
    return 0.0 if abs(value) <= ROUNDING else value
