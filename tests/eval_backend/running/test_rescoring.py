"""Stored outputs, scored again. The check is a run that the model really makes there. The results are invented."""

import json
import random
import re
from dataclasses import replace

import pytest

from eval_backend.benchmarks import get_benchmark
from eval_backend.engines.protocol import Batch, Failure
from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from eval_backend.suites.catalog import add_suite, prepare_suites
from eval_backend.suites.editions import stored_splits
from eval_backend.suites.rescoring import rescore_suites
from eval_backend.suites.upkeep import put_edition
from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.web.rendering import render_page
from submissions.queue.moderation import hide
from submissions.queue.planning import plan_tasks
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from tests.support.boards import assignment_of, model
from tests.support.event_files import SAMPLE, store_contents
from tests.support.mpt_files import write_files
from tests.support.pev_files import add_pev_suite
from tests.support.queueing import OWL, run_next
from tests.support.rpr_files import add_rpr_suite
from tests.support.scripted_engine import ScriptedEngine, by_chance
from tests.support.scripted_memory import WordEmbedder, step_of
from tests.support.units import SUITE, copies_the_unit, installed_units

SECOND = {"edition = 1": "edition = 2"}
OTHER_KEY = SECOND | {'gold=options[SYSTEMS.index(record["system"])]': "gold=options[0]"}
MORE_USERS = SECOND | {"range(40)": "range(50)", "where={})": 'where={"system": ["metric"]})'}
TOO_LONG = Failure("too_long", "It does not fit.")
REPLIES = {
    "event": ["<think>Hm.</think><answer>A</answer>", "So: <answer>B</answer>", "Who knows?", TOO_LONG],
    "pev": ["I see.\n<answer>A</answer>", "<answer>B</answer>", "<answer>yes</answer>", "Who knows?", TOO_LONG],
    "rpr": ["[[3]]", "<think>Fair.</think>[[9]]", "[[A]]", "The second. [[B]]", "[[7]] [[A]]", TOO_LONG],
    "mpt": ['HireBike(frame="steel")', 'BookInn(wifi="True")', 'HireBike(frame="carbon")', "No idea.", TOO_LONG],
}


class Chancy(ScriptedEngine):
    """Its answers depend on the chat alone."""

    def __init__(self, benchmark):
        def reply(request, decoding):
            if step_of(request) != "answer":
                return ' true, "feedback": "Fine."}' if step_of(request) == "verify" else ' a", "implicit_pref": "b"}'
            return random.Random(str(request.messages)).choice(REPLIES[benchmark])

        def score(request):
            return TOO_LONG if random.Random(str(request.messages)).random() < 0.1 else by_chance(request)

        super().__init__(score, reply)

    def reward(self, chats, progress=None):
        return Batch([random.Random(str(chat)).random() for chat in chats], 1, 1)


def corrected(item):
    """With another key, in each benchmark's own way of holding it."""
    if "habit" in item.data:
        keys = {part: json.loads(json.dumps(item.data[part]).replace("steel", "carbon")) for part in ("habit", "gold")}
        return replace(item, gold=item.gold.replace("steel", "carbon"), data=item.data | keys)
    if item.gold not in item.options:
        return item
    target = {"target": item.data["target"][1:] + item.data["target"][:1]} if "target" in item.data else {}
    return replace(item, gold=item.options[item.options.index(item.gold) - 1], data=item.data | target)


@pytest.mark.parametrize("name", REPLIES)
def test_a_corrected_key_gives_every_mode_the_run_that_the_model_would_make(name, store, settings, tmp_path):
    first = {
        "event": lambda: add_suite(store, settings, "event", SAMPLE),
        "pev": lambda: add_pev_suite(store, settings, tmp_path / "files"),
        "rpr": lambda: add_rpr_suite(store, settings, tmp_path / "files", test=3),
        "mpt": lambda: add_suite(store, settings, "mpt", write_files(tmp_path / "files")),
    }[name]()
    places = [(split, mode) for split in (first.fit_split, "test") if split for mode in first.mode_names]

    def run_all(card, who):
        runner = Runner(who, Chancy(name), 500, open_embedder=WordEmbedder, again=card != first)
        return {place: runner.run(Assignment.load(store, card, *place)) for place in places}

    before, runs = run_all(first, OWL), Runs(store)
    splits = {split: list(map(corrected, items)) for split, items in stored_splits(Suites(store), first).items()}
    second = put_edition(store, get_benchmark(name), first, splits)
    derived = {
        (run.manifest.split, run.manifest.mode): run
        for run in runs.all()
        if run.manifest.derived_from and run.manifest.suite_key == second.key
    }
    assert derived.keys() == before.keys() and any(derived[at].summary != before[at].summary for at in places)
    for place, real in run_all(second, model("acme/twin", 1)).items():
        assert derived[place].summary == real.summary, place
        assert runs.rows(derived[place]).to_pylist() == runs.rows(real).to_pylist(), place
        assert derived[place].manifest.derived_from == before[place].id
    stored = store_contents(store)
    assert list(rescore_suites(store)) == [] and store_contents(store) == stored


