"""A Hub that answers 429, 5xx, a conflict or nothing, also after a commit has landed."""

import json
import threading
import time

import pytest

from eval_backend.worker.job import Job
from eval_backend.worker.loop import Worker
from submissions.queue.requests import LeaseLost
from submissions.records.base import now
from submissions.records.request import Request
from submissions.store.folder import StoreAway
from submissions.store.hub import retrying
from submissions.store.runs import Runs
from tests.support.dataset_hub import Fault
from tests.support.queueing import CPU, GPU, let_lease_lapse, run_next
from tests.support.scripted_engine import ScriptedEngine, favouring
from tests.support.sites import add, files_in, partial_runs

BRIEF = {"hub_timeout_seconds": 0.5}
DOWN = Fault(503)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The store's pauses are recorded, and pass at once."""
    taken = []

    class Clock:
        sleep = taken.append

        def monotonic():
            return time.monotonic() + sum(taken)

    monkeypatch.setattr(retrying, "time", Clock)
    monkeypatch.setattr("submissions.store.hub.repo.time", Clock)
    return taken


def stored(site):
    return [Request(**json.loads(text)) for name, text in site.dataset.files.items() if name.startswith("requests/")]


@pytest.mark.parametrize(
    "fault",
    [
        *(Fault(how) for how in (409, 412, 429, 500, "hang up")),
        *(Fault(how, landed=True) for how in (502, "hang up", "garbage", "silence")),
    ],
    ids=str,
)
def test_a_submission_and_its_claim_each_land_once(site, fault):
    queue = site.queue(**BRIEF if fault.how == "silence" else {})
    site.hub.on_next("commit", fault, None, fault) if not fault.landed else site.hub.on_next("commit", fault, fault)
    request, claimed = add(queue), queue.claim(CPU)
    assert stored(site) == queue.all() == [claimed] and (claimed.id, claimed.attempts) == (request.id, 1)
    assert site.commits == 4


@pytest.mark.parametrize("call", ["info", "tree", "resolve", "preupload"])
@pytest.mark.parametrize("how", [429, 503, "garbage"])
def test_every_other_call_is_tried_again(site, call, how):
    queue = site.queue("a")
    other = add(site.queue("b"), "wren")
    site.hub.on_next(call, Fault(how))
    assert [add(queue), other][::-1] == queue.all() and len(stored(site)) == 2


def test_a_commit_that_landed_unanswered_is_found_behind_later_ones(site):
    queue, worker, met = site.queue("a"), site.queue("b"), []

    def trouble(call):
        if call in ("commit", "commits") and call not in met:
            met.append(call)
            return Fault(504, landed=True) if call == "commit" else worker.claim(CPU) and None

    site.hub.trouble = trouble
    request = add(queue)
    assert [(r.id, r.status) for r in stored(site)] == [(request.id, "running")]


def test_a_claim_that_loses_the_race_takes_the_next_request(site):
    slow, quick = site.queue("a"), site.queue("b")
    first, second = add(slow), add(slow, "wren")
    site.hub.on_next("commit", lambda: quick.claim(GPU) and None)
    assert slow.claim(CPU).id == second.id and slow.get(first.id).lease.worker == GPU.id


def test_the_same_change_made_elsewhere_does_not_hide_what_else_changed(site):
    """The client would skip such a commit, and name the head as if it were ours."""
    store = site.queue().store
    same = {"notes/one.json": CPU.model_dump_json(indent=1).encode(), "notes/two.json": b"{}"}
    site.hub.on_next("preupload", lambda: site.dataset.change(same))
    store.write(store.root / "notes" / "one.json", CPU)
    assert files_in(site.queue().store.root / "notes").keys() == {"one.json", "two.json"}


def test_a_rate_limit_is_waited_out_or_reported_and_never_tested(site, pauses):
    queue = site.queue()
    site.hub.on_next("commit", Fault(429, wait=5), None, Fault(429, wait=200))
    add(queue)
    assert pauses == [5]
    for _ in range(2):
        with pytest.raises(StoreAway, match=r"rate limit holds .* back for 3 min. Nothing changed"):
            add(queue, "wren")
    assert site.hub.calls["commit"] == 3 and len(queue.all()) == 1 and queue.store.stale_since() is None


def test_a_first_copy_waits_for_the_next_window_and_keeps_what_came(site, pauses):
    site.hub.on_next("resolve", None, None, Fault(429, wait=250))
    files = files_in(site.queue().store.root)
    assert sum(pauses) >= 249 and site.hub.calls["resolve"] == len(files) + 1


def test_with_the_hub_down_a_mirror_is_read_and_a_submission_is_refused(site, caplog):
    request, before = add(site.queue()), now()
    site.hub.trouble = lambda call: DOWN
    queue = site.queue()
    assert (
        queue.all() == [request] and request.submitted_at.replace(second=0, microsecond=0) <= queue.store.stale_since()
    )
    assert queue.store.stale_since() <= before and "Using the copy from" in caplog.text
    with pytest.raises(StoreAway, match=r"cannot be reached \(HTTP 503\). Nothing changed. Try again"):
        add(queue, "wren")
    with pytest.raises(StoreAway, match="cannot be reached"):
        site.queue("without-a-mirror")
    site.hub.trouble = lambda call: None
    assert [request, add(queue, "wren")] == queue.all() and queue.store.stale_since() is None


