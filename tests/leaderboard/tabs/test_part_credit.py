"""The tabs on scores that are not plain accuracy: MPT's F1, and RPR's ties."""

import pytest

from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from eval_backend.suites.catalog import add_suite
from leaderboard.queries.board import Board
from leaderboard.web.rendering import render_page
from submissions.store.opening import open_store
from tests.support.board_reading import SERVER_FAILURE, figures_in, random_addresses, view
from tests.support.boards import model, settings_in
from tests.support.mpt_files import write_files
from tests.support.rpr_files import parts, rating, rpr_row, run_rpr, write_rows
from tests.support.scripted_engine import ScriptedEngine

OWL, WREN = model("acme/owl", 1), model("acme/wren", 1)


def blind_to_scenarios(request):
    response, context = parts(request)
    return rating(7 if context.startswith("Criterion") and response.split()[0] in context else 1)


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """Owl has `lite` on both official suites, and `test` on one."""
    folder = tmp_path_factory.mktemp("part-credit")
    settings = settings_in(folder)
    store = open_store(settings)
    write_rows(folder / "rpr" / "test.jsonl", map(rpr_row, range(6)))
    rpr = add_suite(store, settings, "rpr", folder / "rpr")
    mpt = add_suite(store, settings, "mpt", write_files(folder / "mpt"))
    for split in ("lite", "test"):
        run_rpr(store, rpr, ScriptedEngine(score=blind_to_scenarios), model=OWL, split=split)
    for pinned, call in ((OWL, 'BookInn(wifi="True", stars="1")'), (WREN, 'BookInn(stars="1", wifi="True")')):
        engine = ScriptedEngine(reply=lambda request, decoding, call=call: call)
        Runner(pinned, engine, 99).run(Assignment.load(store, mpt, "lite", "full"))
    return Board(store, settings)


@pytest.mark.parametrize(
    ("suite", "other", "n_partly_right"), [("rpr", "longer-response", 12), ("mpt", WREN.id, 2)], ids=["ties", "F1"]
)
def test_compare_says_how_many_of_its_wrong_items_earn_credit(board, suite, other, n_partly_right):
    page = render_page(board, f"tab=compare&suite={suite}&run={OWL.id}&other={other}")
    assert f"On {n_partly_right} of them a run earns part credit" in page


@pytest.mark.parametrize("suite", ["rpr", "mpt"])
def test_a_list_shows_the_part_credit_behind_its_score(board, suite):
    shown = view(board, tab="items", suite=suite, run=OWL.id)
    partly = [row for row in shown.tables["items"].rows if 0 < (row.cells["credit"] or 0) < 1]
    assert partly and all(row.cells["outcome"] != "correct" for row in partly)
    assert "Part credit counts" in render_page(board, str(shown.page.address))
    assert view(board, tab="items", suite=suite, run=OWL.id, outcome="wrong").subtotals == []


def test_no_judge_is_offered_where_none_exists_and_costs_are_drawn_against_the_best_shortcut(board):
    assert "prefboard judge" not in render_page(board, f"tab=run&suite=mpt&run={OWL.id}")
    plots = figures_in(render_page(board, "suite=mpt"))
    assert len(plots) > 2 and all(plot["layout"]["shapes"][-1]["name"].startswith("Best shortcut") for plot in plots)


@pytest.mark.parametrize(("suite", "has_chance"), [("rpr", True), ("mpt", False)])
def test_the_score_of_an_empty_answer_is_never_called_chance(board, suite, has_chance):
    for tab in ("shortcuts", "breakdown"):
        assert (" chance" in render_page(board, f"tab={tab}&suite={suite}")) == has_chance
    forest = figures_in(render_page(board, f"suite={suite}"))[0]
    assert ("Chance" in [line["name"] for line in forest["layout"]["shapes"]]) == has_chance


@pytest.mark.parametrize(("suite", "has_options"), [("rpr", True), ("mpt", False)])
def test_items_lists_options_only_where_there_are_some(board, suite, has_options):
    columns = view(board, tab="items", suite=suite).tables["items"].columns
    assert ("options" in [column.key for column in columns]) == has_options


def test_the_overview_stays_on_lite_while_test_has_fewer_results_and_says_when_data_is_not_the_release(board):
    page = render_page(board, "tab=overview&suites=official")
    assert "Showing lite, since no model has as many results on test" in page
    assert "do not have the SHA-256 hashes" in page and "On mpt it is that of an empty answer" in page


@pytest.mark.parametrize("suite", ["rpr", "mpt"])
def test_no_address_breaks_a_tab(board, suite):
    for address in random_addresses(board, suite, 24):
        assert SERVER_FAILURE not in render_page(board, address), address
