"""A Space's starts, and the workers that serve its `fresh` split."""

import pytest

from eval_backend.suites.preparing import prepare_store
from submissions.queue.moderation import retry
from submissions.queue.planning import plan_tasks
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from tests.support.queueing import OWL, model_runs, run_next, states
from tests.support.sites import KINDS, site_of

SUITE, SECRET = "mpt-open", "a long secret that only tests know"


@pytest.fixture(params=KINDS)
def site(request, tmp_path, monkeypatch):
    monkeypatch.setattr("eval_backend.benchmarks.mpt.generator.USERS", 2)
    with site_of(request.param, tmp_path) as site:
        if site.hub:
            site.hub.create("acme/board-private", private=True)
        yield site


def start_space(site, machine):
    queue = site.queue(machine, fresh_seed=SECRET)
    prepare_store(queue.store, queue.settings, SUITE)
    return queue


def test_a_restart_changes_nothing_and_only_a_worker_with_the_private_store_runs_fresh(site):
    card = Suites(start_space(site, "space").store).get(SUITE, "fresh")
    commits = site.hub and site.commits
    space = start_space(site, "wiped disk")
    assert Suites(space.store).get(SUITE, "fresh") == card and commits == (site.hub and site.commits)

    request = space.add(OWL, plan_tasks([card], ["full"], OWL), [])
    lacking = site.queue("lacking", private_store=str(site.folder / "another"))
    ended = run_next(lacking)
    lacking.store.send()
    assert ended.status == "failed" and "Set PREFBOARD_PRIVATE_STORE" in ended.reason

    retry(space, request.id)
    worker = site.queue("worker")
    assert states(run_next(worker)) == {("fresh", "full"): "done"}
    worker.store.send()
    runs = Runs(site.queue("reader").store)
    (run,) = model_runs(runs)
    assert runs.has_rows(run)
    assert {file.name for file in (runs.folder / run.id).iterdir()} == {"run.json", "score.parquet"}
