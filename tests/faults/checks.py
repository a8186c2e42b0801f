"""What must hold of a store whatever has happened to it."""

from collections import Counter

from submissions.records.request import Request
from submissions.store.runs import Runs
from tests.support.queueing import run_next
from tests.support.sites import ITEMS, Site, add, partial_runs


def check_no_partial_run(store):
    names = [path.relative_to(store.root).as_posix() for path in store.root.glob("runs/*/*")]
    assert not partial_runs(names) and len(Runs(store).all()) == len(list(store.root.glob("runs/*")))
    assert store.damaged() == []


def check_finished_once(queue, request_ids, answers):
    """Each request has one whole run, with the answers of an undisturbed one, and there are no others."""
    runs, requests = Runs(queue.store), queue.all()
    assert sorted(request.id for request in requests) == sorted(request_ids)
    assert Counter(request.status for request in requests) == {"finished": len(requests)}
    assert sorted(request.tasks[0].run for request in requests) == sorted(run.id for run in runs.all())
    for request in requests:
        run = runs.get(request.tasks[0].run)
        assert run.provenance.request == request.id and run.summary.n_items == ITEMS
        assert runs.rows(run)["logprobs"].to_pylist() == answers
    check_no_partial_run(queue.store)


def check_history(site):
    """On the Hub: no commit has part of a run or changes one, and none names a run that it lacks."""
    history = site.dataset.history if site.hub else []
    writes = Counter(name for commit in history for name in commit.changed if name.startswith("runs/"))
    assert set(writes.values()) <= {1}
    for commit in history:
        assert not partial_runs(commit.changed) and len(commit.changed) <= 100
        for name in (name for name in commit.changed if name.startswith("requests/")):
            request = Request.model_validate_json(commit.files[name].content)
            assert all(f"runs/{task.run}/run.json" in commit.files for task in request.tasks if task.run)


def undisturbed_answers(folder):
    queue = Site(folder / "undisturbed").with_tiny_suite().queue()
    add(queue)
    runs = Runs(queue.store)
    return runs.rows(runs.get(run_next(queue).tasks[0].run))["logprobs"].to_pylist()
