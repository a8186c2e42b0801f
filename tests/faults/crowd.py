"""Many workers on one queue, each on a machine of its own, one of which freezes and returns late."""

import os
import random
import signal
from collections import Counter
from contextlib import ExitStack

from submissions.queue.requests import AlreadySubmitted
from submissions.store.folder import StoreAway
from tests.faults.checks import check_finished_once, check_history, undisturbed_answers
from tests.faults.processes import REFUSED, Forked, ForkingWorker, shared_numbers, wait_until
from tests.support.dataset_hub import Fault
from tests.support.scripted_engine import ScriptedEngine, favouring
from tests.support.sites import add, files_in

FAULTS = [Fault(429), Fault(500), Fault(503), Fault("hang up"), Fault("garbage"), Fault("silence")]
COMMIT_FAULTS = [*FAULTS, Fault(409), Fault(412), *(Fault(how, landed=True) for how in (504, "hang up", "silence"))]
_FROZEN, _THAWED, _OVER = range(3)


def crowd(site, workers, jobs):
    """At the usual settings, but for the late worker's short lease."""
    submitter = site.queue("submitter")
    request_ids = [add(submitter, f"owl-{number}").id for number in range(jobs)]
    late, carried_out = shared_numbers(3), shared_numbers(jobs)

    def freeze(queue, request):
        with queue.store.lock("queue"):  # so that the worker is not frozen with the lock in its hands
            os.kill(os.getppid(), signal.SIGSTOP)
            late[_FROZEN] = 1
        wait_until(lambda: late[_THAWED])
        return ScriptedEngine(lambda request: favouring(0, request))

    def work_late():
        queue = site.queue("late", lease_seconds=1)
        ForkingWorker(queue, freeze, after_job=lambda: late.__setitem__(_OVER, 1)).work(once=True)

    def count(queue, request):
        carried_out[request_ids.index(request.id)] += 1
        return ScriptedEngine()

    with Forked(work_late) as latecomer:
        wait_until(lambda: late[_FROZEN] and site.queue("submitter").get(request_ids[0]).status == "pending")
        commits, calls = (site.commits, Counter(site.hub.calls)) if site.hub else (0, None)
        assert _empty_the_queue(site, workers, count) == [0] * workers
        cost = {"commits": site.commits - commits, "calls": dict(site.hub.calls - calls)} if site.hub else {}
        before = _results(site)
        late[_THAWED] = 1
        wait_until(lambda: late[_OVER])
        os.kill(latecomer.pid, signal.SIGCONT)
        assert latecomer.wait() == 0
    assert _results(site) == before, "The late worker changed something"
    assert list(carried_out) == [1] * jobs
    check_finished_once(site.queue("viewer"), request_ids, undisturbed_answers(site.folder))
    check_history(site)
    return {"jobs published once": jobs, **cost}


def storm(site, workers, jobs, share, seed=0):
    """The Hub fails this share of the commits, and a fifth as many of all other calls."""
    draw, met = random.Random(seed), Counter()
    impatient = {"hub_timeout_seconds": 1, "hub_poll_seconds": 2, "lease_seconds": 20, "max_attempts": 100}

    def trouble(call):
        if draw.random() < (share if call == "commit" else share / 5):
            fault = draw.choice(COMMIT_FAULTS if call == "commit" else FAULTS)
            met[f"{fault.how}{' after landing' * fault.landed}"] += 1
            return fault

    def submit(name):
        while True:
            try:
                return add(submitter, name).id
            except AlreadySubmitted as repeat:
                return repeat.request.id
            except StoreAway:
                refusals.append(name)

    submitter, refusals = site.queue("submitter", **impatient), []
    site.hub.trouble = trouble
    request_ids = [submit(f"owl-{number}") for number in range(jobs)]
    starts = 0
    while any(b'"status": "finished"' not in text for name, text in site.dataset.files.items() if "requests/" in name):
        assert set(_empty_the_queue(site, workers, lambda *_: ScriptedEngine(), **impatient)) <= {0, REFUSED}
        starts += 1
    site.hub.trouble = lambda call: None
    check_finished_once(site.queue("viewer"), request_ids, undisturbed_answers(site.folder))
    check_history(site)
    return {"faults": met.total(), **dict(sorted(met.items())), "submissions refused": len(refusals), "starts": starts}


def _empty_the_queue(site, workers, engine_for, **settings):
    def work(machine):
        return lambda: ForkingWorker(site.queue(machine, **settings), engine_for).work(once=True)

    with ExitStack() as running:
        processes = [running.enter_context(Forked(work(f"worker-{number}"))) for number in range(workers)]
        return [process.wait() for process in processes]


def _results(site):
    files = site.dataset.files if site.hub else files_in(site.folder / "store")
    return {name: content for name, content in files.items() if name.startswith(("runs/", "requests/", "shards/"))}
