"""A visitor gets no score over fewer than 10 gated items on any tab, and is told so exactly where one is left out."""

import pytest

from leaderboard.queries.board import Board
from leaderboard.web.rendering import render_page
from tests.support.board_reading import query, view
from tests.support.boards import assignment_of, run_partial
from tests.support.gated_boards import GATED_SUITE

RULE = "so no score over fewer than 10 items is shown"


@pytest.fixture(scope="module")
def boards(gated):
    return Board(gated.store, gated.settings), Board(gated.store, gated.settings, for_visitors=True)


@pytest.fixture
def strict(gated, monkeypatch):
    """A board on which needs_approval, with its 54 scored items, is a small group, and pick_option is not."""
    monkeypatch.setattr("leaderboard.queries.small_groups.MIN_GATED_ITEMS", 55)
    return Board(gated.store, gated.settings, for_visitors=True)


@pytest.mark.parametrize(
    ("params", "hides"),
    [
        ({"tab": "breakdown", "rows": "variant", "across": "family"}, "2 cells are left out"),
        ({"tab": "breakdown", "rows": "variant", "first": "clean", "second": "override"}, "override&#39; is left out"),
        ({"tab": "calibration"}, "left out"),
        ({"tab": "breakdown", "rows": "family", "across": "none"}, None),
        ({"tab": "compare"}, None),
        ({"tab": "leaderboard"}, None),
    ],
)
def test_the_note_stands_where_something_is_left_out_and_nowhere_else(gated, boards, params, hides):
    operator, visitor = (render_page(board, query(run=gated.runs["owl"].id, **params)) for board in boards)
    assert RULE not in operator
    assert (RULE in visitor) == bool(hides) and (hides or "") in visitor
    assert "to read" not in visitor


def test_every_tab_leaves_out_the_same_family(gated, strict):
    shown = {
        tab: view(strict, tab=tab, run=gated.runs["owl"].id, rows="family", across="none")
        for tab in ("leaderboard", "compare", "shortcuts", "breakdown")
    }
    families = shown["leaderboard"].page.subject().score.families
    assert families["needs_approval"] is None and families["pick_option"] > 0
    for tab, name in (("compare", "differences"), ("shortcuts", "families"), ("breakdown", "breakdown")):
        ids = " ".join(row.id for row in shown[tab].tables[name].rows)
        assert "Family: pick_option" in ids or tab != "compare"
        assert "pick_option" in ids and "needs_approval" not in ids and "Without" not in ids
    for tab in shown:
        assert "fewer than 55 items" in render_page(strict, str(shown[tab].page.address)), tab


def test_a_view_that_the_rule_empties_says_so(gated, strict, tmp_path):
    run = gated.runs["owl"].id
    page = render_page(strict, query(tab="calibration", run=run))
    assert "bins are left out" in page and "gives no probabilities" not in page

    own = gated.copy(tmp_path)
    few = run_partial(assignment_of(own.store, GATED_SUITE), gated.runs["owl"], "lab/few", "needs_approval")
    board = Board(own.store, own.settings, for_visitors=True)
    assert view(board, tab="run", run=few.id).entry.score.estimate is None
    for tab, untrue in (("breakdown", "no scored item"), ("compare", "no headline"), ("shortcuts", "no headline")):
        page = render_page(board, query(tab=tab, run=few.id, other=run))
        assert "fewer than 55 items" in page and untrue not in page, tab
