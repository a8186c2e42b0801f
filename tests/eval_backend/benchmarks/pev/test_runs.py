"""Pev through the catalog, the runner and the worker."""

import hashlib
import shutil

import pytest

from eval_backend.benchmarks.pev.published import figures
from eval_backend.engines.protocol import Failure
from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from eval_backend.suites.catalog import add_suite, prepare_suites
from leaderboard import answers
from leaderboard.queries.board import Board
from submissions.errors import PrefboardError
from submissions.queue.planning import plan_tasks
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from tests.support.event_files import store_contents
from tests.support.pev_files import (
    MARK,
    copy_pev_store,
    decoded_text,
    marked,
    prepare_pev_store,
    sample_records,
    write_lines,
)
from tests.support.queueing import GPU, OWL, model_runs, run_next
from tests.support.scripted_engine import ScriptedEngine


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    return prepare_pev_store(tmp_path_factory.mktemp("pev"), marked(sample_records()))


@pytest.fixture
def card(prepared, store):
    return copy_pev_store(prepared, store)


def work(queue, card, engine):
    queue.add(OWL, plan_tasks([card], [], OWL), [])
    return run_next(queue, engine)


def test_the_worker_runs_val_first_and_calibrates_the_rest(queue, store, card):
    request = work(queue, card, ScriptedEngine())
    assert request.status == "finished"
    val, *rest = (Runs(store).get(task.run) for task in request.tasks)
    assert [run.manifest.split for run in (val, *rest)] == ["val", "lite", "test", "test_a", "test_b"]
    for run in rest:
        assert run.calibration == val.summary.fitted.model_copy(update={"run": val.id})
        assert run.summary.metrics["temperature"] == val.summary.fitted.temperature != 1
        assert run.summary.metrics["coverage"] is not None
    halves = [rest[1].summary.metrics[name] for name in ("half_a", "half_b")]
    assert halves == [run.summary.score for run in rest[2:]]


def test_a_late_val_run_calibrates_the_rows_that_test_already_has(store, card):
    engine = ScriptedEngine()

    def run(split, mode="probe", engine=engine):
        return Runner(OWL, engine, shard_items=5).run(Assignment.load(store, card, split, mode))

    run("val", engine=ScriptedEngine(dtype="other"))
    before, val, after = run("test"), run("val"), run("test")
    assert len(engine.requests) == 32
    assert "uncalibrated" in [flag.code for flag in before.summary.flags]
    assert "uncalibrated" not in [flag.code for flag in after.summary.flags]
    assert (after.calibration.run, after.summary.score) == (val.id, before.summary.score)
    assert Runs(store).rows(after) == Runs(store).rows(before) and run("test").id == after.id != before.id
    written = run("test", "generate").summary
    assert written.metrics["brier"] is None and "uncalibrated" not in [flag.code for flag in written.flags]


def test_nothing_of_a_private_suite_reaches_the_public_store(queue, store, card):
    echo = ScriptedEngine(lambda r: [-9.0] * len(r.labels), lambda r, _: f"{r.messages[0].content} <answer>A</answer>")
    work(queue, card, echo)
    assert {run.manifest.mode for run in model_runs(Runs(store))} == {"probe", "generate"}
    public = decoded_text(store.root)
    assert MARK in decoded_text(store.holding(True).root)
    assert MARK not in public and "Request A" not in public and "ask_user" not in public
    assert {path.name for path in store.root.rglob("*.parquet")} == {"score.parquet"}


def crash(request):
    raise ValueError(request.messages[0].content)


@pytest.mark.parametrize("score", [crash, lambda request: Failure("error", request.messages[0].content)])
def test_a_failure_quotes_no_private_item_in_the_queue(queue, store, card, score, caplog):
    request = work(queue, card, ScriptedEngine(score))
    assert request.status == "failed" and "only the log has it" in request.reason
    assert MARK in caplog.text and MARK not in decoded_text(store.root)


def test_the_card_states_chance_and_the_price_shortcut(card):
    test = card.split("test")
    assert test.family_chance["pick_option"] == pytest.approx((1 / 4 + 1 / 3 + 1 / 5) / 3)
    assert card.chance == test.chance == pytest.approx((2 + 1 / 4 + 1 / 6 + test.family_chance["pick_option"]) / 7)
    assert "50.0% (1 of the 2 questions with prices), where chance is 29.2%" in test.family_notes["pick_option"]


