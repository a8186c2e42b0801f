"""One run against another."""

import numpy as np

from leaderboard.stats.bootstrap import Bootstrap
from leaderboard.stats.correction import TOO_FEW_CLUSTERS, correct
from leaderboard.stats.exact import sign_flip_tails
from leaderboard.stats.percentile import Distribution, Tails, agree_with, gap
from leaderboard.stats.results import RARE_OUTCOMES, Difference, Floats
from leaderboard.stats.tally import Tally

FEW_DIFFERING_CLUSTERS = 10

SAME_SCORES = "The two score the same in every cluster, so there is no difference to put an interval on."
CONSTANT_GAP = "The gap does not vary between clusters, so resampling cannot measure its uncertainty."
FEW_DIFFERENCES = "The two differ in {} of {} clusters. That is few, so the interval may be too narrow and p too small."


def paired_distribution(bootstrap: Bootstrap, first: int, second: int) -> Distribution:
    a, b = bootstrap.tallies[first], bootstrap.tallies[second]
    variances = ((a.residuals() - b.residuals()) ** 2).sum(axis=0)
    clusters = np.minimum(a.effective_clusters, b.effective_clusters)
    correction = correct(variances, clusters, bootstrap.n_clusters, bootstrap.n_resamples)
    draws = bootstrap.draws[first] - bootstrap.draws[second]
    return Distribution(gap(a.score, b.score), draws, correction, bootstrap.plain)


def cluster_gaps(a: Tally, b: Tally) -> Floats:
    """Each cluster's part of a minus b. The centre cancels unless their denominators differ."""
    centre = (a.score + b.score) / 2
    return a.contributions(centre) - b.contributions(centre)


def difference(bootstrap: Bootstrap, first: int, second: int) -> Difference:
    a, b = bootstrap.tallies[first], bootstrap.tallies[second]
    n_clusters = int((a.used_clusters | b.used_clusters).sum())
    n_differing = int(((a.num != b.num) | (a.den != b.den)).any(axis=1).sum())
    distribution = paired_distribution(bootstrap, first, second)
    delta = distribution.observed
    warning = TOO_FEW_CLUSTERS if distribution.too_few else None

    if (interval := distribution.interval()) is None:
        smallest = 1 / (bootstrap.n_resamples + 1)
        tails = sign_flip_tails(cluster_gaps(a, b)).at_least(Tails(smallest, smallest))
        warning = SAME_SCORES if n_differing == 0 else warning or CONSTANT_GAP
        method = "sign-flip test over clusters"
        return Difference(delta, None, None, None, tails.two_sided, tails.above, n_clusters, method, warning)

    tails = distribution.tails(0)
    if not bootstrap.plain:
        # Four clusters that all favour one run get p = 0.04 from a bootstrap, yet chance does that one time in 8.
        tails = tails.at_least(Tails(0.5**n_differing, 0.5**n_differing))
    if warning is None and n_differing < FEW_DIFFERING_CLUSTERS:
        warning = FEW_DIFFERENCES.format(n_differing, n_clusters)
    if warning is None and not bootstrap.plain and (a.extreme_families | b.extreme_families).any():
        warning = RARE_OUTCOMES
    low, high = agree_with(tails, *interval)
    method = f"paired {bootstrap.method}"
    return Difference(delta, low, high, distribution.se, tails.two_sided, tails.above, n_clusters, method, warning)
