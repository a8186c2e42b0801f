"""A user's questions get all that a built-in suite gets."""

import re
from dataclasses import replace

import pytest

from eval_backend.methods.finding import find_method, why_not
from eval_backend.running.runner import Runner
from eval_backend.suites.catalog import add_suite
from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.tabs import TABS
from leaderboard.web.rendering import render_page
from tests.support.board_reading import SERVER_FAILURE, random_addresses
from tests.support.boards import assignment_of
from tests.support.own_files import questions, write_table
from tests.support.queueing import OWL
from tests.support.scripted_engine import ScriptedEngine, favouring


def habit_in(request):
    """The position of the drink that the user names, or else the first."""
    text = "\n".join(message.content for message in request.messages)
    named, options = re.search(r"always drink (.*)\.", text), re.findall(r"^[A-Z]\. (.*)", text, re.MULTILINE)
    return options.index(named[1]) if named else 0


READER = {
    "score": lambda request: favouring(habit_in(request), request),
    "reply": lambda request, _: f"They said so. <answer>{'ABC'[habit_in(request)]}</answer>",
}


@pytest.fixture
def mine(store, settings, tmp_path):
    return add_suite(store, settings, "choice", write_table(tmp_path / "mine.csv", questions()), "mine")


def run(store, mode="probe", method=None, **script):
    return Runner(OWL, ScriptedEngine(**script), 500).run(
        replace(assignment_of(store, "mine", mode=mode), method=method)
    )


def test_a_habit_of_position_earns_chance_with_each_question_counted_once(store, settings, tmp_path):
    rows = [row | ({"C": ""} if n % 3 else {}) for n, row in enumerate(questions())]
    card = add_suite(store, settings, "choice", write_table(tmp_path / "mine.csv", rows), "mine")
    chance = (2 / 2 + 1 / 3) / 3
    last = run(store, score=lambda request: favouring(len(request.labels) - 1, request))
    scores = {row["model"]: row["score"] for row in answers.scores(Board(store, settings), "mine")}
    assert [card.chance, last.summary.score, scores["first"]] == pytest.approx([chance] * 3)
    assert last.summary.metrics["every_position"] == 0 and scores["word-overlap"] == 1


def test_a_rule_that_cannot_choose_earns_its_share_and_is_right_nowhere(store, settings, tmp_path):
    rows = [{"question": f"Q{n}", "A": "aa", "B": "bb", "C": "cc", "D": "d", "answer": "A"} for n in range(4)]
    add_suite(store, settings, "choice", write_table(tmp_path / "mine.csv", rows), "mine")
    (longest,) = (row for row in answers.scores(Board(store, settings), "mine") if row["model"] == "longest")
    assert (longest["score"], longest["metrics"]["every_position"]) == pytest.approx((1 / 3, 0))


def test_modes_and_methods_run_and_every_tab_shows_them(mine, store, settings):
    assert [run(store, mode, **READER).summary.score for mode in ("probe", "generate")] == [1, 1]
    forgetful = run(store, method=find_method("none", settings), **READER)
    assert forgetful.summary.score == pytest.approx(1 / 3)
    board = Board(store, settings)
    for tab in TABS.keys() - {"submit"}:
        assert 'role="alert"' not in render_page(board, f"tab={tab}&suite=mine"), tab
    assert "Swayed by position" in render_page(board, f"tab=failures&suite=mine&run={forgetful.id}")
    assert [row["level"] for row in answers.breakdown(board, OWL.id, "mine", by=["level"])[1]] == ["easy", "hard"]
    for address in random_addresses(board, "mine", 60):
        assert SERVER_FAILURE not in render_page(board, address), address
    assert all(row["overall"] is None for row in answers.overview(board))


@pytest.mark.parametrize("roles", [["user"], ["user", "assistant"], ["system", "user", "assistant", "user"]])
@pytest.mark.parametrize("with_context", [False, True])
def test_earlier_messages_are_sent_and_a_method_can_replace_them(store, settings, tmp_path, roles, with_context):
    rows = questions(4)
    for row in rows:
        said = row["context"] if with_context else row.pop("context")
        row["messages"] = [{"role": role, "content": said if role == "user" else "Noted."} for role in roles]
    add_suite(store, settings, "choice", write_table(tmp_path / "mine.jsonl", rows), "mine")
    scores = [
        run(store, method=find_method(name, settings), **READER).summary.score for name in (None, "reminder", "none")
    ]
    assert scores == pytest.approx([1, 1, 1 / 3])


def test_a_method_that_needs_a_history_says_so_where_there_is_none(mine, store, settings, tmp_path):
    rows = [row | {"context": ""} for row in questions()]
    bare = add_suite(store, settings, "choice", write_table(tmp_path / "bare.csv", rows), "bare")
    rag = find_method("rag", settings)
    assert why_not(rag, mine, "probe") is None and "have none" in why_not(rag, bare, "probe")
