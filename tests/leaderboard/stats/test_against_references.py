"""The fast code against SciPy, against its plain definition, and against figures worked out from Pev-Bench's spec."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from leaderboard.stats import DEFAULT_SEED, Tally, holm, mcnemar, resample
from leaderboard.stats.bootstrap import draw_bootstrap
from leaderboard.stats.exact import sign_flip_tails
from leaderboard.stats.paired import paired_distribution
from tests.support.simulated_scores import EVENT_LITE, ONE_FAMILY, PEV, PEV_SMALL, simulate


def pev_family_scores(tally, n_resamples=10_000):
    """Steps 3 and 4 of Pev-Bench's method, as written."""
    size = len(tally.den)
    weights = np.random.default_rng(DEFAULT_SEED).multinomial(size, np.full(size, 1 / size), size=n_resamples)
    with np.errstate(invalid="ignore"):
        return (weights @ tally.num) / (weights @ tally.den)


def satterthwaite(variances, sizes):
    return variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()


def test_large_suites_reproduce_pev_bench_digits_overall_and_per_family():
    a, b = simulate(PEV, [0.62, 0.6], np.random.default_rng(0))
    deltas = pev_family_scores(a) - pev_family_scores(b)
    cases = [([a, b], deltas.mean(axis=1)), ([a.family(3), b.family(3)], deltas[:, 3])]
    for tallies, expected in cases:
        result = resample(tallies).difference(0, 1)
        assert [result.low, result.high] == pytest.approx(np.quantile(expected, [0.025, 0.975]), abs=1e-12)
        assert result.p_one_sided == (1 + (expected <= 1e-12).sum()) / 10_001
        assert result.method == "paired cluster bootstrap, percentile"


@pytest.mark.parametrize("scale", [1, 0.5, 1 / 3, 2**22 + 1])
def test_draws_match_the_definition_with_unequal_denominators_and_missed_families(scale):
    rng = np.random.default_rng(1)
    dens = rng.integers(1, 9, size=(3, 12, 4)) * (rng.random((3, 12, 4)) < 0.3)
    dens[:, :, 0] += 1
    tallies = [Tally(rng.binomial(den, 0.6) * scale, den * scale) for den in dens]
    draws = draw_bootstrap(tallies, 2500, DEFAULT_SEED, force_plain=True).draws
    expected = [np.nanmean(pev_family_scores(tally, 2500), axis=1) for tally in tallies]
    np.testing.assert_allclose(draws, expected, atol=1e-13)


def test_plain_interval_agrees_with_scipy():
    a, b = simulate(PEV, [0.7, 0.6], np.random.default_rng(2))

    def macro_difference(rows):
        return ((a.num - b.num)[rows].sum(axis=0) / a.den[rows].sum(axis=0)).mean()

    theirs = stats.bootstrap((np.arange(980),), macro_difference, n_resamples=5000, method="percentile", rng=0)
    ours = resample([a, b]).difference(0, 1)
    assert [ours.low, ours.high] == pytest.approx(theirs.confidence_interval, abs=0.15 * ours.se)
    assert ours.se == pytest.approx(theirs.standard_error, rel=0.04)


def test_expanded_interval_agrees_with_scipy_at_the_expanded_level():
    (run,) = simulate(EVENT_LITE, [0.5], np.random.default_rng(3))
    families = [run.num[:59, 0] / 4, run.num[59:, 1] / 4]
    sizes = np.array([59, 18])
    variances = np.array([family.var(ddof=1) for family in families]) / sizes
    degrees = min(satterthwaite(variances, sizes), satterthwaite(1 / sizes, sizes))
    inflation = np.sqrt(variances.sum() / (variances * (sizes - 1) / sizes).sum())
    theirs = stats.bootstrap(
        families,
        lambda first, second, axis: (first.mean(axis) + second.mean(axis)) / 2,
        confidence_level=1 - 2 * stats.norm.sf(inflation * stats.t.ppf(0.975, degrees)),
        n_resamples=50_000,
        method="percentile",
        rng=0,
    )
    ours = resample([run], n_resamples=50_000).estimate(0)
    assert [ours.low, ours.high] == pytest.approx(theirs.confidence_interval, abs=0.06 * ours.se)
    assert ours.se == pytest.approx(np.sqrt(variances.sum()) / 2, rel=0.01)


def test_one_family_behaves_like_a_paired_t_test():
    a, b = simulate(ONE_FAMILY, [0.6, 0.5], np.random.default_rng(4))
    jitter = np.random.default_rng(4).uniform(0.9, 1, size=a.num.shape)
    a = Tally(a.num * jitter, a.den)
    ours = resample([a, b]).difference(0, 1)
    assert ours.p == pytest.approx(stats.ttest_rel(a.num, b.num).pvalue[0], abs=0.03)


@pytest.mark.parametrize("shape", [EVENT_LITE, PEV_SMALL, PEV])
def test_pairwise_matches_its_definition(shape):
    tallies = simulate(shape, [0.3, 0.47, 0.5, 0.52, 0.6, 0.8], np.random.default_rng(5))
    bootstrap = draw_bootstrap(tallies, 3000, DEFAULT_SEED, force_plain=False)
    pairs = {pair: paired_distribution(bootstrap, *pair) for pair in combinations(range(6), 2)}
    largest = np.max([np.abs(stats.zscore(each.draws)) for each in pairs.values()], axis=0)
    result = resample(tallies, n_resamples=3000).pairwise()
    for pair, each in pairs.items():
        normal_score = stats.norm.isf(stats.t.sf(abs(each.observed) / each.se, each.correction.degrees))
        max_t = (1 + (largest >= normal_score).sum()) / 3001
        sidak = 0 if shape is PEV else 1 - (1 - 2 * stats.norm.sf(normal_score)) ** len(pairs)
        assert result.p[pair] == pytest.approx(max(max_t, sidak), abs=1e-3)
        assert result.se[pair] == pytest.approx(each.se)
        assert result.delta[pair] == pytest.approx(each.observed)
    assert result.detectable == pytest.approx(2.8 * np.median([each.se for each in pairs.values()]))


def test_sign_flips_match_enumeration():
    gaps = np.array([3, -1, 2, 0, 2, -2, 5, 1]) / 7
    sums = np.array([gaps @ signs for signs in product([1, -1], repeat=len(gaps))])
    tails = sign_flip_tails(gaps)
    assert tails.above == (sums >= gaps.sum() - 1e-9).mean()
    assert tails.below == (sums <= gaps.sum() + 1e-9).mean()


def test_many_sign_flips_are_bounded_from_above():
    gaps = np.repeat([1.0, -1.0], [30, 10])
    assert stats.binom.sf(29, 40, 0.5) <= sign_flip_tails(gaps).above < 0.01


@pytest.mark.parametrize(("only_a", "only_b"), [(2, 6), (6, 2), (0, 9), (4, 5), (5, 5), (700, 810)])
def test_mcnemar_is_the_exact_binomial_test(only_a, only_b):
    assert mcnemar(only_a, only_b) == pytest.approx(stats.binomtest(only_a, only_a + only_b).pvalue)


def test_mcnemar_known_values():
    assert mcnemar(2, 6) == pytest.approx(0.2890625)
    assert mcnemar(0, 0) == 1


def test_holm_known_values():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])
    assert holm([0.6, 0.6]) == [1, 1]
    assert holm([]) == []