def test_a_chat_with_a_blank_is_not_the_same_question_once_the_history_differs(store, settings, tmp_path):
    first = add_suite(store, settings, "mpt", write_files(tmp_path / "files"))
    for mode in ("rag", "prefine"):
        Runner(OWL, Chancy("mpt"), 500, open_embedder=WordEmbedder).run(Assignment.load(store, first, "test", mode))
    splits = {
        split: [replace(i, data=i.data | {"sessions": i.data["sessions"].replace("Hello", "Hi")}) for i in items]
        for split, items in stored_splits(Suites(store), first).items()
    }
    put_edition(store, get_benchmark("mpt"), first, splits)
    assert [(done.derived, "never asked" in done.note) for done in rescore_suites(store)] == [(None, True)] * 2


@pytest.fixture
def first(store, tmp_path):
    """A run on the first edition of the example benchmark."""
    with installed_units(tmp_path):
        prepare_suites(store, SUITE)
        return Runner(OWL, ScriptedEngine(copies_the_unit), 500).run(assignment_of(store, SUITE))


def models_on(board, suite=SUITE, **more):
    return {
        row["model"]: row["score"] for row in answers.scores(board, suite, "test", **more) if row["kind"] == "model"
    }


def test_only_the_run_in_force_moves_on_and_the_old_edition_stays_whole(first, store, settings, queue, tmp_path):
    with installed_units(tmp_path):
        assignment = assignment_of(store, SUITE)
        newer = Runner(OWL, ScriptedEngine(version="2"), 500).run(assignment)
        hide(queue, Runner(model("acme/rude", 1), ScriptedEngine(), 500).run(assignment).id)
        Runner(model("acme/trial", 1), ScriptedEngine(), 500).run(
            Assignment.load(store, assignment.card, "test", "probe", 8)
        )
    board = Board(store, settings)
    then = models_on(board)
    with installed_units(tmp_path, OTHER_KEY):
        prepare_suites(store, SUITE)
    assert [run.manifest.derived_from for run in Runs(store).all() if run.manifest.derived_from] == [newer.id]
    assert list(models_on(board)) == [OWL.id] and models_on(board, first.manifest.suite_key) == then


def test_a_request_from_before_the_edition_lands_on_it_too(first, store, settings, queue, tmp_path):
    wren = model("acme/wren", 1)
    queue.add(wren, plan_tasks([Suites(store).get(SUITE)], [], wren), [])
    with installed_units(tmp_path, OTHER_KEY):
        prepare_suites(store, SUITE)
        run_next(queue, ScriptedEngine(copies_the_unit))
    scores = models_on(Board(store, settings))
    assert scores[wren.id] == scores[OWL.id] != first.summary.score


def test_with_new_items_the_board_points_to_the_old_run_and_only_they_are_asked(first, store, settings, tmp_path):
    board, told = Board(store, settings), []
    with installed_units(tmp_path, MORE_USERS):
        prepare_suites(store, SUITE)
        assert models_on(board, tell=told.append) == {}
        pointer = f"Some runs of {OWL.id} are only on an earlier edition: choose the suite {first.manifest.suite_key}."
        assert pointer in told and pointer in render_page(board, f"suite={SUITE}")
        assert first.manifest.suite_key in render_page(board, "tab=overview&split=test")
        (done,) = rescore_suites(store, [SUITE])
        assert re.search("never asked 40 of the 200 items", done.note)

        engines = [ScriptedEngine(copies_the_unit), ScriptedEngine(copies_the_unit, version="2")]
        runs = [Runner(OWL, engine, 500).run(assignment_of(store, SUITE)) for engine in engines]
    assert [len(engine.requests) for engine in engines] == [40, 200]
    assert Runs(store).rows(runs[0]) == Runs(store).rows(runs[1]) and "earlier edition" not in render_page(
        board, f"suite={SUITE}"
    )
