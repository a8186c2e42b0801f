"""A run against the best of several rivals."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, stdtrit

from leaderboard.stats.bootstrap import Bootstrap
from leaderboard.stats.correction import TOO_FEW_CLUSTERS
from leaderboard.stats.paired import difference, paired_distribution
from leaderboard.stats.percentile import Distribution
from leaderboard.stats.results import ALPHA, Margin


def margin_over_best(bootstrap: Bootstrap, run: int, rivals: Sequence[int]) -> Margin:
    """The true margin is the smallest of the true differences, so each end is the smallest of the pairs' ends.

    The lower end errs only if that of the truly best rival does, and needs no adjustment. The upper end errs if
    any rival's does, so those are widened to hold all at once.
    """
    if len(rivals) == 0:
        raise ValueError("rivals must name at least one run")
    differences = {int(rival): difference(bootstrap, run, rival) for rival in rivals}
    best = min(differences, key=lambda rival: differences[rival].delta)
    closest = differences[best]
    if closest.low is None or closest.high is None or len(differences) == 1:
        return Margin(best, closest.delta, closest.low, closest.high, closest.warning)

    lows, reaches, distributions = [], [], []
    for rival, pair in differences.items():
        distribution = paired_distribution(bootstrap, run, rival)
        if pair.low is not None and pair.high is not None:
            lows.append(pair.low)
            reaches.append(pair.high - pair.delta)
            distributions.append(distribution)
        elif distribution.too_few:
            return Margin(best, closest.delta, None, None, TOO_FEW_CLUSTERS)

    level = _simultaneous_level(distributions)
    high = min(
        each.observed + reach * float(stdtrit(each.correction.degrees, level) / each.correction.critical_t)
        for each, reach in zip(distributions, reaches, strict=True)
    )
    return Margin(best, closest.delta, min(lows), high, closest.warning)


def _simultaneous_level(distributions: Sequence[Distribution]) -> float:
    """The one-sided level for each upper end at which all of them hold together at 97.5%."""
    shortfalls = np.max([(each.draws.mean() - each.draws) / each.draws.std() for each in distributions], axis=0)
    return max(1 - ALPHA / 2, float(ndtr(np.quantile(shortfalls, 1 - ALPHA / 2))))
