import pytest

from eval_backend.running.runner import Runner
from leaderboard.queries.board import Board
from leaderboard.web.rendering import render_page
from submissions.errors import PrefboardError
from submissions.queue.moderation import hide, retry
from submissions.queue.requests import AlreadySubmitted, LeaseLost
from tests.support.boards import assignment_of, run_partial
from tests.support.queueing import CPU, run_next
from tests.support.scripted_engine import ScriptedEngine
from tests.support.sites import ITEMS, KINDS, Site, add, pinned, site_of
from tests.support.small_suites import SMALL_SUITE


@pytest.fixture
def queue(tmp_path):
    return Site(tmp_path).with_tiny_suite().queue()


def run_directly(queue, name="owl"):
    return Runner(pinned(name), ScriptedEngine(), ITEMS).run(assignment_of(queue.store, split="lite"))


def shown(queue):
    return {run.id for run in Board(queue.store, queue.settings).shown_runs()}


def test_a_retry_queues_only_what_did_not_finish(queue):
    entry = add(queue, modes=["probe", "cot"])
    with pytest.raises(PrefboardError, match="Only a failed or cancelled"):
        retry(queue, entry.id)
    claimed = queue.claim(CPU)
    queue.finish_task(claimed, entry.tasks[0].key, "run1", [])
    queue.stop(claimed, "failed", "Out of memory.")
    assert [task.state for task in retry(queue, entry.id).tasks] == ["done", "waiting"]
    assert queue.claim(CPU).id == entry.id


def test_a_retry_leaves_out_what_was_submitted_again_since(queue):
    first = queue.cancel(add(queue, modes=["probe", "cot"]).id)
    second = add(queue, modes=["probe", "cot"])
    with pytest.raises(AlreadySubmitted, match=second.id):
        retry(queue, first.id)
    assert queue.get(first.id) == first

    queue.cancel(second.id)
    third = add(queue, modes=["cot"])
    retried = retry(queue, first.id)
    assert [task.mode for task in retried.tasks] == ["probe"] and third.id in retried.notes[0]


def test_hiding_stops_an_entry_drops_its_marks_and_can_be_undone(queue):
    entry = add(queue, user="owl-lab", trained_on=["pev"])
    claimed = queue.claim(CPU)
    hide(queue, entry.id)
    with pytest.raises(LeaseLost):
        queue.renew(claimed)
    assert queue.trained_on(entry.model) == []
    with pytest.raises(AlreadySubmitted, match="hidden by an operator"):
        add(queue, user="owl-lab")
    hide(queue, entry.id, hidden=False)
    assert queue.trained_on(entry.model) == ["pev"] and retry(queue, entry.id).status == "pending"


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_with_no_entry_is_hidden_and_shown_again_on_every_machine(kind, tmp_path, cli, monkeypatch):
    with site_of(kind, tmp_path) as site:
        queue = site.with_tiny_suite().queue()
        run, other = run_directly(queue), run_directly(queue, "wren")
        monkeypatch.setenv("PREFBOARD_HUB_MIRROR", str(tmp_path / "operator"))
        answer = cli(queue.settings, "hide", run.id.upper(), "--json").value
        assert answer.items() >= {"id": run.id, "model": "acme/owl", "hidden": True}.items()
        elsewhere = site.queue("board")
        assert shown(elsewhere) == {other.id}
        assert "acme/owl" not in render_page(Board(elsewhere.store, elsewhere.settings), f"tab=run&run={run.id}")
        assert f"Run {run.id} is hidden" in cli(queue.settings, "queue").err
        assert "is now shown" in cli(queue.settings, "hide", run.id, "--undo").out
        assert shown(site.queue("board")) == {run.id, other.id}
        assert "no entry or run" in cli(queue.settings, "hide", "f" * 400).err


def test_an_entry_hides_the_run_that_it_reused_and_the_last_choice_holds(queue):
    run, entry = run_directly(queue), add(queue)
    assert run_next(queue).tasks[0].run == run.id and run.provenance.request is None
    for subject, hidden in ((entry, True), (run, False), (entry, True), (entry, False), (run, True)):
        hide(queue, subject.id, hidden)
        assert shown(queue) == (set() if hidden else {run.id})
    assert f"Run {run.id}, hidden" in render_page(Board(queue.store, queue.settings), "tab=queue")


def test_what_is_made_from_a_hidden_run_or_its_files_stays_off_the_board(queue):
    run, lite = run_directly(queue), assignment_of(queue.store, SMALL_SUITE, "lite")
    run_partial(lite, run, "acme/owl", None, derived_from=run.id)
    imported = run_partial(lite, run, "theirs", None, files={"a.csv": "1"})
    run_partial(lite, run, "theirs", None, files={"renamed.csv": "1"})
    corrected = run_partial(lite, run, "theirs", None, files={"a.csv": "2"})
    hide(queue, run.id), hide(queue, imported.id)
    assert shown(queue) == {corrected.id}


def test_a_damaged_choice_keeps_its_run_hidden_until_it_is_made_again(queue):
    run = run_directly(queue)
    hide(queue, run.id)
    (queue.store.root / "hidden" / f"{run.id}.json").write_text("{")
    assert not shown(queue) and queue.store.damaged() == [f"hidden/{run.id}.json"]
    hide(queue, run.id, hidden=False)
    assert shown(queue) == {run.id}
