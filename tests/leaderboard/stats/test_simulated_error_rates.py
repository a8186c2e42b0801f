"""A quick, seeded version of tests/perf/coverage.py. The bounds allow for the few trials."""

import numpy as np
import pytest

from tests.support.simulated_scores import (
    EVENT_LITE,
    EVENT_LOPSIDED,
    EVENT_OPEN,
    EVENT_TEST,
    PEV,
    covers,
    simulate,
    trials,
)


@pytest.mark.parametrize("shape", [EVENT_LITE, EVENT_TEST, PEV])
def test_simulated_runs_have_the_scores_asked_for(shape):
    rng = np.random.default_rng(0)
    scores = [[run.score for run in simulate(shape, [0.3, 0.95], rng)] for _ in range(400)]
    assert np.mean(scores, axis=0) == pytest.approx([0.3, 0.95], abs=0.006)


@pytest.mark.parametrize("shape", [EVENT_LITE, EVENT_TEST, EVENT_OPEN])
def test_intervals_cover_the_truth(shape):
    outcomes = [
        [covers(each.estimate(0), 0.6), covers(each.difference(0, 1), 0.2), covers(each.estimate(2), 0.97)]
        for each in trials(shape, [0.6, 0.4, 0.97], n_trials=600, n_resamples=1000)
    ]
    score, difference, near_edge = np.mean(outcomes, axis=0)
    assert 0.92 <= score <= 0.98
    assert 0.92 <= difference <= 0.98
    assert near_edge >= 0.9


@pytest.mark.parametrize("shape", [EVENT_TEST, EVENT_LOPSIDED])
def test_equal_models_are_seldom_separated(shape):
    separated = [each.pairwise().separated.any() for each in trials(shape, [0.5] * 20, 400, 1000)]
    assert np.mean(separated) <= 0.08


def test_margin_allows_for_picking_the_best_of_tied_rivals():
    adjusted, naive = [], []
    for each in trials(EVENT_LITE, [0.6, *[0.5] * 10], 300, 1000):
        margin = each.margin_over_best(0, range(1, 11))
        adjusted.append(covers(margin, 0.1))
        naive.append(covers(each.difference(0, margin.best), 0.1))
    assert np.mean(adjusted) >= 0.95
    assert np.mean(naive) < 0.92
