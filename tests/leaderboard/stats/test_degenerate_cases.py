import numpy as np
import pytest

from leaderboard.stats import Tally, estimates, holm, mcnemar, resample
from tests.support.simulated_scores import EVENT_LITE, EVENT_OPEN, PEV, nested, simulate

pytestmark = pytest.mark.filterwarnings("error")


def constant(shape, score):
    return Tally(shape.items * score, shape.items)


def column(num, den=1):
    return Tally(np.array(num)[:, None], np.full((len(num), 1), den))


@pytest.mark.parametrize("score", [0.5, 1 / 3])
@pytest.mark.parametrize("shape", [EVENT_OPEN, PEV])
def test_a_score_without_variance_has_no_interval(shape, score):
    resamples = resample([constant(shape, score)])
    result = resamples.estimate(0)
    assert result.value == pytest.approx(score)
    assert (result.low, result.high, result.se) == (None, None, None)
    assert "does not vary" in result.warning
    assert resamples.margin_over(0, score).p == 1
    assert resamples.margin_over(0, 0.1).p < 0.001


def test_all_right_and_all_wrong_count_each_cluster_once():
    right, wrong = estimates([constant(EVENT_OPEN, 1), constant(EVENT_OPEN, 0)])
    assert (right.low, right.high) == pytest.approx((0.025 ** (1 / 96), 1))
    assert (wrong.low, wrong.high) == pytest.approx((0, 1 - 0.025 ** (1 / 96)))
    assert "right" in right.warning
    assert "wrong" in wrong.warning


def test_one_error_gets_a_binomial_interval_and_a_warning():
    (result,) = estimates([column([0] + [1] * 299)])
    assert result.low == pytest.approx(0.9816, abs=0.001)
    assert "Korn-Graubard" in result.method
    assert "near 0% or 100%" in result.warning


def test_one_extreme_family_warns_though_the_score_is_middling():
    middling, extreme = simulate(EVENT_LITE, [0.5, 0.98], np.random.default_rng(0))
    mixed = Tally(np.column_stack([middling.num[:, 0], extreme.num[:, 1]]), middling.den)
    resamples = resample([mixed, middling])
    assert "in one family" in resamples.estimate(0).warning
    assert "in one family" in resamples.difference(0, 1).warning
    assert resamples.estimate(1).warning is None


@pytest.mark.parametrize("family_sizes", [[1], [5], [59, 1], [59, 2], [2, 2]])
def test_too_few_clusters_give_no_interval(family_sizes):
    resamples = resample(simulate(nested(family_sizes, 8), [0.5, 0.4], np.random.default_rng(0)))
    for result in resamples.estimate(0), resamples.difference(0, 1), resamples.pairwise():
        assert "too few" in result.warning
    assert resamples.estimate(0).low is None
    assert resamples.difference(0, 1).low is None


def test_one_dominant_cluster_counts_as_too_few():
    den = np.array([[1000]] + [[2]] * 30)
    (result,) = estimates([Tally(np.random.default_rng(0).binomial(den, 0.5), den)])
    assert "too few" in result.warning


def test_plain_gives_an_interval_on_few_clusters_with_a_warning():
    result = resample([column([1, 1, 0, 1]), column([0, 1, 0, 0])], plain=True).difference(0, 1)
    assert (result.low, result.high) == (0, 1)
    assert "too few" in result.warning


def test_identical_runs_are_not_told_apart():
    (run,) = simulate(EVENT_LITE, [0.5], np.random.default_rng(0))
    thirds = Tally(run.num / 3, run.den)
    resamples = resample([thirds] * 3)
    result, ranks = resamples.difference(0, 1), resamples.pairwise()
    assert (result.delta, result.low, result.p, result.p_one_sided, result.detectable) == (0, None, 1, 1, None)
    assert (ranks.rank_low.tolist(), ranks.rank_high.tolist(), ranks.detectable) == ([1] * 3, [3] * 3, None)
    assert resamples.margin_over_best(0, [1, 2]).low is None


