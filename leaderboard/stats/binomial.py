"""Korn-Graubard limits: Clopper-Pearson on an effective sample size, for scores near 0 or 1."""

from dataclasses import dataclass

from scipy.special import betainc, betaincinv, ndtri

from leaderboard.stats.percentile import Distribution, Tails
from leaderboard.stats.results import ALPHA
from leaderboard.stats.tally import Tally


@dataclass(frozen=True)
class Binomial:
    """A score as successes and failures among independent trials; the counts need not be whole."""

    successes: float
    failures: float

    @classmethod
    def from_variance(cls, tally: Tally, distribution: Distribution) -> "Binomial":
        """As many trials as would give the measured variance, and never more than there are items."""
        score = tally.score
        n_items = 1 / float((tally.den * tally.item_weights**2).sum())
        trials = min(score * (1 - score) / distribution.se**2, n_items)
        trials *= float(ndtri(1 - ALPHA / 2) / distribution.correction.critical_t) ** 2
        return cls(score * trials, (1 - score) * trials)

    @classmethod
    def from_clusters(cls, tally: Tally) -> "Binomial":
        """One trial a cluster: the worst case, for when the data cannot show how items move together."""
        trials = 1 / float(((tally.den * tally.item_weights).sum(axis=1) ** 2).sum())
        return cls(tally.score * trials, (1 - tally.score) * trials)

    def interval(self) -> tuple[float, float]:
        low = betaincinv(self.successes, self.failures + 1, ALPHA / 2) if self.successes > 0 else 0
        high = betaincinv(self.successes + 1, self.failures, 1 - ALPHA / 2) if self.failures > 0 else 1
        return float(low), float(high)

    def tails(self, reference: float) -> Tails:
        rate = min(max(reference, 0), 1)
        above = betainc(self.successes, self.failures + 1, rate) if self.successes > 0 else 1
        below = betainc(self.failures, self.successes + 1, 1 - rate) if self.failures > 0 else 1
        return Tails(float(above), float(below))
