"""The small-sample correction: n/(n-1) variances and Welch-Satterthwaite degrees of freedom."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from leaderboard.stats.results import ALPHA, Flags, Floats

# Six equal clusters: the fewest on which an exact two-sided test can reach p < 0.05.
MIN_DEGREES = 5
MIN_FAMILY_CLUSTERS = 1.5
# Scores that differ by less than this differ by rounding alone.
ROUNDING = 1e-12

TOO_FEW_CLUSTERS = "There are too few independent clusters, overall or in one family, for a trustworthy interval."


@dataclass(frozen=True, eq=False)
class Correction:
    """For one statistic, or elementwise for an array of them."""

    inflation: Floats
    """The factor by which the bootstrap understates the standard error."""
    degrees: Floats
    too_few: Flags
    no_variance: Flags

    def nominal_tail(self, normal_score: Floats | float) -> Floats:
        """The tail probability that a result this many bootstrap deviations below the mean deserves."""
        return stdtr(self.degrees, normal_score / self.inflation)

    @property
    def critical_t(self) -> Floats:
        return np.asarray(stdtrit(self.degrees, 1 - ALPHA / 2), dtype=np.float64)


def correct(variances: Floats, clusters: Floats, n_clusters: int, n_resamples: int) -> Correction:
    """The last axis holds each family's bootstrap variance and effective clusters (infinite if it is absent)."""
    lone_cluster = (clusters < MIN_FAMILY_CLUSTERS).any(axis=-1)
    clusters = np.maximum(clusters, MIN_FAMILY_CLUSTERS)
    no_variance = variances.sum(axis=-1) < ROUNDING**2
    variances = np.where(no_variance[..., None], 1 / clusters, variances)
    unbiased = variances / (1 - 1 / clusters)
    inflation = np.sqrt(unbiased.sum(axis=-1) / variances.sum(axis=-1))

    # A small family that happens to look quiet would gain degrees of freedom just when its variance is understated.
    ceiling = np.minimum(_satterthwaite(1 / clusters, clusters), max(n_clusters - 1, 1))
    degrees = np.minimum(_satterthwaite(unbiased, clusters), ceiling)

    beyond_resamples = stdtr(degrees, ndtri(1 / (n_resamples + 1)) / inflation) >= ALPHA / 2
    too_few = lone_cluster | (np.rint(ceiling) < MIN_DEGREES) | beyond_resamples
    return Correction(inflation, degrees, too_few, no_variance)


def _satterthwaite(variances: Floats, clusters: Floats) -> Floats:
    return variances.sum(axis=-1) ** 2 / (variances**2 / (clusters - 1)).sum(axis=-1)
