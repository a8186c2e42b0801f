"""The guide's example, taken from the guide, runs and shows on every tab."""

import pytest

from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from eval_backend.starter.shipped import install_starter_runs
from eval_backend.suites.catalog import prepare_suites
from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.tabs import TABS
from leaderboard.web.rendering import render_page
from submissions.queue.planning import plan_tasks
from submissions.store.suites import Suites
from tests.support.queueing import OWL, run_next
from tests.support.scripted_engine import ScriptedEngine
from tests.support.units import SUITE, copies_the_unit, installed_units


@pytest.fixture
def units(tmp_path):
    with installed_units(tmp_path):
        yield


def test_it_shows_on_every_tab_with_no_change_to_the_board(units, store, settings, queue):
    prepare_suites(store, SUITE)
    queue.add(OWL, plan_tasks([Suites(store).get(SUITE)], [], OWL), [])
    assert run_next(queue, ScriptedEngine(score=copies_the_unit)).status == "finished"

    board = Board(store, settings)
    owl, rule = answers.scores(board, SUITE)
    assert (owl["families"], rule["score"]) == ({"distance": 1.0, "weight": 0.5}, 0.5)
    assert answers.compare(board, OWL.id, "always-metric", SUITE)["delta"] == 0.25
    # Text that the tab's own body has, and that neither the frame around it nor an empty board would.
    expected = {
        "overview": ["units-open (probe)", "75.0"],
        "leaderboard": [OWL.id, "75.0", "Users who write imperial."],
        "run": ["75.0", f"prefboard run {OWL.id} --revision {OWL.revision} --suite units-open"],
        "compare": ["always-metric", "+25.0"],
        "shortcuts": ["Against the best one, always-metric", "+25.0"],
        "breakdown": ["distance", "imperial", "100.0"],
        "calibration": ["data-figure"],
        "items": ["I walked 5 kilometres today.", "Which unit should you give me a weight in"],
        "model": ["units-open test (probe)", "75.0"],
        "failures": [OWL.id],
        "queue": ["units-open lite", OWL.id],
        "about": ["units that its user writes in", "The items come from one template."],
    }
    assert expected.keys() == TABS.keys() - {"submit", "findings"}  # its card declares no claim
    for tab, texts in expected.items():
        page = render_page(board, f"tab={tab}&suite={SUITE}&item=user-3/weight/metric")
        assert 'role="alert"' not in page and [text for text in texts if text not in page] == [], tab
    assert SUITE in [card.name for card in board.suites.runnable()]  # what Submit offers


def test_it_blanks_nobodys_overall(units, full_store, settings):
    install_starter_runs(full_store)
    board = Board(full_store, settings)
    before = {row["model"]: row["overall"] for row in answers.overview(board)}
    prepare_suites(full_store, SUITE)
    Runner(OWL, ScriptedEngine(), 500).run(Assignment.load(full_store, board.suites.get(SUITE), "test", "probe"))
    after = answers.overview(board)
    assert any(before.values()) and {row["model"]: row["overall"] for row in after} == before
    assert list(after[0]["suites"])[-1] == SUITE