def test_baselines_without_rows_are_not_tried_again(store, settings, tmp_path, monkeypatch):
    add_suite(store, settings, "pev", write_lines(tmp_path / "own.jsonl", sample_records()[1:3]))
    assert len(Runs(store).all()) == 7
    before = store_contents(store)
    monkeypatch.delattr(Suites, "items")
    prepare_suites(store, only="pev")
    assert store_contents(store) == before


def test_adding_again_restores_a_lost_private_store(store, settings, prepared, card):
    for name in ("suites", "runs"):
        shutil.rmtree(store.holding(True).root / name)
    assert add_suite(store, settings, "pev", prepared.root.with_name("copy")) == card
    assert len(Suites(store).items(card, "test")) == 16
    assert all(Runs(store).rows_path(run).exists() for run in Runs(store).all() if run.has_rows)


@pytest.mark.parametrize("left_out", ["test", "val"])
def test_a_worker_that_takes_up_a_run_calibrates_it_on_its_own_engine(queue, store, card, left_out):
    tasks = [task for task in plan_tasks([card], [], OWL) if task.split in ("val", "test")]
    next(task for task in tasks if task.split == left_out).state = "left_out"
    queue.add(OWL, tasks, [])
    assert run_next(queue).status == "finished"
    val, test = (Runs(store).get(task.run) for task in run_next(queue, ScriptedEngine(device="cuda"), GPU).tasks)
    assert test.calibration.run == val.id
    assert val.manifest.engine["device"] == test.manifest.engine["device"] == "cuda"


def test_left_out_work_can_be_cancelled(queue, card):
    tasks = plan_tasks([card], [], OWL)[:2]
    tasks[1].state = "left_out"
    queue.add(OWL, tasks, [])
    assert queue.cancel(run_next(queue).id).status == "cancelled"
    assert queue.claim(GPU) is None


def test_a_run_whose_rows_were_lost_shows_its_total_and_can_be_run_again(store, settings, card):
    def run():
        return Runner(OWL, ScriptedEngine(), shard_items=50).run(Assignment.load(store, card, "test", "probe"))

    def shown():
        (row,) = answers.scores(board, "pev", "test", search=OWL.id)
        return row["score"], row["rank_low"]

    first, board = run(), Board(store, settings)
    shutil.rmtree(Runs(store).rows_path(first).parent)
    assert shown() == (first.summary.score, None)
    assert run().id == first.id
    assert shown() == (pytest.approx(first.summary.score), 1)


def test_the_official_data_cannot_be_made_public_under_another_name(store, settings, tmp_path, monkeypatch):
    file = write_lines(tmp_path / "copy.jsonl", sample_records())
    monkeypatch.setitem(figures()["splits"]["test_a"], "sha256", hashlib.sha256(file.read_bytes()).hexdigest())
    with pytest.raises(PrefboardError, match="gated data"):
        add_suite(store, settings, "pev", file, "mine", public=True)
    assert not Suites(store).named()


def test_a_set_with_other_families_leaves_the_reported_rows_in_view(store, settings, tmp_path):
    prepare_suites(store, only="pev")
    (placeholder,) = Suites(store).named().values()
    add_suite(store, settings, "pev", write_lines(tmp_path / "own.jsonl", sample_records()[1:3]))
    assert set(Suites(store).named()) == {"pev", placeholder.key}
    assert len(answers.scores(Board(store, settings), placeholder.key)) == 6


@pytest.mark.parametrize(("name", "flagged"), [("EnvLoop/Pev-27B-LoRA", True), (OWL.id, False)])
def test_the_papers_model_is_marked_as_asked_outside_its_training_format(store, card, name, flagged):
    runner = Runner(OWL.model_copy(update={"id": name}), ScriptedEngine(), shard_items=50)
    run = runner.run(Assignment.load(store, card, "test", "probe"))
    assert ("other_format" in [flag.code for flag in run.summary.flags]) == flagged
