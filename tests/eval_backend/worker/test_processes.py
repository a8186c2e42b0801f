"""Real workers and jobs, in processes of their own, on a tiny real model."""

import errno
import time
from contextlib import suppress

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest

from eval_backend.engines.selection import open_engine
from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from eval_backend.running.subjects import Subject
from eval_backend.worker.loop import Worker, run_worker, worker_process
from submissions.errors import PrefboardError
from submissions.queue.submit import submit
from submissions.store.folder import Store
from submissions.store.runs import Runs
from tests.support.queueing import CPU, model_runs, states, with_settings
from tests.support.small_suites import add_small_suite

PATIENCE_SECONDS = 180


@pytest.fixture
def queue(queue, hub, decisive_model, tmp_path):
    """Shards are tiny, so that a run lasts long enough to be caught in the middle."""
    add_small_suite(queue.store, queue.settings, tmp_path / "suite", events=2)
    hub.add_model("acme/owl", decisive_model)
    return with_settings(queue, lease_seconds=3, shard_items=2)


def wait_for(look):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        assert time.monotonic() < deadline, "It never happened"
        time.sleep(0.02)
    return found


def job_of(worker):
    return wait_for(psutil.Process(worker.pid).children)[0]


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def wait_for_shards(queue):
    wait_for(lambda: list(queue.store.root.glob("shards/*/00000004.parquet")))


def test_a_killed_job_fails_and_its_worker_runs_the_next_whole(queue, capfd):
    doomed = submit(queue, "acme/owl", modes=["cot"])
    capfd.readouterr()
    with worker_process(with_settings(queue, shard_items=288).settings) as worker:
        job_of(worker).kill()
        request = submit(queue, "acme/owl")
        wait_for(lambda: queue.get(request.id).status in ("finished", "failed"))
    failed, ended = queue.get(doomed.id), queue.get(request.id)
    assert failed.status == "failed" and "SIGKILL" in failed.reason
    assert (ended.status, ended.reason, ended.done) == ("finished", None, ended.total)
    runs = model_runs(Runs(queue.store))
    assert sorted(run.manifest.mode for run in runs) == ["cot-neutral", "cot-neutral", "probe", "probe"]
    assert all(run.summary.outcomes.keys() <= {"correct", "wrong", "unscored"} for run in runs)
    log = capfd.readouterr()
    assert log.out == "" and "%|" not in log.err and "acme/owl: failed" in log.err


def test_a_killed_worker_takes_its_job_along_and_the_next_resumes(queue, tmp_path):
    request = submit(queue, "acme/owl", modes=["probe"])
    with worker_process(queue.settings) as worker:
        job = job_of(worker)
        wait_for_shards(queue)
        worker.kill()
        wait_for(lambda: has_ended(job))
    # A mark in a saved shard shows in the run only if that shard is used.
    (shard,) = queue.store.root.glob("shards/*/00000000.parquet")
    table = pq.read_table(shard)
    pq.write_table(table.set_column(table.schema.get_field_index("note"), "note", [["saved"] * 2]), shard)

    run_worker(queue.settings, once=True)
    ended = queue.get(request.id)
    assert (ended.status, ended.attempts, ended.lost_leases) == ("finished", 2, 1)
    runs, other = Runs(queue.store), Store(tmp_path / "undisturbed")
    card = add_small_suite(other, queue.settings, tmp_path / "suite", events=2)
    runner = Runner(request.model, open_engine(Subject.on_hub(request.model).source, queue.settings), 2)
    resumed = runs.get(shard.parent.name)
    undisturbed = runner.run(Assignment.load(other, card, resumed.manifest.split, "probe"))
    rows, expected = pq.read_table(runs.rows_path(resumed)), pq.read_table(Runs(other).rows_path(undisturbed))
    assert rows["note"].drop_null().to_pylist() == ["saved"] * 2
    # A resumed run has no kept prefix to start from, so it rounds differently.
    rounded = ["confidence", "probs", "logprobs"]
    assert rows.drop_columns(["note", *rounded]) == expected.drop_columns(["note", *rounded])
    for name in rounded:
        np.testing.assert_allclose(rows[name].to_pylist(), expected[name].to_pylist(), atol=1e-5)


def test_cancelling_ends_a_job_and_sigterm_hands_the_next_back(queue):
    cancelled, handed_back = (submit(queue, "acme/owl", modes=[mode]) for mode in ("cot", "probe"))
    with worker_process(queue.settings) as worker:
        first_job = job_of(worker)
        wait_for_shards(queue)
        queue.cancel(cancelled.id)
        wait_for(lambda: has_ended(first_job) and queue.get(handed_back.id).status == "running")
        second_job = job_of(worker)
        worker.terminate()
        assert worker.wait(PATIENCE_SECONDS) == 0 and has_ended(second_job)
    assert [(r.status, r.lost_leases, r.lease) for r in queue.all()] == [("cancelled", 0, None), ("pending", 0, None)]
    assert "worker was stopped" in queue.get(handed_back.id).reason


def test_a_gpu_worker_takes_up_what_a_cpu_left_out(queue):
    queue = with_settings(queue, cpu_run_minutes=1e-4)
    request = submit(queue, "acme/owl", modes=["probe"])
    Worker(queue, "cpu").work(once=True)
    ended = queue.get(request.id)
    assert list(states(ended).values()) == ["done", "left_out"] and "A GPU worker will take it up" in ended.reason
    # Only its label is a GPU's: the settings keep the model on the CPU.
    Worker(queue, "cuda").work(once=True)
    ended = queue.get(request.id)
    assert (ended.status, ended.reason, ended.done) == ("finished", None, 240)


def test_once_leaves_a_live_workers_request_alone(queue, monkeypatch):
    submit(queue, "acme/owl")
    claimed = queue.claim(CPU)
    monkeypatch.setattr("eval_backend.worker.loop.time.sleep", lambda seconds: queue.renew(claimed))
    Worker(queue, "cpu").work(once=True)
    assert queue.get(claimed.id).lease.worker == CPU.id


def test_once_gives_up_on_a_store_that_cannot_be_written(queue, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    submit(queue, "acme/owl")
    monkeypatch.setattr(queue.store, "write", refuse)
    with pytest.raises(PrefboardError, match="cannot be written: Read-only"):
        Worker(with_settings(queue, lease_seconds=0.01), "cpu").work(once=True)