@pytest.mark.parametrize(("n_clusters", "significant"), [(1, False), (5, False), (12, True)])
def test_a_constant_gap_falls_back_on_the_sign_test(n_clusters, significant):
    base = np.arange(n_clusters) % 3
    resamples = resample([column(base + 1, 3), column(base, 3)])
    result = resamples.difference(0, 1)
    assert (result.low, result.p_one_sided) == (None, 0.5**n_clusters)
    assert resamples.difference(1, 0).p_one_sided == 1
    assert resamples.pairwise().separated[0, 1] == significant


def test_four_clusters_in_favour_are_not_significant():
    resamples = resample([column([1] * 44 + [0] * 36), column([1] * 40 + [0] * 40)])
    result = resamples.difference(0, 1)
    assert (result.p, result.low) == (0.125, 0)
    assert "differ in 4 of 80" in result.warning
    assert not resamples.pairwise().separated.any()


def test_rounding_does_not_move_p():
    a, b = np.random.default_rng(0).integers(2, size=(2, 120))
    whole = resample([column(a), column(b)]).difference(0, 1)
    tenths = resample([column(a / 10), column(b / 10)]).difference(0, 1)
    assert tenths.p_one_sided == whole.p_one_sided


def test_a_huge_gap_survives_holm_among_200():
    result = resample(simulate(EVENT_LITE, [0.9, 0.2], np.random.default_rng(0))).difference(0, 1)
    assert holm([result.p] * 200)[0] < 0.05


def test_one_run_ranks_first():
    result = resample([constant(EVENT_OPEN, 0.5)]).pairwise()
    assert (result.rank_low.tolist(), result.rank_high.tolist()) == ([1], [1])
    assert (result.detectable, result.warning) == (None, None)


def test_constant_and_duplicate_runs_rank_beside_others():
    strong, middling = simulate(EVENT_OPEN, [0.85, 0.5], np.random.default_rng(0))
    result = resample([strong, middling, middling, constant(EVENT_OPEN, 0.5), constant(EVENT_OPEN, 0)]).pairwise()
    assert result.rank_low.tolist() == [1, 2, 2, 2, 5]
    assert result.rank_high.tolist() == [1, 4, 4, 4, 5]


def test_a_repeated_rival_barely_changes_the_margin():
    run, rival = simulate(EVENT_OPEN, [0.6, 0.5], np.random.default_rng(0))
    resamples = resample([run, rival, rival])
    pair, one, two = (
        resamples.difference(0, 1),
        resamples.margin_over_best(0, [1]),
        resamples.margin_over_best(0, [1, 2]),
    )
    assert (one.low, one.high) == (pair.low, pair.high)
    assert (two.low, two.high) == pytest.approx((pair.low, pair.high), abs=0.003)


def test_an_empty_heatmap_cell_has_no_score():
    (result,) = estimates([column([0, 0], 0)])
    assert np.isnan(result.value)
    assert (result.low, result.n_clusters) == (None, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Tally(np.ones(3), np.ones(3)), "shape"),
        (lambda: column([np.nan]), "finite"),
        (lambda: column([1], 0), "must be 0"),
        (lambda: column([0], -1), "negative"),
        (lambda: resample([]), "at least one"),
        (lambda: resample([column([1]), column([1, 0])]), "same clusters"),
        (lambda: resample([column([0], 0)]), "scored item"),
        (lambda: resample([column([1])], n_resamples=10), "n_resamples"),
        (lambda: resample([column([1])], seed=-1), "seed"),
        (lambda: resample([column([1])]).margin_over_best(0, []), "rivals"),
        (lambda: holm([0.1, np.nan]), "from 0 to 1"),
        (lambda: mcnemar(-1, 3), "negative"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises(ValueError, match=message):
        call()
