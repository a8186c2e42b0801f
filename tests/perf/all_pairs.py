"""All pairs of 100 runs on 980 clusters, against scipy.stats.bootstrap on one pair of them.

python -m tests.perf.all_pairs

Exits with status 1 if all pairs, from a cold weights cache, take more than twice as long as SciPy with its default
batching. SciPy is quicker with a batch that fits the processor's cache, so that ratio is printed too.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
from scipy.stats import bootstrap

from leaderboard.stats import DEFAULT_RESAMPLES, DEFAULT_SEED, Tally, resample
from leaderboard.stats.weights import WEIGHT_CACHE
from tests.support.simulated_scores import PEV, simulate

TARGET_RATIO = 2
REPEATS = 5


def all_pairs(tallies: list[Tally]) -> None:
    WEIGHT_CACHE.clear()
    resample(tallies).pairwise()


def one_pair_with_scipy(a: Tally, b: Tally, batch: int | None) -> None:
    """The same statistic, vectorised."""
    gaps, counts = (a.num - b.num).T.copy(), a.den.T.copy()

    def macro_difference(clusters: np.ndarray, axis: int) -> np.ndarray:
        families = [
            gap[clusters].sum(axis) / count[clusters].sum(axis) for gap, count in zip(gaps, counts, strict=True)
        ]
        return np.mean(families, axis=0)

    bootstrap(
        (np.arange(len(a.den)),),
        macro_difference,
        n_resamples=DEFAULT_RESAMPLES,
        batch=batch,
        method="percentile",
        rng=np.random.default_rng(DEFAULT_SEED),
    )


def seconds(work: Callable[[], None]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def main() -> int:
    tallies = simulate(PEV, np.linspace(0.3, 0.9, 100).tolist(), np.random.default_rng(0))
    work = {
        "All pairs": lambda: all_pairs(tallies),
        "SciPy, one pair": lambda: one_pair_with_scipy(*tallies[:2], batch=None),
        "SciPy, one pair, batch=200": lambda: one_pair_with_scipy(*tallies[:2], batch=200),
    }
    wall, cpu = np.median([[seconds(each) for each in work.values()] for _ in range(REPEATS)], axis=0).T
    for row, name in enumerate(work):
        print(
            f"{name}: {wall[row]:.2f} s ({cpu[row]:.2f} s of CPU); all pairs take {wall[0] / wall[row]:.2f} times that"
        )
    return int(wall[0] > TARGET_RATIO * wall[1])


if __name__ == "__main__":
    sys.exit(main())
