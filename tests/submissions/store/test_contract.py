"""What holds of every store. On the Hub each machine has a mirror of its own, and the real client does the talking."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from submissions.errors import PrefboardError
from submissions.queue.moderation import hide, retry
from submissions.queue.requests import AlreadySubmitted, LeaseLost
from submissions.records.judgement import Judgement
from submissions.store.judgements import Judgements, Verdict
from submissions.store.layout import MARKER
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from tests.support.pev_files import MARK, decoded_text
from tests.support.queueing import CPU, GPU, let_lease_lapse, model_runs, run_next
from tests.support.scripted_engine import ScriptedEngine, favouring
from tests.support.sites import ITEMS, KINDS, add, add_gated_suite, files_in, pinned, site_of
from tests.support.small_suites import SMALL_SUITE


@pytest.fixture(params=KINDS)
def site(request, tmp_path):
    with site_of(request.param, tmp_path) as site:
        yield site.with_tiny_suite()


def lite_of(store):
    return Assignment.load(store, Suites(store).get(SMALL_SUITE), "lite", "probe")


def test_files_are_written_replaced_and_removed_for_every_machine(site):
    store = site.queue("a").store
    for name in ("cpu-0", "cpu-1"):
        store.write(store.root / "notes" / "one.json", CPU.model_copy(update={"id": name}))
        other = site.queue("b").store
        assert other.read(other.root / "notes" / "one.json", type(CPU)).id == name
    store.remove(store.root / "notes")
    assert not list(site.queue("b").store.root.glob("notes/*"))


def test_a_request_goes_from_one_machine_through_a_worker_to_the_board(site):
    request = add(site.queue("a"))
    worker = site.queue("b")
    run_next(worker)
    worker.announce(GPU)
    worker.store.send()
    board = site.queue("c")
    ended, (run,) = board.get(request.id), Runs(board.store).all()
    assert (ended.status, ended.done, ended.tasks[0].run) == ("finished", ITEMS, run.id)
    assert Runs(board.store).rows(run).num_rows == ITEMS and [w.id for w in board.live_workers()] == [GPU.id]
    assert files_in(board.store.root) == files_in(worker.store.root) and not list(board.store.root.glob("shards/*/*"))


def test_duplicates_and_quotas_count_what_other_machines_added(site):
    first, second = (site.queue(name, submissions_per_day=1) for name in "ab")
    request = add(first, user="ada")
    with pytest.raises(AlreadySubmitted, match=request.id):
        add(second, trained_on=["event"])
    with pytest.raises(PrefboardError, match="limit of 1"):
        add(second, "wren", user="Ada")
    assert [(r.id, r.trained_on) for r in site.queue("c").all()] == [(request.id, ["event"])]


def test_machines_that_claim_at_once_get_different_requests(site):
    queues = [site.queue(name) for name in "aabc"]  # two share a machine
    ids = [add(queues[0], name).id for name in ("owl", "wren", "lark")]
    with ThreadPoolExecutor(4) as pool:
        claims = list(pool.map(lambda queue: queue.claim(CPU), queues))
    assert sorted(claim.id for claim in claims if claim) == sorted(ids)
    assert [request.attempts for request in site.queue().all()] == [1, 1, 1]


def test_a_declaration_made_during_a_job_survives_it(site):
    worker = site.queue("a")
    request, claimed = add(worker), worker.claim(CPU)
    worker.finish_task(claimed, claimed.tasks[0].key, "run", [])
    with pytest.raises(AlreadySubmitted):
        add(site.queue("b"), trained_on=["event"])
    worker.stop(claimed, "finished", None)
    worker.store.send()
    ended = site.queue("c").get(request.id)
    assert (ended.status, ended.trained_on, ended.tasks[0].run) == ("finished", ["event"], "run")


def test_the_operator_cancels_retries_and_hides_from_elsewhere(site):
    worker, operator = site.queue("a"), site.queue("b")
    request, claimed = add(worker), worker.claim(CPU)
    worker.renew(claimed)
    operator.cancel(request.id)
    worker.store.send()
    with pytest.raises(LeaseLost):
        worker.renew(claimed)
    retry(operator, request.id)
    assert worker.claim(CPU).attempts == 2
    hide(operator, request.id)
    assert [(r.status, r.hidden) for r in site.queue("c").all()] == [("cancelled", True)]


def test_a_lapsed_lease_passes_to_another_machine(site):
    late = site.queue("a")
    request, claimed = add(late), late.claim(CPU)
    assert site.queue("b").claim(GPU) is None
    let_lease_lapse(late, claimed)
    late.store.send()
    assert site.queue("b").claim(GPU).lost_leases == 1
    with pytest.raises(LeaseLost):
        late.stop(claimed, "failed", "Late.")
        late.store.send()
        late.renew(claimed)
    assert site.queue("c").get(request.id).lease.worker == GPU.id


def test_the_first_of_two_copies_of_a_run_stays(site):
    first, second = site.queue("a").store, site.queue("b").store
    kept = Runner(pinned("owl"), ScriptedEngine(), 100).run(lite_of(first))
    returned = Runner(pinned("owl"), ScriptedEngine(lambda request: favouring(0, request)), 100).run(lite_of(second))
    assert [returned] == [kept] == model_runs(Runs(site.queue("c").store))
    assert files_in(second.root) == files_in(first.root)


def test_another_machine_resumes_from_the_shards_that_were_sent(site):
    def stop_half_way(pace):
        if pace.share >= 0.6:
            raise KeyboardInterrupt

    first, engine = site.queue("a").store, ScriptedEngine()
    with pytest.raises(KeyboardInterrupt):
        Runner(pinned("owl"), ScriptedEngine(), 6, watch=stop_half_way).run(lite_of(first))
    first.send()
    Runner(pinned("owl"), engine, 6).run(lite_of(site.queue("b").store))
    assert len(engine.requests) == ITEMS / 2
    assert not [name for name in (site.dataset.files if site.hub else files_in(first.root)) if "shards" in name]


def test_nothing_private_reaches_the_public_store(site):
    if site.hub:
        site.hub.create("acme/board-private", private=True)
    operator = site.queue("a")
    card = add_gated_suite(operator, site.folder)
    add(operator, modes=["generate"], suite="pev", split="test")
    worker = site.queue("b")
    ended = run_next(worker, ScriptedEngine(reply=lambda request, decoding: f"{request.messages}\nANSWER: A"))
    worker.store.send()
    judgement = Judgement(id="j1", run=ended.tasks[0].run, task="t", judge="j", n_verdicts=1)
    verdicts = [Verdict("x", note=str(Suites(operator.store).items(card, "test")[0].data), tags=[], spans=[])]
    Judgements(worker.store).publish(judgement, verdicts)

    board = site.queue("c").store
    (run,) = model_runs(Runs(board))
    assert Runs(board).rows(run).num_rows == run.summary.n_items
    assert Judgements(board).of_run(run.id) == [judgement] and Judgements(board).verdicts(judgement) == verdicts
    assert MARK in decoded_text(board.holding(True).root) and MARK not in decoded_text(board.root)
    ever_sent = {name for commit in site.dataset.history for name in commit.files} if site.hub else set()
    assert {name for name in ever_sent if not name.startswith(".")} <= files_in(board.root).keys()


def test_a_newer_format_is_refused(site):
    if site.hub:
        site.dataset.change({MARKER: b'{"format": 2}'})
    else:
        (site.folder / "store" / MARKER).write_text('{"format": 2}')
    with pytest.raises(PrefboardError, match=r"has format 2.*Upgrade"):
        site.queue()


def test_listing_a_folders_queue_imports_nothing_heavy(tmp_path):
    code = (
        "import atexit, sys; from prefboard.cli import main;"
        "atexit.register(lambda: print({'torch', 'gradio', 'huggingface_hub'} & set(sys.modules))); main()"
    )
    command = [sys.executable, "-c", code, "queue", "--json", "--store", str(tmp_path)]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.split() == ["[]", "set()"]
