"""Half T2, a quarter T5 and a quarter T6: every figure on the board agrees with that, worked out plainly."""

import json

import pandas as pd
import pytest

from eval_backend.benchmarks.event import generator
from eval_backend.benchmarks.event.card import UNBALANCED_WITH_T6
from eval_backend.benchmarks.event.records import T2, T5, T6
from eval_backend.running.publishing import Assignment
from eval_backend.suites.catalog import add_suite
from leaderboard import answers
from leaderboard.dataset import export_dataset
from leaderboard.queries.board import Board
from leaderboard.queries.calibration import reliability
from leaderboard.queries.scope import open_scope
from leaderboard.queries.shortcuts import margins
from leaderboard.web.rendering import render_page
from submissions.store.opening import open_store
from tests.support.board_reading import macro, plain_rows, query, view
from tests.support.boards import model, run_probe, settings_in
from tests.support.small_suites import SMALL_SUITE

SUITE = "weighed"
SOLVED = "A trivial rule solves"


def add(settings, folder, keep=lambda record: True):
    cell = (r for r in generator.generate_records() if (r["n_turns"], r["event_pos"], r["realization"]) == (4, 0.6, 0))
    (folder / "items.json").write_text(json.dumps([record for record in cell if keep(record)]))
    return add_suite(open_store(settings), settings, "event", folder / "items.json", SUITE)


@pytest.fixture(scope="module")
def weighed(tmp_path_factory):
    settings = settings_in(folder := tmp_path_factory.mktemp("weighed"))
    card, store = add(settings, folder), open_store(settings)
    assignment = Assignment.load(store, card, "test", "probe")
    runs = [run_probe(assignment, model(name, 1), skill) for name, skill in (("acme/owl", 0.95), ("acme/wren", 0.72))]
    return Board(store, settings), runs, [plain_rows(store, run) for run in runs]


def plainly(rows):
    return sum(macro([row for row in rows if row.condition == part]) for part in (T2, T2, T5, T6)) / 4


def test_scores_and_comparisons(weighed):
    board, (a, b), (rows_a, rows_b) = weighed
    assert plainly(rows_a) != pytest.approx(macro([row for row in rows_a if row.condition in (T2, T5, T6)]))
    (shown,) = (row for row in answers.scores(board, SUITE) if row["run"] == a.id)
    assert (shown["score"], a.summary.score) == pytest.approx((plainly(rows_a),) * 2)
    assert shown["families"]["home"] == pytest.approx(plainly([row for row in rows_a if row.family == "home"]))
    assert shown["metrics"]["T5"] == pytest.approx(macro([row for row in rows_a if row.condition == T5]))
    assert answers.compare(board, a.id, b.id, SUITE)["delta"] == pytest.approx(plainly(rows_a) - plainly(rows_b))


def test_a_skilled_run_beats_every_shortcut_and_a_weak_one_does_not(weighed):
    board, runs, _ = weighed
    verdicts = [margins(open_scope(board, SUITE), run).verdict for run in runs]
    assert verdicts == ["beats every shortcut", "does not beat a trivial rule"]


def test_cells_and_their_lists(weighed):
    board, (run, _), (rows, _) = weighed
    for among, expected in (("headline", plainly), ("all", macro)):
        shown = view(board, tab="breakdown", suite=SUITE, run=run.id, rows="framing", across="none", among=among)
        cell = shown.cells["incidental", None]
        assert cell.estimate.value == pytest.approx(expected([row for row in rows if row.framing == "incidental"]))
        ((_, subtotal),) = view(board, shown.cell_link(cell)).subtotals
        assert subtotal.estimate == cell.estimate
        assert ("counts 0.5" in render_page(board, shown.cell_link(cell))) == (among == "headline")


def test_calibration_counts_every_item_once(weighed):
    board, (run, _), _ = weighed
    bins = reliability(open_scope(board, SUITE), run, scaled=False)
    assert [1 - one.n_wrong / one.n_items for one in bins] == pytest.approx([one.accuracy.value for one in bins])


def test_the_exported_rows_give_the_score_again(weighed, tmp_path):
    board, (run, _), _ = weighed
    export_dataset(board, tmp_path, print)
    rows = pd.read_parquet(tmp_path / "rows.parquet").query("run == @run.id")
    sums = rows[["num", "den"]].mul(rows.weight, axis=0).groupby(rows.family).sum()
    assert (sums.num / sums.den).mean() == pytest.approx(run.summary.score)


def test_uneven_conditions_get_a_note(settings, tmp_path):
    card = add(settings, tmp_path, lambda record: record["condition"] != T6 or record["setup_frame"] == "incidental")
    assert UNBALANCED_WITH_T6 in card.notes


def test_the_board_says_where_a_trivial_rule_solves_a_suite(weighed, board):
    assert SOLVED not in render_page(weighed[0], query(tab="leaderboard", suite=SUITE))
    said = f"{SOLVED} {SMALL_SUITE}: switch-on-news scores 100.0%."
    assert said in render_page(board, query(tab="leaderboard", suite=SMALL_SUITE))
    assert any(said in note for note in answers.scores(board, SMALL_SUITE)[0]["notes"])
