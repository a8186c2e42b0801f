import numpy as np
import pytest

from leaderboard.stats import Tally, estimates, holm
from leaderboard.stats.across_suites import excess_gaps, overall


def tally(rng, chances, items=8):
    """One family, with each cluster's own chance of a right answer."""
    return Tally(rng.binomial(items, chances)[:, None], np.full((len(chances), 1), items))


def clustered(rng, mean, clusters):
    return tally(rng, np.clip(rng.normal(mean, 0.12, clusters), 0, 1))


def test_the_overall_figure_is_the_unclipped_mean_and_its_variance_that_of_independent_suites():
    rng = np.random.default_rng(0)
    tallies, trivial = [clustered(rng, mean, 150) for mean in (0.3, 0.4, 0.5, 0.2)], [0.5, 0.35, 0.5, 0.0]
    found = overall(tallies, trivial)
    assert found.value == pytest.approx(
        np.mean([(t.score - b) / (1 - b) for t, b in zip(tallies, trivial, strict=True)])
    )
    errors = [estimate.se / (1 - b) / 4 for estimate, b in zip(estimates(tallies), trivial, strict=True)]
    assert found.se == pytest.approx(np.hypot.reduce(errors), rel=0.03)
    assert overall(tallies[:1] * 4, [0.5] * 4).value < 0


def test_the_same_items_twice_are_not_resampled_together():
    twice = [clustered(np.random.default_rng(1), 0.6, 120)] * 2
    assert overall(twice, [0, 0]).se == pytest.approx(estimates(twice)[0].se / 2**0.5, rel=0.03)


def test_the_overall_interval_covers_the_truth_with_few_clusters():
    rng, means, trivial = np.random.default_rng(2), (0.6, 0.45, 0.5, 0.3), [0.5, 0.35, 0.5, 0.0]
    truth = np.mean([(mean - b) / (1 - b) for mean, b in zip(means, trivial, strict=True)])
    found = [
        overall([clustered(rng, m, n) for m, n in zip(means, (30, 40, 20, 16), strict=True)], trivial, 1000, seed)
        for seed in range(300)
    ]
    assert 0.92 <= np.mean([each.low <= truth <= each.high for each in found]) <= 0.99


def flagged(rng, memorised, same_clusters):
    """Five models for whom `fresh` is harder by the same amount. The first gains `memorised` on `test`."""
    hardness = rng.normal(0, 0.12, (2, 60))
    skills = np.linspace(0.45, 0.65, 5)
    seen = [tally(rng, np.clip(s + hardness[0] + memorised * (n == 0), 0, 1)) for n, s in enumerate(skills)]
    unseen = [tally(rng, np.clip(s - 0.1 + hardness[0 if same_clusters else 1], 0, 1)) for s in skills]
    return [p < 0.05 for p in holm([gap.p_one_sided for gap in excess_gaps(seen, unseen, same_clusters, 1000)])]


@pytest.mark.parametrize("same_clusters", [True, False])
def test_a_harder_fresh_split_flags_nobody_and_a_memoriser_is_found(same_clusters):
    rng = np.random.default_rng(3)
    assert np.mean([any(flagged(rng, 0, same_clusters)) for _ in range(200)]) <= 0.07
    rates = np.mean([flagged(rng, 0.2, same_clusters) for _ in range(50)], axis=0)
    assert rates[0] >= 0.95 and rates[1:].max() <= 0.06
