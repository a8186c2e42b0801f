"""Small versions of the trials that `python -m tests.faults` runs in full. Each checks what must hold as it goes."""

import pytest

from tests.faults.crowd import crowd, storm
from tests.faults.damage import damage
from tests.faults.interruptions import PHASES, interrupt
from tests.support.sites import KINDS, site_of


@pytest.fixture(params=KINDS)
def site(request, tmp_path):
    with site_of(request.param, tmp_path) as site:
        yield site.with_tiny_suite()


@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_an_interruption_loses_no_request_and_at_most_one_shard(site, fault):
    found = interrupt(site, fault, times=3)
    assert [found[f"struck while {phase}"] for phase in PHASES] == [1, 1, 1]


def test_each_job_is_published_once_and_a_late_worker_overwrites_nothing(site):
    assert crowd(site, workers=3, jobs=5)["jobs published once"] == 5


@pytest.mark.parametrize("site", ["hub"], indirect=True)
def test_jobs_get_through_a_hub_that_keeps_failing(site):
    assert storm(site, workers=2, jobs=3, share=0.4)["faults"] > 0


def test_a_damaged_file_is_named_and_the_board_stays_up(site):
    assert damage(site, ["cut short" if site.hub else "zeroed inside"])["named and skipped"] >= 5
