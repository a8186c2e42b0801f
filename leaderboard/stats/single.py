"""One run: its interval, and its margin over a constant. The bootstrap passed in holds that run's clusters only."""

from dataclasses import dataclass

from leaderboard.stats.binomial import Binomial
from leaderboard.stats.bootstrap import Bootstrap
from leaderboard.stats.correction import TOO_FEW_CLUSTERS, correct
from leaderboard.stats.percentile import Distribution, Tails, agree_with, gap
from leaderboard.stats.results import NO_INTERVAL, RARE_OUTCOMES, Difference, Estimate
from leaderboard.stats.tally import Tally

# Percentiles fall short when the rarer outcome is scarce: under FEW_OUTCOMES effective trials at any score,
# and under FEW_OUTCOMES_NEAR_EDGE within NEAR_EDGE of 0 or 1, where cluster scores are skewed as well.
FEW_OUTCOMES = 10
FEW_OUTCOMES_NEAR_EDGE = 50
NEAR_EDGE = 0.2

NO_VARIANCE = "The score does not vary between clusters, so resampling cannot measure its uncertainty."
AT_EDGE = "Every answer is {}, so the interval is a cautious one that counts each cluster as a single trial."


@dataclass(frozen=True)
class _Evidence:
    """An estimate and the distributions that its interval is the union of."""

    estimate: Estimate
    sources: tuple[Distribution | Binomial, ...]


def estimate(bootstrap: Bootstrap, run: int) -> Estimate:
    return _weigh(bootstrap, run).estimate


def margin_over(bootstrap: Bootstrap, run: int, constant: float) -> Difference:
    evidence = _weigh(bootstrap, run)
    own = evidence.estimate
    smallest = 1 / (bootstrap.n_resamples + 1) if evidence.sources else 1.0
    tails = Tails(smallest, smallest)
    for source in evidence.sources:
        tails = tails.at_least(source.tails(constant))
    low = high = None
    if own.low is not None and own.high is not None:
        low, high = agree_with(tails, gap(own.low, constant), gap(own.high, constant))
    delta = gap(own.value, constant)
    return Difference(delta, low, high, own.se, tails.two_sided, tails.above, own.n_clusters, own.method, own.warning)


def _weigh(bootstrap: Bootstrap, run: int) -> _Evidence:
    tally = bootstrap.tallies[run]
    score, n_clusters = tally.score, bootstrap.n_clusters
    variances = (tally.residuals() ** 2).sum(axis=0)
    correction = correct(variances, tally.effective_clusters, n_clusters, bootstrap.n_resamples)
    distribution = Distribution(score, bootstrap.draws[run], correction, bootstrap.plain)
    if (interval := distribution.interval()) is None:
        return _without_bootstrap(tally, n_clusters, distribution.too_few)

    low, high = interval
    method = bootstrap.method
    warning = TOO_FEW_CLUSTERS if distribution.too_few else None
    sources: tuple[Distribution | Binomial, ...] = (distribution,)
    if tally.is_proportion and not distribution.too_few:
        binomial = Binomial.from_variance(tally, distribution)
        rarer = min(binomial.successes, binomial.failures)
        if rarer < (FEW_OUTCOMES_NEAR_EDGE if min(score, 1 - score) < NEAR_EDGE else FEW_OUTCOMES):
            wide_low, wide_high = binomial.interval()
            low, high = min(low, wide_low), max(high, wide_high)
            method += ", widened to Korn-Graubard limits"
            sources = (distribution, binomial)
        if tally.extreme_families.any() and (rarer < FEW_OUTCOMES or not bootstrap.plain):
            warning = RARE_OUTCOMES
    return _Evidence(Estimate(score, low, high, distribution.se, n_clusters, method, warning), sources)


def _without_bootstrap(tally: Tally, n_clusters: int, too_few: bool) -> _Evidence:
    score = tally.score
    unknown = Estimate(score, None, None, None, n_clusters, NO_INTERVAL, TOO_FEW_CLUSTERS if too_few else NO_VARIANCE)
    if not tally.is_proportion:
        return _Evidence(unknown, ())
    binomial = Binomial.from_clusters(tally)
    if too_few or score not in (0, 1):
        return _Evidence(unknown, (binomial,))
    low, high = binomial.interval()
    warning = AT_EDGE.format("right" if score else "wrong")
    return _Evidence(Estimate(score, low, high, None, n_clusters, "Clopper-Pearson on clusters", warning), (binomial,))
