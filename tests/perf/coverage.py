"""Measure how often the intervals and rank ranges err, and print the tables of docs/reference/statistics.md.

OMP_NUM_THREADS=1 python -m tests.perf.coverage [--only NAME]... [--shape NAME]... [--resamples N]
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from leaderboard.stats import ALPHA, Resamples
from tests.support.simulated_scores import (
    EVENT_LITE,
    EVENT_LOPSIDED,
    EVENT_OPEN,
    EVENT_TEST,
    ONE_FAMILY,
    PEV,
    PEV_SMALL,
    covers,
    trials,
)

SHAPES = {
    "Event lite": EVENT_LITE,
    "Event test": EVENT_TEST,
    "Lopsided": EVENT_LOPSIDED,
    "Open event": EVENT_OPEN,
    "Pev": PEV,
    "Small Pev": PEV_SMALL,
    "One family": ONE_FAMILY,
}
SCORES = [0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 0.02]
PAIRS = [(0.5, 0.5), (0.5, 0.3), (0.7, 0.3), (0.95, 0.85), (0.99, 0.95), (0.99, 0.99)]
# One board holds every score above, and a twin for each pair of equals.
BOARD = [*SCORES, 0.5, 0.99]

Trials = Callable[[Sequence[float]], Iterator[Resamples]]
Rates = dict[str, float]


def mean_rates(outcomes: Iterator[dict[str, bool]]) -> Rates:
    rows = list(outcomes)
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}


def intervals(run_trials: Trials) -> Rates:
    def outcome(resamples: Resamples) -> dict[str, bool]:
        row = {f"Score {score}": covers(resamples.estimate(run), score) for run, score in enumerate(SCORES)}
        for a, b in PAIRS:
            pair = resamples.difference(BOARD.index(a), BOARD.index(b, len(SCORES) if a == b else 0))
            row[f"Difference {a} − {b}"] = covers(pair, a - b)
        return row

    return mean_rates(map(outcome, run_trials(BOARD)))


def margins(run_trials: Trials) -> Rates:
    scores = [0.6, *[0.5] * 6, *[0.3] * 2]
    rivals = {"Margin over 6 tied rivals": range(1, 7), "Margin over 3 rivals, 1 far ahead": range(6, 9)}
    return mean_rates(
        {name: covers(resamples.margin_over_best(0, group), 0.1) for name, group in rivals.items()}
        for resamples in run_trials(scores)
    )


def ranks(run_trials: Trials, score: float) -> Rates:
    separated = [resamples.pairwise().separated.any() for resamples in run_trials([score] * 20)]
    return {f"Any false separation among 20 models at {score}": float(np.mean(separated))}


def power(run_trials: Trials) -> Rates:
    pilots = islice(run_trials([0.5, 0.5]), 200)
    gap = float(np.mean([resamples.difference(0, 1).detectable for resamples in pilots]))
    found = [resamples.difference(0, 1).p < ALPHA for resamples in run_trials([0.5 + gap / 2, 0.5 - gap / 2])]
    return {"Detectable gap (points)": gap, "That gap is found": float(np.mean(found))}


# Each measurement with its number of trials.
MEASUREMENTS: dict[str, tuple[Callable[[Trials], Rates], int]] = {
    "ranks": (partial(ranks, score=0.5), 4000),
    "edge-ranks": (partial(ranks, score=0.95), 1000),
    "intervals": (intervals, 4000),
    "margins": (margins, 1000),
    "power": (power, 1000),
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Print simulated coverage and error rates, in percent.")
    parser.add_argument("--only", choices=MEASUREMENTS, action="append")
    parser.add_argument("--resamples", type=int, default=2000)
    parser.add_argument("--shape", choices=SHAPES, action="append")
    args = parser.parse_args()
    shapes = args.shape or list(SHAPES)
    print(f"| | Trials | {' | '.join(shapes)} |\n|---|---:|{'---:|' * len(shapes)}")
    for name in args.only or MEASUREMENTS:
        measure, n_trials = MEASUREMENTS[name]
        columns = [
            measure(partial(trials, SHAPES[shape], n_trials=n_trials, n_resamples=args.resamples)) for shape in shapes
        ]
        for row in columns[0]:
            rates = " | ".join(f"{100 * column[row]:.1f}" for column in columns)
            print(f"| {row} | {n_trials:,} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
