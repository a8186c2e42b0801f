import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest

from submissions.errors import PrefboardError
from submissions.queue.requests import AlreadySubmitted, LeaseLost, Queue
from submissions.records.base import now
from submissions.records.request import Task
from submissions.store.folder import Store
from tests.support.queueing import CPU, GPU, OWL, let_lease_lapse, states, with_settings


def task(split, mode="probe", **fields):
    return Task(suite="s", suite_hash="0" * 64, split=split, mode=mode, total=100, **fields)


def add(queue, **model):
    return queue.add(OWL.model_copy(update=model), [task("lite", never_left_out=True), task("test")], [])


def leave_test_out(queue, status):
    claimed = queue.claim(CPU)
    with queue.holding(claimed) as request:
        request.tasks[0].state, request.tasks[0].progress = "done", 1.0
        request.tasks[1].state, request.tasks[1].projected_seconds = "left_out", 5000
    queue.stop(claimed, status, None)


def test_requests_are_claimed_oldest_first_and_once(queue):
    ids = [add(queue, id=f"acme/owl-{number}").id for number in range(3)]
    assert [queue.claim(CPU).id for _ in ids] == ids and queue.claim(CPU) is None


def test_concurrent_submitters_and_claimers_neither_lose_nor_repeat_a_request(queue, settings):
    def submit_and_claim(_):
        own, claimed = Queue(Store(settings.store), settings), []
        for number in range(10):
            with suppress(AlreadySubmitted):
                add(own, id=f"acme/owl-{number}")
            if request := own.claim(CPU):
                claimed.append(request.model.id)
        return claimed

    with ThreadPoolExecutor(6) as pool:
        claimed = [model for models in pool.map(submit_and_claim, range(6)) for model in models]
    assert sorted(claimed) == [f"acme/owl-{number}" for number in range(10)]
    assert [request.attempts for request in queue.all()] == [1] * 10


def test_a_lapsed_lease_is_retried_a_bounded_number_of_times(queue):
    request = add(queue)
    for attempt, status in enumerate(["pending", "pending", "failed"], start=1):
        claimed = queue.claim(CPU)
        let_lease_lapse(queue, claimed)
        assert [(r.status, r.attempts) for r in queue.all()] == [(status, attempt)]
    assert "stopped responding 3 times" in queue.get(request.id).reason and queue.claim(CPU) is None
    with pytest.raises(LeaseLost):
        queue.renew(claimed)
    assert add(queue).id != request.id and len(queue.all()) == 2


def test_a_late_worker_keeps_its_request_only_if_nobody_took_it(queue):
    add(queue)
    late = queue.claim(CPU)
    let_lease_lapse(queue, late)
    queue.renew(late)
    assert queue.claim(GPU) is None
    let_lease_lapse(queue, late)
    queue.stop(queue.claim(GPU), "finished", None)
    with pytest.raises(LeaseLost):
        queue.stop(late, "failed", "Too late.")
    assert queue.get(late.id).status == "finished"


def test_a_cancelled_request_stays_listed_with_nothing_waiting(queue):
    request = add(queue)
    claimed = queue.claim(CPU)
    assert set(states(queue.cancel(f" {request.id.upper()} ")).values()) == {"not_run"}
    with pytest.raises(LeaseLost):
        queue.renew(claimed)
    with pytest.raises(PrefboardError, match="already cancelled"):
        queue.cancel(request.id)
    with pytest.raises(PrefboardError, match="no entry"):
        queue.cancel("../prefboard")
    assert [add(queue).status, queue.all()[0].status] == ["pending", "cancelled"]


def test_a_run_left_out_waits_for_a_gpu_or_a_higher_limit(queue):
    request = add(queue)
    leave_test_out(queue, "finished")
    assert queue.get(request.id).done == queue.get(request.id).total == 100
    assert queue.claim(CPU.model_copy(update={"max_run_seconds": 1800})) is None
    assert len(queue.claimable(CPU.model_copy(update={"max_run_seconds": 6000}))) == 1
    newer = add(queue, id="acme/lark")
    assert queue.claim(GPU).id == newer.id
    assert list(states(queue.claim(GPU)).values()) == ["done", "waiting"]


def test_a_failed_request_promises_no_gpu(queue):
    request = add(queue)
    leave_test_out(queue, "failed")
    assert list(states(queue.get(request.id)).values()) == ["done", "not_run"] and queue.claim(GPU) is None


def test_a_request_that_no_live_worker_fits_says_so_and_blocks_nobody(queue):
    large, small = add(queue, parameters=7_000_000_000), add(queue, id="acme/wren")
    queue.store.write(
        queue.store.root / "workers" / "cuda-1.json", GPU.model_copy(update={"seen_at": now() - timedelta(hours=1)})
    )
    queue.announce(CPU)
    assert "No running worker can take its 7B" in queue.get(large.id).reason and not queue.get(small.id).reason
    assert queue.claim(CPU).id == small.id
    queue.announce(GPU)
    assert queue.get(large.id).reason is None


def test_a_request_rests_after_an_outage(queue):
    request = add(queue)
    with_settings(queue, hub_retry_seconds=600).retry_later(queue.claim(CPU), "Away.")
    assert queue.get(request.id).reason == "Away. That was try 1 of 3, and the next follows after 10 min."
    assert queue.claim(CPU) is None and len(queue.claimable(CPU)) == 1


@pytest.mark.parametrize(("sure_elsewhere", "added"), [(True, False), (False, True)])
def test_a_stand_in_is_added_unless_another_request_is_sure_to_run_it(queue, sure_elsewhere, added):
    add(queue)
    queue.add(OWL, [task("lite", "generate", never_left_out=sure_elsewhere)], [])
    claimed = queue.claim(CPU)
    for _ in range(2):
        queue.finish_task(claimed, claimed.tasks[0].key, "run", [task("lite", "generate", never_left_out=True)])
    assert [t.mode for t in queue.get(claimed.id).tasks] == ["probe", *["generate"] * added, "probe"]


def test_damaged_and_stray_files_do_not_stop_the_queue(queue, caplog):
    damaged, sound = add(queue), add(queue, id="acme/lark")
    claimed, folder = queue.claim(CPU), queue.store.root / "requests"
    (folder / f"{damaged.id}.json").write_text('{"id": ')
    path = folder / f"{sound.id}.json"
    shutil.copy(path, folder / f"{sound.id} copy.json")
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    (folder / "folder.json").mkdir()
    assert queue.all() == [sound] and damaged.id in caplog.text
    with pytest.raises(LeaseLost):
        queue.renew(claimed)
    assert queue.claim(CPU).id == sound.id and queue.claim(CPU) is None


def test_old_workers_are_forgotten_but_not_the_last_of_a_kind(queue):
    for name, days in (("cpu-1", 0), ("cpu-2", 0), ("cpu-3", 2), ("cuda-1", 3), ("cuda-2", 4)):
        worker = CPU.model_copy(update={"id": name, "device": name[:-2], "seen_at": now() - timedelta(days=days)})
        queue.store.write(queue.store.root / "workers" / f"{name}.json", worker)
    queue.forget_old_workers()
    assert [worker.id for worker in queue.workers()] == ["cpu-2", "cpu-1", "cuda-1"]
