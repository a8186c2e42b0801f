"""What must hold for any tallies, tried on seeded random ones: sparse, tiny, lopsided and extreme."""

import dataclasses
from itertools import permutations

import numpy as np
import pytest

from leaderboard.stats import Tally, estimates, resample

pytestmark = [pytest.mark.parametrize("seed", range(60)), pytest.mark.filterwarnings("error")]

N_RUNS = 4
N_RESAMPLES = 1000


def random_tallies(seed):
    rng = np.random.default_rng(seed)
    n_clusters, n_families = rng.choice([1, 3, 7, 12, 30, 80, 150, 400]), rng.integers(1, 4)
    if rng.random() < 0.5:
        cells = np.eye(n_families)[rng.integers(n_families, size=n_clusters)]
    else:
        cells = rng.random((n_clusters, n_families)) < 0.7
    cells[0, 0] = 1
    items = (cells * rng.integers(1, rng.choice([2, 4, 30]), size=cells.shape)).astype(int)
    tallies = []
    for score in rng.choice([0, 0.01, 0.4, 0.5, 0.6, 0.97, 1], size=N_RUNS):
        den = items + rng.binomial(items, 0.2) if seed % 3 == 0 else items
        if seed % 5 == 0:
            den = np.vstack([den[:1], den[1:] * (rng.random(den[1:].shape) < 0.8)])
        tallies.append(Tally(rng.binomial(2 * den, score) / 2, den))
    return tallies


def assert_coherent(result):
    assert all(type(value) in (float, int, str, type(None)) for value in dataclasses.astuple(result))
    assert 0 < result.p <= 1
    assert 0 < result.p_one_sided <= 1
    if result.p < 0.05:
        assert (result.p_one_sided < 0.025) == (result.delta > 0)
    if result.low is None:
        assert result.high is None
        assert result.warning
    else:
        assert result.low <= result.delta <= result.high
        assert result.low < result.high
        assert (result.p < 0.05) == (result.low > 0 or result.high < 0)


def test_an_estimate_holds_its_score_and_ignores_other_runs(seed):
    tallies = random_tallies(seed)
    together = resample(tallies, n_resamples=N_RESAMPLES)
    for run, alone in enumerate(estimates(tallies, n_resamples=N_RESAMPLES)):
        assert together.estimate(run) == alone
        if alone.low is None:
            assert alone.warning
        else:
            assert 0 <= alone.low <= alone.value <= alone.high <= 1
            assert alone.low < alone.high


def test_empty_clusters_and_families_change_nothing(seed):
    tallies = random_tallies(seed)
    padded = [Tally(np.pad(each.num, 1), np.pad(each.den, 1)) for each in tallies]
    before, after = (resample(each, n_resamples=N_RESAMPLES) for each in (tallies, padded))
    assert dataclasses.astuple(after.estimate(0)) == pytest.approx(dataclasses.astuple(before.estimate(0)))
    assert dataclasses.astuple(after.difference(0, 1)) == pytest.approx(dataclasses.astuple(before.difference(0, 1)))


def test_differences_are_coherent_and_antisymmetric(seed):
    resamples = resample(random_tallies(seed), n_resamples=N_RESAMPLES)
    for first, second in permutations(range(N_RUNS), 2):
        forward, backward = resamples.difference(first, second), resamples.difference(second, first)
        assert_coherent(forward)
        assert (forward.delta, forward.p) == pytest.approx((-backward.delta, backward.p))
        assert forward.low == (None if backward.high is None else pytest.approx(-backward.high))


def test_margins_over_constants_are_coherent(seed):
    resamples = resample(random_tallies(seed), n_resamples=N_RESAMPLES)
    for run in range(N_RUNS):
        own = resamples.estimate(run)
        near_ends = [] if own.low is None else [own.low - 1e-4, own.low + 1e-4, own.high - 1e-4, own.high + 1e-4]
        for constant in [0, 0.25, 0.5, 1, *near_ends]:
            assert_coherent(resamples.margin_over(run, constant))


def test_ranks_hold_the_observed_order_and_never_contradict_a_pair(seed):
    resamples = resample(random_tallies(seed), n_resamples=N_RESAMPLES)
    result = resamples.pairwise()
    observed = 1 + (result.delta < 0).sum(axis=1)
    assert ((result.rank_low <= observed) & (observed <= result.rank_high)).all()
    np.testing.assert_array_equal(result.p, result.p.T)
    assert ((result.p > 0) & (result.p <= 1)).all()
    for first, second in np.argwhere(result.separated):
        assert resamples.difference(first, second).p_one_sided < 0.025


def test_margin_over_the_best_is_no_bolder_than_any_pair(seed):
    resamples = resample(random_tallies(seed), n_resamples=N_RESAMPLES)
    pairs = [resamples.difference(0, rival) for rival in range(1, N_RUNS)]
    margin = resamples.margin_over_best(0, range(1, N_RUNS))
    assert margin.delta == min(pair.delta for pair in pairs) == pairs[margin.best - 1].delta
    if margin.low is None:
        assert margin.warning
    else:
        assert margin.low <= margin.delta <= margin.high
        assert all(margin.low <= pair.low for pair in pairs if pair.low is not None)
