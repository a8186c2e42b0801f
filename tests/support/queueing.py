"""Requests, workers and in-process jobs, for tests of the queue and what reads it."""

from datetime import timedelta

from eval_backend.worker.job import Job
from submissions.queue.requests import Queue
from submissions.records.base import now
from submissions.records.request import PinnedModel, WorkerInfo
from tests.support.scripted_engine import ScriptedEngine

OWL = PinnedModel(id="acme/owl", revision="a" * 40, parameters=1000)
CPU = WorkerInfo(id="cpu-1", device="cpu", max_parameters=2e9)
GPU = WorkerInfo(id="cuda-1", device="cuda", max_parameters=80e9)


def with_settings(queue, **changes):
    return Queue(queue.store, queue.settings.model_copy(update=changes))


def run_next(queue, engine=None, worker=CPU, load=None):
    """Claims a request and carries it out in this process. Returns it as it ended."""
    claimed = queue.claim(worker)
    Job(queue, claimed, worker.device).carry_out(load or (lambda source, settings: engine or ScriptedEngine()))
    return queue.get(claimed.id)


def let_lease_lapse(queue, claimed):
    with queue.holding(claimed) as request:
        request.lease.expires_at = now() - timedelta(seconds=1)


def states(request):
    return {(task.split, task.mode): task.state for task in request.tasks}


def model_runs(runs):
    return [run for run in runs.all() if run.manifest.kind == "model"]
