import shutil
from statistics import fmean

import numpy as np
import pytest

from eval_backend.suites.catalog import prepare_suites
from eval_backend.suites.importing import import_upload
from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.queries.calibration import confidences
from leaderboard.queries.scope import open_scope
from leaderboard.queries.shortcuts import margins
from leaderboard.tabs import TABS
from leaderboard.web.rendering import render_page
from submissions.store.runs import Runs
from tests.support.board_reading import SERVER_FAILURE, exported, plain_rows, query, random_addresses, scored, view
from tests.support.boards import assignment_of, run_partial
from tests.support.gated_boards import GATED_SUITE, write_predictions

WITH_SCORES = [tab for tab in TABS if tab not in ("overview", "findings", "model", "submit", "queue", "about")]


def board_of(filled):
    return Board(filled.store, filled.settings)


@pytest.fixture
def without_data(store, settings):
    prepare_suites(store, only=GATED_SUITE)
    return Board(store, settings, for_visitors=True)


def test_reported_rows_show_on_every_tab_without_the_data(without_data):
    rows = answers.scores(without_data, GATED_SUITE)
    assert [(row["kind"], row["rank_low"], row["ci_low"]) for row in rows] == [("reported", None, None)] * 6
    for tab in TABS.keys() - {"model"}:  # a reported row has no page of its own
        page = render_page(without_data, query(tab=tab, suite=GATED_SUITE))
        assert 'role="alert"' not in page
        assert rows[0]["model"] in page or tab not in WITH_SCORES
    for address in random_addresses(without_data, GATED_SUITE, 100):
        assert SERVER_FAILURE not in render_page(without_data, address), address


def test_an_export_of_reported_figures_claims_no_bootstrap_and_no_zero(without_data):
    for table in ("leaderboard", "published"):
        assert exported(without_data, table=table)["interval_method"] == "none was computed here"
    assert {row["unparsed"] for row in exported(without_data, columns="unparsed")["rows"]} == {None}


def test_a_permalink_to_reported_rows_outlives_the_arrival_of_the_data(without_data, gated):
    before = exported(without_data)
    shutil.copytree(gated.store.root, without_data.store.root, dirs_exist_ok=True)
    link = before["permalink"].partition("?")[2]
    assert exported(without_data, link)["rows"] == before["rows"]
    assert 'role="alert"' not in render_page(without_data, link)


def test_a_reported_row_beside_our_runs_moves_none_of_them(gated, tmp_path):
    own, ours = gated.copy(tmp_path), answers.scores(board_of(gated), GATED_SUITE)
    owl = own.runs["owl"]
    manifest = owl.manifest.model_copy(update={"kind": "reported", "revision": None})
    reported = Runs(own.store).publish_totals(owl.model_copy(update={"id": "reported", "manifest": manifest}))
    board = board_of(own)
    rows = answers.scores(board, GATED_SUITE)
    assert [row for row in rows if row["kind"] != "reported"] == ours
    assert [row["rank_low"] for row in rows if row["kind"] == "reported"] == [None]
    assert view(board, tab="run", run="acme/owl-7b").entry.run.id == owl.id
    for address in ({"tab": tab, "run": run.id} for tab in WITH_SCORES for run in (owl, reported)):
        assert 'role="alert"' not in render_page(board, query(**address)), address


def test_a_board_with_only_the_public_store_shows_the_scores(gated, tmp_path):
    own = gated.copy(tmp_path)
    shutil.rmtree(own.store.holding(True).root)
    totals = [[(row["run"], row["score"]) for row in answers.scores(board_of(f), GATED_SUITE)] for f in (gated, own)]
    assert dict(totals[1]) == pytest.approx(dict(totals[0]))
    for tab in [*WITH_SCORES, "findings", "model"]:
        page = render_page(board_of(own), query(tab=tab, run=own.runs["owl"].id))
        assert 'role="alert"' not in page
        assert "private store" in page


def test_an_upload_takes_no_rank_and_moves_nobody(gated, tmp_path):
    own = gated.copy(tmp_path)
    board = board_of(own)

    def standing():
        others = exported(board, tab="compare", show="all", run="lab/finch")["rows"]
        return answers.scores(board, GATED_SUITE), others, view(board, tab="compare").a.run.id

    before = standing()
    file = write_predictions(tmp_path / "mine.jsonl", assignment_of(own.store, GATED_SUITE).items, 1)
    for name in ("lab/finch", "acme/owl-7b", "majority"):
        import_upload(own.store, own.settings, GATED_SUITE, [file], name, "Vera")
    rows, *rest = standing()
    assert ([row for row in rows if not row["uploaded_by"]], *rest) == before
    uploads = [row for row in rows if row["uploaded_by"]]
    assert [(row["score"], row["rank_low"]) for row in uploads] == [(1, None)] * 3
    assert "self-reported by Vera" in render_page(board, query(suite=GATED_SUITE))
    assert answers.compare(board, "acme/owl-7b", "majority", GATED_SUITE)["b"]["kind"] == "baseline"
    assert view(board, tab="run", mode="probe", run=own.runs["generate"].id).entry.run.id == own.runs["owl"].id


def test_the_count_beside_a_score_leaves_out_the_unscored_items(gated):
    (row,) = answers.scores(board_of(gated), GATED_SUITE, mode="probe", search="owl")
    assert row["n_items"] == len(scored(plain_rows(gated.store, gated.runs["owl"]))) == 114


def test_the_command_for_an_uncalibrated_run_fits_nothing(gated):
    commands = [view(board_of(gated), tab="run", run=gated.runs[name].id).command for name in ("owl", "wren")]
    assert [command.endswith("--no-fit") for command in commands] == [False, True]


def test_a_shortcut_that_skips_items_is_not_passed_over(gated):
    scope = open_scope(board_of(gated), GATED_SUITE)
    found = margins(scope, gated.runs["owl"], scope.card.families.index("pick_option"))
    assert found.over_best.low > 0
    assert found.verdict == "does not beat priciest, on the items that such a rule answers"


def test_chance_is_that_of_the_families_that_a_score_covers(gated, tmp_path):
    own = gated.copy(tmp_path)
    run = run_partial(assignment_of(own.store, GATED_SUITE), own.runs["owl"], "lab/picks", "pick_option")
    assert margins(open_scope(board_of(own), GATED_SUITE), run).over_chance.delta == pytest.approx(
        run.summary.score - 1 / 4
    )
    cells = view(board_of(own), tab="breakdown", run=own.runs["owl"].id, rows="type", across="none").cells
    assert {row: cell.chance for (row, _), cell in cells.items()} == {"choice": 1 / 4, "noul": 1 / 2}


def test_confidence_after_the_temperature_is_the_softmax_of_the_stored_logits(gated):
    run, board = gated.runs["owl"], board_of(gated)
    rows = plain_rows(gated.store, run)
    weights = [np.exp(np.array(row.logprobs) / run.calibration.temperature) for row in rows]
    wanted = {row.id: each.max() / each.sum() for row, each in zip(rows, weights, strict=True)}
    assert confidences(open_scope(board, GATED_SUITE), run, scaled=True) == pytest.approx(list(wanted.values()))
    bins = [row for row in view(board, tab="calibration", run=run.id).tables["reliability"].rows if "scaled" in row.id]
    mean = np.average([row.cells["confidence"] for row in bins], weights=[row.cells["n_items"] for row in bins])
    assert mean == pytest.approx(fmean(wanted[row.id] for row in scored(rows)))
    assert [view(board, row.links["n_wrong"]).window.total for row in bins] == [row.cells["n_wrong"] for row in bins]
