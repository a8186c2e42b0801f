"""One run on `test` hides no result on `lite` without a word."""

import pytest

from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.queries.scope import open_scope
from submissions.errors import NotFoundError
from tests.support.board_reading import view
from tests.support.boards import assignment_of, model, run_probe
from tests.support.small_suites import SMALL_SUITE


@pytest.fixture
def early(store, settings, small_suite):
    """Three models on `lite`. One of them is on `test` too."""
    for name, split in (("a", "lite"), ("b", "lite"), ("c", "lite"), ("a", "test")):
        run_probe(assignment_of(store, split=split), model(f"acme/{name}", 1), 0.8)
    return Board(store, settings)


def test_scores_say_what_they_leave_out_and_the_board_opens_on_the_fuller_split(early):
    told = []
    rows = answers.scores(early, SMALL_SUITE, tell=told.append)
    assert told[0] == "Showing test, which lacks 2 models that lite has. Choose the split lite for more."
    assert {(row["split"], row["notes"][0]) for row in rows} == {("test", told[0])}
    assert told[0] not in answers.scores(early, SMALL_SUITE, "test")[0]["notes"]

    scope = view(early, suite=SMALL_SUITE).page.scope
    assert (scope.split, scope.note) == ("lite", "Showing lite, which has 3 models. So far test has 1 model.")
    run_probe(assignment_of(early.store), model("acme/b", 1), 0.8)
    scope = view(early, suite=SMALL_SUITE).page.scope
    assert scope.split == "test" and "lacks 1 model that lite has" in scope.note


def test_names_find_a_split_that_has_them_all(early):
    wanted = {("acme/a", "acme/b"): "lite", ("acme/c", "acme/a"): "lite", ("acme/a", "random"): "test"}
    assert {pair: answers.compare(early, *pair, SMALL_SUITE)["split"] for pair in wanted} == wanted
    note = "Showing lite, since acme/b has no run on test."
    assert answers.compare(early, "acme/a", "acme/b", SMALL_SUITE)["notes"][0] == note
    assert {item["split"] for item in answers.items(early, "ACME/B", SMALL_SUITE)} == {"lite"}
    on_lite = open_scope(early, SMALL_SUITE, "lite").find("acme/a").id
    assert answers.compare(early, "random", on_lite, SMALL_SUITE)["split"] == "lite"

    run_probe(assignment_of(early.store), model("acme/d", 1), 0.8)
    with pytest.raises(NotFoundError, match=r"no run of 'acme/b' on event-small test. It is on: event-small lite"):
        answers.compare(early, "acme/d", "acme/b", SMALL_SUITE)
