"""Tests and corrections that need no resampling."""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtr

from leaderboard.stats.correction import ROUNDING
from leaderboard.stats.percentile import Tails
from leaderboard.stats.results import Floats

MAX_ENUMERATED = 16


def holm(p: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, in the order given."""
    raw = np.asarray(p, dtype=np.float64)
    if not ((raw >= 0) & (raw <= 1)).all():
        raise ValueError("p must hold numbers from 0 to 1")
    order = np.argsort(raw)
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def mcnemar(only_a: int, only_b: int) -> float:
    """McNemar's exact two-sided p, from the items that only one run got right. It ignores clusters."""
    if only_a < 0 or only_b < 0:
        raise ValueError("only_a and only_b must not be negative")
    if abs(only_a - only_b) <= 1:
        return 1.0
    return min(1.0, 2 * float(bdtr(min(only_a, only_b), only_a + only_b, 0.5)))


def sign_flip_tails(gaps: Floats) -> Tails:
    """How often the clusters' gaps would sum to so much if each were as likely to have the other sign."""
    gaps = gaps[np.abs(gaps) > ROUNDING]
    return Tails(_flip_tail(gaps), _flip_tail(-gaps))


def hoeffding_tail(total: Floats | float, sum_of_squares: Floats | float) -> Floats:
    """An upper bound on the chance that randomly signed terms sum to `total` or more, for `total` >= 0."""
    return np.exp(-np.square(total) / (2 * np.maximum(sum_of_squares, ROUNDING**2)))


def _flip_tail(gaps: Floats) -> float:
    if (gaps > 0).all():
        return 0.5 ** len(gaps)
    if len(gaps) > MAX_ENUMERATED:
        return float(hoeffding_tail(max(gaps.sum(), 0), (gaps**2).sum()))
    sums = np.zeros(1)
    for size in gaps:
        sums = np.concatenate([sums + size, sums - size])
    return float((sums >= gaps.sum() - ROUNDING).mean())
