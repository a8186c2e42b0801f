import pytest

from eval_backend.running.runner import Runner
from leaderboard.queries.board import Board
from leaderboard.queries.scope import open_scope
from submissions.queue.requests import AlreadySubmitted
from submissions.records.request import Task
from tests.support.boards import assignment_of
from tests.support.queueing import run_next
from tests.support.scripted_engine import ScriptedEngine
from tests.support.sites import ITEMS, Site, add, pinned
from tests.support.small_suites import SMALL_SUITE

ANONYMOUS = {"anonymous": True}


@pytest.fixture
def queue(tmp_path):
    return Site(tmp_path).with_tiny_suite().queue(operators=("olga",))


def declare(queue, mode, **who):
    """Returns what the submitter is told, and the marks on the model's row."""
    scope = open_scope(Board(queue.store, queue.settings), SMALL_SUITE, "lite")
    task = Task(suite=SMALL_SUITE, suite_hash=scope.card.hash, split="lite", mode=mode, total=ITEMS)
    try:
        told = " ".join(queue.add(pinned("owl"), [task], ["pev"], **who).notes)
    except AlreadySubmitted as refusal:
        told = str(refusal)
    scope = open_scope(scope.board, SMALL_SUITE, "lite")
    return told, scope.trained_on(scope.find("acme/owl"))


@pytest.mark.parametrize("mode", ["probe", "cot"], ids=["by a duplicate", "by another mode"])
@pytest.mark.parametrize(
    ("first", "who", "may"),
    [
        (None, ANONYMOUS, False),
        ("sam", ANONYMOUS, False),
        ("sam", {"user": "eve"}, False),
        ("sam", {"user": "Sam"}, True),
        ("sam", {"user": "acme"}, True),
        ("sam", {"user": "olga"}, True),
        ("sam", {}, True),
    ],
)
def test_only_its_submitter_its_owner_or_an_operator_marks_a_model(queue, mode, first, who, may):
    add(queue, user=first), run_next(queue)
    told, marks = declare(queue, mode, **who)
    assert marks == (["pev"] if may else []) and ("was not marked" in told) != may


@pytest.mark.parametrize("who", [ANONYMOUS, {"user": "eve"}])
def test_a_visitor_cannot_mark_a_run_that_has_no_entry(queue, who):
    Runner(pinned("owl"), ScriptedEngine(), ITEMS).run(assignment_of(queue.store, split="lite"))
    told, marks = declare(queue, "probe", **who)
    assert not marks and "was not marked" in told
