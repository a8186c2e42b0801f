"""All pairs at once, by the bootstrap's largest studentised difference, and the rank ranges that follow."""

import numpy as np
from scipy.special import ndtri

from leaderboard.stats.bootstrap import Bootstrap
from leaderboard.stats.correction import ROUNDING, Correction, correct
from leaderboard.stats.exact import hoeffding_tail
from leaderboard.stats.paired import cluster_gaps, difference
from leaderboard.stats.results import ALPHA, DETECTABLE_ERRORS, Flags, Floats, Pairwise

BLOCK_RESAMPLES = 2000
# On few clusters the bootstrap overrates how much the pairs move together: 20 equal models on 18 clusters were
# separated 12% of the time. Below these degrees of freedom p is at least Sidak's, which takes pairs as independent.
FEW_DEGREES = 200
# Beyond this normal score a pair's own test always agrees that it differs.
BEYOND_DOUBT = 3.5

TOO_FEW_TO_RANK = "There are too few independent clusters, overall or in one family, to tell some runs apart reliably."
NO_VARIANCE_TO_RANK = "No gap between runs varies between clusters, so the ranks rest on a cautious sign test."


def pairwise(bootstrap: Bootstrap) -> Pairwise:
    scores = np.array([tally.score for tally in bootstrap.tallies])
    n_runs = len(scores)
    delta = scores[:, None] - scores
    delta[np.abs(delta) <= ROUNDING] = 0
    centred = bootstrap.draws - bootstrap.draws.mean(axis=1, keepdims=True)
    deviation = np.sqrt(_squared_distances(centred) / bootstrap.n_resamples)
    correction = _correct_pairs(bootstrap)
    measurable = ~correction.too_few & ~correction.no_variance & (deviation > ROUNDING)
    precision = np.divide(1, deviation, out=np.zeros_like(deviation), where=measurable)

    # The resampled differences are divided by a fixed deviation, so they are near normal; the observed ones are t.
    tails = correction.nominal_tail(-np.abs(delta) * precision)
    normal_scores = -ndtri(tails)
    largest = np.sort(_largest_studentised(centred, precision))
    p = (1 + len(largest) - np.searchsorted(largest, normal_scores)) / (len(largest) + 1)
    sidak = 1 - (1 - 2 * tails) ** (n_runs * (n_runs - 1) / 2)
    p = np.where(correction.degrees < FEW_DEGREES, np.maximum(p, sidak), p)
    p[delta == 0] = 1
    for first, second in _pairs(~measurable & (delta != 0)):
        p[first, second] = p[second, first] = _sign_flip_bound(bootstrap, first, second)
    # With two or three runs the adjustment is so slight that it could otherwise contradict the pair's own test.
    for first, second in _pairs(measurable & (p < ALPHA) & (normal_scores < BEYOND_DOUBT)):
        p[first, second] = p[second, first] = max(p[first, second], difference(bootstrap, first, second).p)

    separated = (p < ALPHA) & (delta > 0)
    se = np.where(measurable, deviation * correction.inflation, np.nan)
    return Pairwise(
        delta=delta,
        se=se,
        p=p,
        separated=separated,
        rank_low=1 + separated.sum(axis=0),
        rank_high=n_runs - separated.sum(axis=1),
        detectable=DETECTABLE_ERRORS * float(np.median(se[measurable])) if measurable.any() else None,
        warning=_warning(correction.too_few, measurable),
    )


def _pairs(chosen: Flags) -> list[list[int]]:
    return np.argwhere(np.triu(chosen, 1)).tolist()


def _squared_distances(rows: Floats) -> Floats:
    products = rows @ rows.T
    lengths = np.diag(products)[:, None] + np.diag(products)
    distances = lengths - (products + products.T)
    # Equal rows leave a remainder of rounding, which must not pass for variance.
    return np.where(distances > ROUNDING * lengths, distances, 0)


def _correct_pairs(bootstrap: Bootstrap) -> Correction:
    residuals = np.stack([tally.residuals().T for tally in bootstrap.tallies], axis=1)
    variances = np.stack([_squared_distances(family) for family in residuals], axis=-1)
    clusters = np.array([tally.effective_clusters for tally in bootstrap.tallies])
    return correct(variances, np.minimum(clusters[:, None], clusters), bootstrap.n_clusters, bootstrap.n_resamples)


def _largest_studentised(centred: Floats, precision: Floats) -> Floats:
    """For each resample, the largest of |centred[i] - centred[j]| * precision[i, j]."""
    n_runs, n_resamples = centred.shape
    scale = precision.astype(np.float32)
    largest = np.zeros(n_resamples)
    for start in range(0, n_resamples, BLOCK_RESAMPLES):
        block = centred[:, start : start + BLOCK_RESAMPLES].astype(np.float32)
        so_far = largest[start : start + BLOCK_RESAMPLES]
        for run in range(1, n_runs):
            gaps = block[:run] - block[run]
            np.abs(gaps, out=gaps)
            gaps *= scale[run, :run, None]
            np.maximum(so_far, gaps.max(axis=0), out=so_far)
    return largest


def _sign_flip_bound(bootstrap: Bootstrap, first: int, second: int) -> float:
    """A p for a pair that has no standard error, with Bonferroni's correction for all pairs."""
    n_runs = len(bootstrap.tallies)
    gaps = cluster_gaps(bootstrap.tallies[first], bootstrap.tallies[second])
    bound = n_runs * (n_runs - 1) * float(hoeffding_tail(abs(gaps.sum()), gaps @ gaps))
    return min(1.0, max(bound, 1 / (bootstrap.n_resamples + 1)))


def _warning(too_few: Flags, measurable: Flags) -> str | None:
    if len(measurable) == 1:
        return None
    if too_few.any():
        return TOO_FEW_TO_RANK
    return None if measurable.any() else NO_VARIANCE_TO_RANK
