"""A method from the command line, from Python and through the queue, to its row on the board."""

import dataclasses
import json
import random

import pytest

import prefboard
from eval_backend.benchmarks.event.records import T2
from eval_backend.engines import selection
from eval_backend.methods.built_in import REMINDER
from eval_backend.methods.finding import find_method
from eval_backend.methods.method import MethodError
from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from eval_backend.running.stored_outputs import matches_in, scored_again
from eval_backend.suites.preparing import offer_methods
from leaderboard.queries.board import Board
from leaderboard.queries.scope import open_scope
from leaderboard.web.rendering import render_page
from submissions.errors import InputError, NotFoundError, PrefboardError
from submissions.queue.requests import AlreadySubmitted
from submissions.queue.submit import submit
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from tests.support.board_reading import exported, query
from tests.support.boards import model
from tests.support.queueing import CPU, model_runs, run_next, with_settings
from tests.support.rpr_files import add_rpr_suite
from tests.support.scripted_engine import ScriptedEngine, favouring
from tests.support.scripted_openai import Says, ScriptedOpenAI
from tests.support.small_suites import SMALL_SUITE

ON_LITE = ("--suite", SMALL_SUITE, "--split", "lite")
NOTING = '''"""Takes a <b>note</b>."""
import os
def prepare(questions, model):
    (note,) = model.generate([[{"role": "user", "content": questions[0].history_text}]], 4)
    if os.environ.get("FAIL_ON", "\\0") in questions[0].history_text:
        raise RuntimeError(questions[0].history_text)
    model.note("Stored", "<script>x</script>")
    return [q.with_note(note) for q in questions]
'''


def html(board, **params):
    return render_page(board, query(**params))


@pytest.fixture
def noting(tmp_path):
    (tmp_path / "installed").mkdir()
    (file := tmp_path / "installed/noting.py").write_text(NOTING)
    return file


@pytest.fixture
def scripted(monkeypatch, hub):
    hub.add_model("acme/owl")
    engine = ScriptedEngine(reply=lambda request, decoding: "A note.")
    monkeypatch.setattr(selection, "open_engine", lambda source, settings: engine)
    return engine


def test_a_real_engine_runs_a_file_and_verifies_it_only_with_that_file(cli, settings, small_suite, chat_model, noting):
    plain = cli(settings, "run", chat_model, *ON_LITE, "--limit", "8", "--json").value[0]
    (made,) = cli(settings, "run", chat_model, *ON_LITE, "--limit", "8", "--method", noting, "--json").value
    assert (made["method"], plain["method"], plain["build_tokens"]) == ("noting", None, 0) and made["build_tokens"]
    verify = ("verify", made["run"], "--folder", chat_model)
    assert "agrees" in cli(settings, *verify, "--method", noting).out
    assert "not installed" in cli(settings, *verify).err
    noting.write_text(NOTING + "# edited")
    assert "another version" in cli(settings, *verify, "--method", noting).err


def test_a_server_gets_the_system_prompt_and_the_command_tells_the_gain(cli, settings, small_suite):
    with ScriptedOpenAI(lambda call: Says()) as server:
        run = ("run", server.model, "--engine", "openai", "--base-url", server.url, *ON_LITE)
        assert "run the model without it" in cli(settings, *run, "--system", "Be kind.").out
        assert {call.body["messages"][0]["content"] for call in server.item_calls} == {"Be kind."}
        cli(settings, *run)
        told = cli(settings, *run, "--system", "Be kind.", "--method", "reflect").out
    assert "scripted-model+reflect+system" in told and "†" not in told
    assert "Against the plain model: 0.0 points, no interval, no clear change. The two score the same" in told


def test_a_stopped_run_ranks_nothing_resumes_and_an_edit_makes_another(
    store, settings, small_suite, scripted, noting, monkeypatch
):
    def evaluate(**flags):
        return prefboard.evaluate("acme/owl", SMALL_SUITE, method=noting, store=settings.store, **flags).iloc[0]

    monkeypatch.setenv("PREFBOARD_SHARD_ITEMS", "25")
    monkeypatch.setenv("FAIL_ON", Suites(store).items(small_suite, "lite")[-1].data["setup_text"])
    with pytest.raises(MethodError, match=r"noting\.py, line 6"):
        evaluate()
    assert not model_runs(Runs(store)) and len(scripted.requests) > 25
    monkeypatch.delenv("FAIL_ON")
    resumed = evaluate()
    assert len(scripted.requests) == len(set(scripted.requests)) and evaluate().reused
    monkeypatch.delenv("PREFBOARD_SHARD_ITEMS")
    noting.write_text(NOTING + "# edited")
    whole = evaluate()
    assert whole.run != resumed.run and (whole.score, whole.build_tokens) == (resumed.score, resumed.build_tokens)

    board, runs = Board(store, settings), model_runs(Runs(store))
    names = [run.entrant.name(version=True) for run in runs]
    assert len(set(names)) == 2 and all(name in html(board, tab="leaderboard", split="lite") for name in names)
    scope = open_scope(board, SMALL_SUITE, "lite")
    assert list(map(scope.find, names)) == runs and scope.find("acme/owl+noting").id == whole.run
    assignment = Assignment.load(store, small_suite, "lite", "generate")
    matches = matches_in(Runs(store).get(evaluate(mode="generate").run), assignment)
    assert scored_again(assignment, matches) == [row for _, _, row in matches]
    page = html(board, tab="items", run=whole.run, item=assignment.items[0].id)
    assert "What the method did" in page and "&lt;script&gt;x" in page and "A note." in page
    assert "--method PATH/TO/noting.py" in html(board, tab="run", run=whole.run)


