import errno
import json

import pyarrow.parquet as pq
import pytest

from eval_backend.benchmarks.event import BENCHMARK
from eval_backend.engines.protocol import Failure, Message
from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from submissions.errors import PrefboardError
from submissions.store import writing
from submissions.store.folder import Store
from submissions.store.runs import Runs
from tests.support.queueing import OWL, model_runs
from tests.support.scripted_engine import ScriptedEngine, by_chance, favouring


class Interrupted(Exception):
    pass


@pytest.fixture
def run(store, small_suite):
    def run(engine, model=OWL, mode="probe", shard_items=20, **hooks):
        return Runner(model, engine, shard_items, **hooks).run(Assignment.load(store, small_suite, "lite", mode))

    return run


@pytest.fixture
def interrupted(run):
    """A run that stopped at item 50 of 96, with 40 saved."""

    def stop(pace):
        if pace.share > 50 / 96:
            raise Interrupted

    with pytest.raises(Interrupted):
        run(ScriptedEngine(), watch=stop)


def rows_of(store, run):
    return pq.read_table(Runs(store).rows_path(run)).drop_columns("run")


def test_a_run_resumes_with_any_shard_size_and_gives_the_same_rows(store, run, interrupted):
    assert model_runs(Runs(store)) == []
    engine, shares = ScriptedEngine(), []
    resumed = run(engine, shard_items=7, watch=lambda pace: shares.append(pace.share))
    undisturbed = run(ScriptedEngine(name="other"))
    assert len(engine.requests) == 56 and rows_of(store, resumed) == rows_of(store, undisturbed)
    assert resumed.usage.prompt_tokens == undisturbed.usage.prompt_tokens
    assert shares == sorted(shares) and (shares[0], shares[-1]) == (40 / 96, 1)
    assert not list((store.root / "shards").iterdir())
    assert run(engine) == resumed and len(engine.requests) == 56


@pytest.mark.parametrize("change", ["model", "revision", "base", "engine", "prompt", "decoding"])
def test_nothing_is_reused_unless_everything_matches(run, interrupted, monkeypatch, change):
    models = {"model": {"id": "acme/lark"}, "revision": {"revision": "b" * 40}, "base": {"base": OWL}}
    engine = ScriptedEngine(dtype="bfloat16") if change == "engine" else ScriptedEngine()
    if change == "prompt":
        chat = BENCHMARK.chat
        monkeypatch.setattr(BENCHMARK, "chat", lambda *asked: (Message("system", "Be kind."), *chat(*asked)))
    if change == "decoding":
        monkeypatch.setattr(BENCHMARK, "decoding", lambda mode: {"temperature": "0.7"})
    run(engine, OWL.model_copy(update=models.get(change)))
    assert len(engine.requests) == 96


@pytest.mark.parametrize("damage", ["truncated", "empty", "misplaced", "other columns"])
def test_a_damaged_shard_is_run_again(store, run, interrupted, damage):
    first, second = sorted(store.root.glob("shards/*/*.parquet"))
    table = pq.read_table(first)
    if damage == "truncated":
        first.write_bytes(first.read_bytes()[:100])
    else:
        tables = {"empty": table[:0], "misplaced": pq.read_table(second), "other columns": table.drop_columns("note")}
        pq.write_table(tables[damage], first)
    engine = ScriptedEngine()
    assert run(engine).summary.n_items == 96 and len(engine.requests) == 76


def test_a_damaged_run_is_replaced(store, run):
    first = run(ScriptedEngine())
    (store.root / "runs" / first.id / "run.json").write_text("")
    run(ScriptedEngine())
    assert [found.id for found in model_runs(Runs(Store(store.root)))] == [first.id]


@pytest.mark.parametrize("refusals", [2, 3])
def test_finished_work_outlasts_a_store_that_refuses_it(store, run, monkeypatch, refusals):
    monkeypatch.setattr(writing, "RETRY_PAUSES", (0, 0))
    new_folder, engine, answers = store.new_folder, ScriptedEngine(), iter(range(refusals))

    def refuse_at_first(path):
        if next(answers, None) is not None:
            raise OSError(errno.ENOSPC, "No space left on device")
        return new_folder(path)

    monkeypatch.setattr(store, "new_folder", refuse_at_first)
    if refusals == 3:
        with pytest.raises(PrefboardError, match=r"No space left.*shards are kept"):
            run(engine)
        assert model_runs(Runs(store)) == []
    assert [run(engine)] == model_runs(Runs(store)) and len(engine.requests) == 96


def test_a_run_of_errors_is_not_published(store, run):
    with pytest.raises(PrefboardError, match="The first: NaN in float16"):
        run(ScriptedEngine(lambda request: Failure("error", "NaN in float16")))
    assert model_runs(Runs(store)) == []


def test_unanswered_items_count_against_the_score_and_gaps_are_stored_as_blanks(store, run):
    partial = run(ScriptedEngine(lambda r: Failure("too_long", "Long") if len(str(r)) % 2 else by_chance(r)))
    assert partial.summary.score < partial.summary.answered_score
    blank = run(ScriptedEngine(lambda request: Failure("too_long", "Long"), window="1"))
    stored = json.loads((store.root / "runs" / blank.id / "run.json").read_text(), parse_constant=pytest.fail)
    assert stored["summary"]["answered_score"] is stored["summary"]["metrics"]["stale_rate"] is None
    assert [flag.unranked for flag in blank.summary.flags] == [True]


def test_an_adapter_has_its_own_run_that_names_both_commits(store, run):
    base = run(ScriptedEngine())
    lora = OWL.model_copy(update={"id": "acme/owl-lora", "revision": "b" * 40, "base": OWL})
    adapter = run(ScriptedEngine(lambda request: favouring(0, request)), lora)
    named = adapter.manifest.model_dump(include={"model", "revision", "base_model", "base_revision"})
    assert list(named.values()) == ["acme/owl-lora", "b" * 40, "acme/owl", "a" * 40]
    assert model_runs(Runs(store)) == [adapter, base]
