"""What a test needs to stand among hundreds: a finer p, a wider interval, and the clusters that would settle it."""

import math
from dataclasses import replace

from scipy.special import ndtri, stdtrit

from leaderboard.stats.exact import sign_flip_tails
from leaderboard.stats.paired import cluster_gaps
from leaderboard.stats.resamples import DEFAULT_RESAMPLES
from leaderboard.stats.results import ALPHA, Difference
from leaderboard.stats.tally import Tally

POWER = 0.8
SMALLEST_GAP = 0.01  # a smaller one is planned for as if it were this large


def finer_p(difference: Difference, first: Tally, second: Tally) -> float:
    """The bootstrap's p stops at 2 in 10,000, which no finding would survive among 250. The sign-flip bound goes on."""
    if difference.p > 2.001 / (DEFAULT_RESAMPLES + 1):
        return difference.p
    return min(difference.p, sign_flip_tails(cluster_gaps(first, second)).two_sided)


def widened(difference: Difference, n_tests: int, n_clusters: int) -> Difference:
    """With an interval that holds for all of `n_tests` at once, by Bonferroni. `n_clusters` is the smaller side's."""
    if difference.low is None or difference.high is None:
        return difference
    degrees = max(1, n_clusters - 1)
    factor = float(stdtrit(degrees, 1 - ALPHA / 2 / n_tests) / stdtrit(degrees, 1 - ALPHA / 2))
    low, high = (difference.delta + factor * (end - difference.delta) for end in (difference.low, difference.high))
    return replace(difference, low=max(-1.0, low), high=min(1.0, high), method=f"{difference.method}, Bonferroni")


def clusters_to_settle(difference: Difference, n_tests: int) -> int:
    """How many would find a true gap of the measured size 80% of the time, among `n_tests` open ones."""
    level, size = ALPHA / 2 / n_tests, max(abs(difference.delta), SMALLEST_GAP)
    if difference.se:
        needed = difference.n_clusters * ((ndtri(1 - level) + ndtri(POWER)) * difference.se / size) ** 2
    else:
        # With no spread to go by, a share `size` of the clusters is taken to differ, all the same way.
        needed = math.log2(1 / level) / size
    return max(math.ceil(needed), difference.n_clusters + 1)