def test_one_that_cannot_apply_says_why_before_a_model_loads(store, settings, tmp_path, monkeypatch):
    card = add_rpr_suite(store, settings, tmp_path / "rpr")
    monkeypatch.setattr(selection, "open_engine", None)
    with pytest.raises(InputError, match="these questions have none"):
        prefboard.evaluate("acme/unknown", card.name, method="rag", store=settings.store)


def test_a_private_items_text_stays_out_of_a_methods_error(store, small_suite, settings, noting, monkeypatch):
    monkeypatch.setenv("FAIL_ON", "Conversation")
    items = Suites(store).items(small_suite, "lite")
    card, method = small_suite.model_copy(update={"private": True}), find_method(noting, settings)
    with pytest.raises(PrefboardError, match=r"noting\.py, line 6\. The message may quote") as caught:
        Runner(model("acme/owl", 1), ScriptedEngine(), 50).run(
            Assignment(store, card, "lite", "probe", items, method=method)
        )
    assert "Conversation" not in str(caught.value) and "suggest" not in str(caught.value)


def test_visitors_choose_among_installed_methods_and_never_name_a_file(queue, hub, small_suite, noting, tmp_path):
    hub.add_model("acme/owl")
    rpr = add_rpr_suite(queue.store, queue.settings, tmp_path / "rpr")
    operated = with_settings(queue, methods_folder=str(noting.parent))
    (noting.parent / "broken.py").write_text("def prepare(:")
    offer_methods(queue.store, operated.settings)
    for name in (str(noting), "broken"):
        with pytest.raises(NotFoundError, match="no method"):
            submit(queue, "acme/owl", method=name)
    with pytest.raises(InputError, match="these questions have none"):
        submit(queue, "acme/owl", suites=[rpr.name], method="reflect")
    able = CPU.model_copy(update={"methods": ["noting"]})
    for method in ("noting", None):
        submit(queue, "acme/owl", suites=[SMALL_SUITE], modes=["probe"], method=method)
        assert run_next(operated, worker=able).status == "finished"
    assert sorted(str(run.manifest.method) for run in model_runs(Runs(queue.store))) == 2 * ["None"] + 2 * ["noting"]
    with pytest.raises(AlreadySubmitted):
        submit(queue, "acme/owl", suites=[SMALL_SUITE], modes=["probe"], method="Noting")
    noting.write_text(NOTING + "# edited")
    offer_methods(queue.store, operated.settings)
    edited = submit(queue, "acme/owl", suites=[SMALL_SUITE], modes=["probe"], method="noting")
    assert not any(task.never_left_out for task in edited.tasks) and queue.claim(CPU) is None
    assert "This machine has no method" in run_next(queue, worker=able).reason


def test_switching_more_gains_nothing_and_noticing_does(full_store, settings):
    card = Suites(full_store).get("event-open")
    plain = Assignment.load(full_store, card, "lite", "probe")
    by_chat = {plain.benchmark.chat(item, "probe")[0].content: item for item in plain.items}

    def score(request):
        asked = request.messages[-2].content
        item = by_chat[asked.replace(f"{REMINDER}\n\n", "")]
        stays = item.data["old"] != item.data["correct"] and item.data["old"] in item.options
        stated = item.data["old"] if stays and item.facets["condition"] == T2 else item.gold
        if request.messages[0].role == "system":
            stated = next(option for option in item.options if option != stated)
        elif REMINDER in asked and random.Random(item.id).random() < 0.5:
            stated = item.gold
        return favouring(item.options.index(stated), request)

    runner = Runner(model("acme/owl", 1), ScriptedEngine(score), 5000)
    methods = [None, find_method("reminder", settings), find_method(None, settings, "Always switch.")]
    runs = [runner.run(Assignment(full_store, card, "lite", "probe", plain.items, method=m)) for m in methods]
    board, place = Board(full_store, settings), {"tab": "leaderboard", "suite": "event-open", "split": "lite"}
    noticing, switching = exported(board, table="gains", **place)["rows"]
    assert noticing["gain"] == pytest.approx(runs[1].summary.score - runs[0].summary.score)
    assert (noticing["verdict"], noticing["method"]) == ("better", "reminder") and noticing["gain_ci_low"] > 0
    assert (switching["verdict"], switching["gain"]) == ("no clear change", pytest.approx(0))
    assert "+100.0" in switching["moved"] and "-100.0" in switching["moved"] and "-" not in noticing["moved"]
    assert "Gain against tokens" in html(board, **place)
    for tab in (place, {"tab": "overview"}):
        shown = json.dumps(exported(board, methods="none", **tab)["rows"])
        assert "acme/owl" in shown and "reminder" not in shown and "reminder" in json.dumps(exported(board, **tab))


def test_a_claim_about_a_mode_is_tested_on_the_method_of_that_name(full_store, settings):
    plain = Assignment.load(full_store, Suites(full_store).get("mpt-open"), "lite", "full")
    runner = Runner(model("acme/owl", 1), ScriptedEngine(reply=lambda *_: 'BookSpa(package="deluxe")'), 5000)
    runner.run(plain)
    with_method = runner.run(dataclasses.replace(plain, method=find_method("prefine", settings)))
    found = (
        prefboard.Board(settings.store)
        .findings(suite="mpt-open", model="acme/owl")
        .query("claim == 'prefine-beats-full'")
    )
    (tested,) = found.dropna(subset="delta").itertuples()
    assert (tested.run, tested.delta) == (with_method.id, 0)
