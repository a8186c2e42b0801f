import numpy as np
import pytest

from leaderboard.stats import Tally
from leaderboard.stats.bootstrap import Design
from leaderboard.stats.ranking import Ranker
from tests.support.plain_ranking import plain_ranking
from tests.support.simulated_scores import EVENT_OPEN, PEV_SMALL, nested, simulate

RESAMPLES, SEED = 400, 1
SHAPES = {"few degrees": EVENT_OPEN, "crossed": PEV_SMALL, "plain": nested([150] * 2, 2), "too few": nested([4], 40)}


@pytest.fixture(autouse=True)
def small_groups(monkeypatch):
    for module in "largest_gap", "pair_table":
        monkeypatch.setattr(f"leaderboard.stats.{module}.GROUP_RUNS", 4)
    monkeypatch.setattr("leaderboard.stats.pair_table.SPARE_SLOTS", 2)


def awkward_runs(shape, rng):
    """With a copy, a near copy, constant runs, and one that lacks some clusters."""
    runs = simulate(shape, rng.uniform(0.3, 0.9, 14), rng)
    den, near = runs[0].den, runs[1].num.copy()
    near[0] = den[0] - near[0]
    most = (np.arange(len(den)) % 7 > 0)[:, None]
    odd = [(runs[0].num, den), (near, den), (den / 2, den), (den * 0, den), (runs[2].num * most, den * most)]
    return [*runs, *(Tally(*sums) for sums in odd)]


@pytest.mark.parametrize("shape", SHAPES)
def test_ranks_kept_across_arrivals_and_departures_are_the_plain_ones(shape):
    rng = np.random.default_rng(3)
    runs, ranker = awkward_runs(SHAPES[shape], rng), Ranker(RESAMPLES, SEED)
    history = [runs[:1], runs[:2], runs[:3], runs[:9], runs[:10], runs[1:11], runs[4:6], runs[1:18], runs[3:18], runs]
    history += [[runs[n] for n in rng.permutation(len(runs))[:size]] for size in (17, 12)]
    # Read only once all have been made: a ranking must not change as its table grows.
    for tallies, ranking in [(tallies, ranker.rank(tallies)) for tallies in history]:
        plain, found = plain_ranking(tallies, RESAMPLES, SEED), ranking.pairwise()
        assert ranking._largest == pytest.approx(np.sort(plain.largest), rel=1e-5)
        assert found.p == pytest.approx(plain.p, abs=1e-9)
        assert (found.separated == plain.separated).all()
        assert (found.rank_low == plain.rank_low).all() and (found.rank_high == plain.rank_high).all()
        assert found.detectable == pytest.approx(plain.detectable)


def test_few_close_runs_are_separated_exactly_where_p_says():
    rng, n_separated = np.random.default_rng(0), 0
    for _ in range(60):
        tallies = simulate(nested([12], 4), [0.5, 0.7], rng)
        found, plain = Ranker(RESAMPLES, SEED).rank(tallies).pairwise(), plain_ranking(tallies, RESAMPLES, SEED)
        assert found.p == pytest.approx(plain.p) and (found.separated == plain.separated).all()
        n_separated += found.separated.any()
    assert 10 < n_separated < 50


def test_a_run_is_resampled_once(monkeypatch):
    runs, drawn, draw = simulate(EVENT_OPEN, [0.6] * 9, np.random.default_rng(0)), [], Design.draw
    monkeypatch.setattr(Design, "draw", lambda design, tallies: drawn.extend(tallies) or draw(design, tallies))
    ranker = Ranker(RESAMPLES, SEED)
    for tallies in runs[:7], runs[:8], runs[:3], runs[1:]:
        ranker.rank(tallies)
    assert drawn == runs