def test_a_submission_that_may_have_landed_says_so(site):
    queue = site.queue()
    site.hub.trouble = lambda call: {"commit": Fault(502, landed=True), "commits": DOWN}.get(call)
    with pytest.raises(StoreAway, match="may have been made"):
        add(queue)
    assert queue.all() == [] and len(site.queue().all()) == 1


def test_what_could_not_be_sent_goes_with_the_next_command(site):
    store = site.queue().store
    site.hub.trouble = lambda call: DOWN
    for _ in range(2):
        with pytest.raises(StoreAway, match="kept here"), store.new_folder(store.root / "imports" / "x") as draft:
            (draft / "source.json").write_text("{}")
    site.hub.trouble = lambda call: None
    site.queue()
    assert site.dataset.files["imports/x/source.json"] == b"{}"


def test_a_board_follows_the_hub_in_the_background_through_an_outage(site):
    board, looked = site.queue("board", hub_poll_seconds=0.05), threading.Semaphore(0)

    def after_looks(fault):
        site.hub.trouble = lambda call: (looked.release() if call == "info" else None) or fault
        assert all(looked.acquire(timeout=60) for _ in range(3))

    request = add(site.queue("a"))
    stop = board.store.keep_fresh()
    try:
        after_looks(DOWN)
        assert board.store.stale_since() and board.all() == []
        after_looks(None)
        assert board.store.stale_since() is None and board.all() == [request]
    finally:
        stop()
        with board.store.link.mirror.talking():
            pass


def test_a_download_that_breaks_off_shows_no_part_of_a_run(site):
    board, worker = site.queue("board", hub_poll_seconds=1e-6), site.queue("worker")
    add(worker), run_next(worker), worker.store.send()
    site.hub.on_next("resolve", None, None, None, Fault("hang up"))
    board.store.keep_up()
    assert not (board.store.root / "runs").exists() and board.all() == []
    assert len(Runs(site.queue("board").store).all()) == 1 and not partial_runs(files_in(board.store.root))


def test_a_checkpoint_that_landed_unanswered_does_not_cost_the_lease(site):
    worker = site.queue()
    request, claimed = add(worker), worker.claim(CPU)
    worker.renew(claimed)
    site.hub.trouble = lambda call: {"commit": Fault(502, landed=True), "commits": DOWN}.get(call)
    with pytest.raises(StoreAway):
        worker.store.send()
    worker.stop(claimed, "finished", None)
    site.hub.trouble = lambda call: None
    worker.store.send()
    assert [(r.id, r.status) for r in stored(site)] == [(request.id, "finished")]


@pytest.mark.parametrize("meanwhile", ["claimed", "finished", "cancelled"])
def test_a_worker_that_returns_late_sends_nothing(site, meanwhile):
    late, other = site.queue("a"), site.queue("b")
    request, claimed = add(late), late.claim(CPU)
    let_lease_lapse(late, claimed)
    late.store.send()
    Job(late, claimed, "cpu").carry_out(lambda *_: ScriptedEngine(lambda request: favouring(0, request)))
    assert len(Runs(late.store).all()) == 1

    def overtake():
        {"claimed": lambda: other.claim(GPU), "finished": lambda: run_next(other)}.get(
            meanwhile, lambda: other.cancel(request.id)
        )()
        other.store.send()
        theirs.update(site.dataset.files)

    theirs = {}
    site.hub.on_next("commit", overtake)
    late.store.send()
    results = [
        {n: c for n, c in files.items() if n.startswith(("runs", "req"))} for files in (theirs, site.dataset.files)
    ]
    assert (
        results[0]
        == results[1]
        == {n: c for n, c in files_in(late.store.root).items() if n.startswith(("runs", "req"))}
    )
    with pytest.raises(LeaseLost):
        late.renew(claimed)


def test_a_worker_finds_its_unanswered_claim_and_outwaits_an_outage_to_hand_in(site, monkeypatch):
    queue, outage = site.queue(), []
    request = add(queue)

    def carry_out(claimed):
        Job(queue, claimed, "cpu").carry_out(lambda *_: ScriptedEngine())
        outage.extend([DOWN] * 80)  # more than the five tries that a folder gets

    def lose_the_answer():
        outage.extend([DOWN] * 10)
        return Fault(502, landed=True)

    worker = Worker(queue, "cpu")
    monkeypatch.setattr(worker, "_supervise", carry_out)
    monkeypatch.setattr(worker, "_beat_seconds", 0)
    site.hub.on_next("commit", lose_the_answer)
    first_commit = site.hub.trouble
    site.hub.trouble = lambda call: outage.pop() if outage else first_commit(call)
    worker.work(once=True)
    assert [(r.id, r.status, r.attempts) for r in stored(site)] == [(request.id, "finished", 1)] and not outage


def test_a_file_damaged_in_the_mirror_is_fetched_again(site):
    queue = site.queue(hub_poll_seconds=1e-6)
    request = add(queue)
    (queue.store.root / "requests" / f"{request.id}.json").write_text("{")
    assert queue.all() == [] and queue.store.damaged() == [f"requests/{request.id}.json"]
    queue.store.keep_up()
    assert queue.all() == [request] and queue.store.damaged() == []
