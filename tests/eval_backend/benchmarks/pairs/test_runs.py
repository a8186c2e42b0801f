"""Judging pairs, with contexts that the judge or a named writer makes."""

import pytest

from eval_backend.benchmarks.pairs.contexts import names_a_response
from eval_backend.running.runner import Runner
from eval_backend.suites.catalog import add_suite
from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.tabs import TABS
from leaderboard.web.rendering import render_page
from submissions.store.suites import Suites
from tests.support.board_reading import SERVER_FAILURE, random_addresses
from tests.support.boards import assignment_of
from tests.support.own_files import pairs, write_table
from tests.support.queueing import OWL
from tests.support.scripted_engine import ScriptedEngine, favouring


def writes(request, decoding):
    knows = "A user preferred" in request.messages[0].content
    return " is the first response." if knows else " is kind. And more."


def rates(request):
    """It ties unless it is told what matters."""
    text = request.messages[0].content
    return favouring(6 if "Criterion: A good response" in text and "A good one" in text else 0, request)


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "mine.csv", pairs(40))


def test_contexts_are_written_once_and_only_the_score_without_one_is_ranked(store, settings, table):
    add_suite(store, settings, "pairs", table, "mine")
    engine = ScriptedEngine(rates, writes)
    run = Runner(OWL, engine, 30).run(assignment_of(store, "mine", "contexts"))
    metrics = run.summary.metrics
    assert (run.summary.score, metrics["teacher"], metrics["oracle"], metrics["oracle_leaks"]) == (0.5, 1, 1, 1)
    writing = [request.messages[0].content for request in engine.requests if not hasattr(request, "labels")]
    assert len(writing) == len(set(writing)) == 80 and sum("worse" in text for text in writing) == 40

    board = Board(store, settings)
    scores = {row["model"]: row["score"] for row in answers.scores(board, "mine", "contexts")}
    assert scores == {OWL.id: 0.5, "longer": 0.75, "shorter": 0.25, "first": 0.5}
    found = {row["claim"]: row for row in answers.findings(board, "mine")}
    assert (found["context-helps"]["verdict"], found["context-helps"]["delta"]) == ("holds", 0.5)
    item = next(row for row in answers.items(board, OWL.id, "mine", "contexts") if row["id"].endswith("teacher"))
    assert "Criterion: A good response is kind.\n" in item["messages"][0]["content"]
    for tab in TABS.keys() - {"submit"}:
        assert 'role="alert"' not in render_page(board, f"tab={tab}&suite=mine&split=contexts"), tab
    for address in random_addresses(board, "mine", 60):
        assert SERVER_FAILURE not in render_page(board, address), address


def test_a_split_with_no_contexts_has_no_columns_for_them(store, settings, table):
    add_suite(store, settings, "pairs", table, "mine")
    board = Board(store, settings)
    for split, has_them in (("test", False), ("contexts", True)):
        page = render_page(board, f"tab=leaderboard&suite=mine&split={split}")
        assert ('data-column="teacher"' in page) == ('data-column="oracle"' in page) == has_them


def test_a_named_writer_makes_an_edition_whose_judges_write_nothing(store, settings, table, cli, decisive_model):
    plain = add_suite(store, settings, "pairs", table, "mine")
    command = ["suites", "add", "pairs", "--from", table, "--name", "mine", "--writer", decisive_model, "--json"]
    first, again = (cli(settings, *command).value for _ in range(2))
    assert first["hash"] == again["hash"] != plain.hash and decisive_model.name in first["notes"][0]
    engine = ScriptedEngine(rates, None)
    run = Runner(OWL, engine, 500).run(assignment_of(store, "mine", "contexts"))
    assert run.manifest.suite_key == Suites(store).get("mine").key and run.summary.metrics["teacher"] == 1


def test_pairwise_asks_both_orders_so_a_habit_of_position_earns_half(store, settings, table, cli, decisive_model):
    add_suite(store, settings, "pairs", table, "mine")
    run = Runner(OWL, ScriptedEngine(reply=lambda *_: "[[A]]"), 500).run(assignment_of(store, "mine", mode="pairwise"))
    assert (run.summary.score, run.summary.metrics["first_position_rate"]) == (0.5, 1)
    refused = cli(settings, "run", decisive_model, "--suite", "mine", "--mode", "published")
    assert refused.status and "imported results" in refused.err


@pytest.mark.parametrize(
    ("context", "leaks"),
    [
        ("A good response is like Response B.", True),
        ("Output (a) is the model.", True),
        ("A good response is the latter.", True),
        ("A good response should answer a question first.", False),
        ("A good response gives one second thoughts.", False),
    ],
)
def test_a_context_that_names_a_response_is_counted(context, leaks):
    assert names_a_response(context) == leaks
