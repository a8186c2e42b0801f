"""What keeps a large board quick. The times themselves are measured by tests/perf/growth.py."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from leaderboard import answers, downloads
from leaderboard.queries.board import Board
from leaderboard.stats.bootstrap import Design
from leaderboard.web.rendering import render_page
from leaderboard.web.routes import board_routes
from leaderboard.web.warming import warm_changes
from submissions.queue.hiding import choose
from tests.support.board_reading import exported
from tests.support.boards import assignment_of, model, run_probe
from tests.support.small_suites import SMALL_SUITE


@pytest.fixture
def drawn(monkeypatch):
    """Every tally that is resampled."""
    drawn, draw = [], Design.draw
    monkeypatch.setattr(Design, "draw", lambda design, tallies: drawn.extend(tallies) or draw(design, tallies))
    return drawn


def test_a_kept_board_resamples_only_the_new_run_and_shows_what_a_new_board_does(own, drawn):
    kept, assignment = Board(own.store, own.settings), assignment_of(own.store)
    before = exported(kept)
    for name in "acme/new", "acme/owl-7b":  # the second takes an earlier run's place
        drawn.clear()
        run = run_probe(assignment, model(name, 7), 0.75, version="later")
        shown = answers.scores(kept, SMALL_SUITE, "test", "probe")
        assert set(drawn) == {kept.tally(run, assignment.card)}
        assert shown == answers.scores(Board(own.store, own.settings), SMALL_SUITE, "test", "probe")
    assert exported(kept, before["permalink"].partition("?")[2])["rows"] == before["rows"]
    choose(own.store, own.runs["trained"].id, True)
    matrix = {"tab": "compare", "show": "matrix"}
    for pair, anew in zip(
        *(exported(b, **matrix)["rows"] for b in (kept, Board(own.store, own.settings))), strict=True
    ):
        assert pair == {**anew, "p_simultaneous": pytest.approx(anew["p_simultaneous"], abs=1e-9)}


def test_a_new_run_is_ranked_before_anyone_asks(own, drawn):
    board = Board(own.store, own.settings)
    known = warm_changes(board, set())
    run = run_probe(assignment_of(own.store, split="lite"), model("acme/new", 1), 0.7)
    warm_changes(board, known)
    drawn.clear()
    assert run.id in render_page(board, f"suite={SMALL_SUITE}&split=lite")
    assert not drawn


def test_a_large_export_does_not_hold_up_a_small_one(board, monkeypatch):
    begun, may_end, facts = threading.Semaphore(0), threading.Event(), downloads.citation_facts

    def slow_if_large(table, *more):
        if len(table.rows) > 100:
            begun.release()
            assert may_end.wait(60)
        return facts(table, *more)

    monkeypatch.setattr(downloads, "citation_facts", slow_if_large)
    with TestClient(Starlette(routes=board_routes(board, list))) as client, ThreadPoolExecutor(6) as pool:
        large = [pool.submit(client.get, f"/board/export?tab=items&suite={SMALL_SUITE}") for _ in range(5)]
        assert begun.acquire(timeout=60)
        small = pool.submit(client.get, "/board/export?tab=leaderboard")
        try:
            assert small.result(30).status_code == 200 and not any(each.done() for each in large)
        finally:
            may_end.set()
        assert {each.result().status_code for each in large} == {200}


def test_an_export_works_out_no_rows_but_its_own(board, filled, monkeypatch):
    from leaderboard.tabs import shortcuts

    asked, margins = set(), shortcuts.margins
    monkeypatch.setattr(shortcuts, "margins", lambda s, run, *more: asked.add(run.id) or margins(s, run, *more))
    owl, wren = filled.runs["owl"].id, filled.runs["wren_a"].id
    exported(board, tab="shortcuts", run=owl)
    assert asked == {owl}
    assert len(exported(board, tab="shortcuts", run=owl, table="margins", row=wren)["rows"]) == 1
    assert asked == {owl, wren}


def test_all_pairs_stop_at_a_stated_number_of_runs(board, monkeypatch):
    whole = exported(board, tab="compare", show="matrix")["rows"]
    monkeypatch.setattr("leaderboard.tabs.compare.MAX_MATRIX_EXPORT", 3)
    cut = exported(board, tab="compare", show="matrix")
    assert len(cut["rows"]) == 3 and all(row in whole for row in cut["rows"])
    assert "first 3 of" in cut["notes"][-1]
