import numpy as np

from leaderboard.stats import ALPHA, Tally, resample
from leaderboard.stats.across_suites import overall, overall_gap
from leaderboard.stats.many_tests import clusters_to_settle, finer_p, widened
from tests.support.simulated_scores import EVENT_OPEN, PEV_SMALL, nested, simulate


def test_a_huge_gap_gets_the_exact_p_of_its_clusters_and_a_small_one_keeps_the_bootstraps():
    rng = np.random.default_rng(0)
    den = np.full((30, 1), 10.0)
    high, low = Tally(rng.integers(7, 11, den.shape), den), Tally(rng.integers(0, 4, den.shape), den)
    assert finer_p(resample([high, low]).difference(0, 1), high, low) == 2 * 0.5**30
    close = simulate(EVENT_OPEN, [0.55, 0.5], rng)
    assert finer_p(gap := resample(close).difference(0, 1), *close) == gap.p


def test_the_clusters_that_would_settle_a_gap_find_it_four_times_in_five():
    rng = np.random.default_rng(1)
    pilots = [
        resample(simulate(nested([60], 4), [0.58, 0.5], rng), n_resamples=500).difference(0, 1) for _ in range(60)
    ]
    typical = pilots[0].__class__(**vars(pilots[0]) | {"delta": 0.08, "se": np.mean([pilot.se for pilot in pilots])})
    shape = nested([clusters_to_settle(typical, 1)], 4)
    found = [
        resample(simulate(shape, [0.58, 0.5], rng), n_resamples=500).difference(0, 1).p < ALPHA for _ in range(150)
    ]
    assert 0.7 < np.mean(found) < 0.9
    assert clusters_to_settle(typical, 20) > clusters_to_settle(typical, 1)


def test_widened_intervals_hold_for_all_at_once():
    rng = np.random.default_rng(2)

    def misses(n_tests):
        gaps = [
            resample(simulate(nested([30], 4), [0.5, 0.5], rng), n_resamples=400).difference(0, 1) for _ in range(8)
        ]
        return any(not gap.low <= 0 <= gap.high for gap in (widened(gap, n_tests, 30) for gap in gaps))

    assert sum(misses(8) for _ in range(60)) <= 6 < sum(misses(1) for _ in range(60))


def test_the_gap_in_overall_is_the_difference_and_covers_the_truth():
    rng, trivial, covered = np.random.default_rng(3), [0.5, 0.25], 0
    for _ in range(60):
        first, second = zip(*(simulate(shape, [0.65, 0.55], rng) for shape in (EVENT_OPEN, PEV_SMALL)), strict=True)
        gap = overall_gap(first, second, trivial)
        covered += gap.low <= (0.1 / 0.5 + 0.1 / 0.75) / 2 <= gap.high
    assert covered >= 53
    assert np.isclose(gap.delta, overall(first, trivial).value - overall(second, trivial).value)
    assert overall_gap(first, first, trivial).p == 1
