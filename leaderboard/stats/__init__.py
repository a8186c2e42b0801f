"""Cluster-bootstrap statistics: arrays in, named results out. docs/reference/statistics.md gives the methods."""

from leaderboard.stats.exact import holm, mcnemar
from leaderboard.stats.resamples import DEFAULT_RESAMPLES, DEFAULT_SEED, Resamples, estimates, resample
from leaderboard.stats.results import ALPHA, Difference, Estimate, Margin, Pairwise
from leaderboard.stats.tally import Tally

__all__ = [
    "ALPHA",
    "DEFAULT_RESAMPLES",
    "DEFAULT_SEED",
    "Difference",
    "Estimate",
    "Margin",
    "Pairwise",
    "Resamples",
    "Tally",
    "estimates",
    "holm",
    "mcnemar",
    "resample",
]
