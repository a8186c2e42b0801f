import pytest

from eval_backend.running.runner import Pace
from eval_backend.worker.time_limit import TimeLimit, TooSlow

LIMIT = 1800


def stopped_at(projection):
    """The second at which a run is given up, or None. `projection` gives its whole length as it looks at a second."""
    limit, second = TimeLimit(LIMIT), 0
    while (whole := projection(second := second + 1)) is None or whole > second:
        try:
            limit.check(Pace(0.0, second, whole and whole - second))
        except TooSlow:
            return second
    return None


@pytest.mark.parametrize(
    "projection",
    [
        pytest.param(lambda second: 1750, id="just within"),
        pytest.param(lambda second: 1500 + 30000 / (10 + second), id="rough at first"),
        pytest.param(lambda second: 10**6 if second < 6 or 100 < second < 105 else 900, id="brief spikes"),
        pytest.param(lambda second: None if second < 30 else 10**6 if second < 33 else 900, id="slow to start"),
        pytest.param(lambda second: 1700 if second < 1600 else 2300, id="nearly done"),
    ],
)
def test_a_run_near_the_limit_is_kept(projection):
    assert stopped_at(projection) is None


def test_the_further_over_the_limit_the_sooner_a_run_is_left_out():
    assert [stopped_at(lambda _, times=times: times * LIMIT) for times in (10, 2, 1.25)] == [8, 24, 72]


def test_a_run_that_later_proves_far_over_is_stopped():
    assert stopped_at(lambda second: 1000 if second <= 300 else 6000) == 308
