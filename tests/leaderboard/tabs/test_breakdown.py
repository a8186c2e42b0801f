"""A Breakdown cell and the list that it opens show the same figures."""

import re
from functools import partial

import pytest

from leaderboard.queries.board import Board
from leaderboard.queries.breakdown import selections_of
from leaderboard.stats import estimates
from leaderboard.tables.model import cell_text
from leaderboard.web.rendering import render_page
from submissions.settings import Settings
from submissions.store.folder import Store
from tests.support.board_reading import query, view


@pytest.fixture(scope="module")
def open_suites(prepared_store):
    return Board(Store(prepared_store), Settings(store=str(prepared_store)))


@pytest.mark.parametrize(
    ("suite", "run"),
    [("event-open", "random"), ("pev-open", "majority"), ("rpr-open", "longer-response"), ("mpt-open", "last-value")],
)
def test_every_cell_of_every_facet_and_metric_equals_its_list(open_suites, monkeypatch, suite, run):
    monkeypatch.setattr("leaderboard.queries.breakdown.estimates", partial(estimates, n_resamples=200))
    card, n_cells = open_suites.suites.get(suite), 0
    grids = [{"rows": facet.name, "across": "none"} for facet in card.all_facets]
    for grid in [*grids, *({"among": name} for name in selections_of(card))]:
        shown = view(open_suites, tab="breakdown", suite=suite, split="lite", run=run, **grid)
        for cell in shown.cells.values():
            listed = view(open_suites, shown.cell_link(cell))
            ((_, subtotal),) = listed.subtotals
            assert (listed.window.total, subtotal.estimate) == (cell.n_items, cell.estimate), (grid, cell)
            counts = [int(n.replace(",", "")) for _, label in listed.outcomes for n in re.findall(r"\((.+)\)", label)]
            assert sum(counts) >= cell.n_items
            n_cells += 1
    assert n_cells > 20


def test_the_list_prints_the_cells_score_and_counts_outcomes_within_it(board, filled, rows):
    shown = view(board, tab="breakdown", run=filled.runs["cot"].id, rows="condition", across="none")
    cell = shown.cells["T2_implicit", None]
    page = render_page(board, shown.cell_link(cell))
    assert f"<strong>{cell_text('estimate', cell.estimate).removesuffix(' †')}</strong> on these" in page
    assert f">correct ({sum(row.right for row in rows('cot') if row.condition == 'T2_implicit')})<" in page


def test_a_grid_of_one_cell_says_why_and_is_never_the_default(open_suites):
    lite = {"tab": "breakdown", "suite": "event-open", "split": "lite"}
    page = render_page(open_suites, query(**lite, rows="length", across="position"))
    assert "length is 4; position is 0.6. The split lite holds no other value. Every event in the reference" in page
    assert "Length (turns) (one value here)" in page
    for suite in ("event-open", "pev-open", "rpr-open", "mpt-open"):
        shown = view(open_suites, **{**lite, "suite": suite})
        assert shown.one_value is None and len(shown.cells) > len(shown.row_values) > 1


def test_what_a_grid_adds_to_the_headline_or_leaves_out_is_said(board, filled, rows):
    notes = " ".join(view(board, tab="breakdown", run=filled.runs["owl"].id).tables["breakdown"].notes)
    assert "the headline counts only where condition is T0_no_evidence or T2_implicit" in notes
    assert f"the {sum(row.outcome == 'unscored' for row in rows('owl'))} unscored items" in notes
