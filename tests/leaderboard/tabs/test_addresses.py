import html
import random
import re
from contextlib import suppress

import plotly.graph_objects as go
import pytest

from leaderboard.downloads import export_table
from leaderboard.queries.board import Board
from leaderboard.tables.export import FORMATS
from leaderboard.tabs import TABS
from leaderboard.tabs.address import Address
from leaderboard.web.rendering import render_page
from submissions.errors import PrefboardError
from tests.support.board_reading import BOARD_URL, SERVER_FAILURE, figures_in, query, random_addresses
from tests.support.boards import HOSTILE_SUITE
from tests.support.small_suites import SMALL_SUITE


def test_an_address_survives_being_written_and_read():
    draw = random.Random(0)

    def text():
        return "".join(draw.choices("ab &=?#%+;,@:/\n'\"<é中0", k=draw.randint(1, 8)))

    for _ in range(500):
        params = {text(): [text() for _ in range(draw.randint(1, 3))] for _ in range(draw.randrange(4))}
        assert Address.parse(str(Address(params))).params == params
        assert not re.search(r"[\s\"<>#]", str(Address(params)))


@pytest.mark.parametrize("given", ["-1", "nan", "inf", "1e400", "two"])
def test_a_bad_number_is_refused_by_name(given):
    with pytest.raises(PrefboardError, match="no good as 'size'"):
        Address({"size": given}).number("size")


@pytest.mark.parametrize(("suite", "count"), [(SMALL_SUITE, 200), (HOSTILE_SUITE, 100)])
def test_no_address_fails_on_the_server(board, suite, count):
    pages = {address: render_page(board, address) for address in random_addresses(board, suite, count)}
    assert [address for address, page in pages.items() if SERVER_FAILURE in page] == []
    assert sum('role="alert"' not in page for page in pages.values()) > count / 2
    assert not any(re.search(r"<(script|img|i)\b|>\s*(nan|None)\s*</(td|strong|dd)", page) for page in pages.values())


def test_no_export_fails_on_the_server(board):
    draw, written = random.Random(0), 0
    for address in random_addresses(board, HOSTILE_SUITE, 200, seed=1, row=["nothing"], table=["margins", "published"]):
        with suppress(PrefboardError):
            written += bool(export_table(board, f"{address}&format={draw.choice(list(FORMATS))}", BOARD_URL).text)
    assert written > 50


@pytest.mark.parametrize("name", ["run", "other", "suite", "request", "item"])
def test_a_name_too_long_for_a_file_is_merely_unknown(board, name):
    for tab in TABS:
        assert SERVER_FAILURE not in render_page(board, query(tab=tab, **{name: "a" * 300}))


@pytest.mark.parametrize("tab", TABS)
def test_an_empty_store_says_what_to_do(store, settings, tab):
    page = render_page(Board(store, settings), query(tab=tab))
    assert "suites add" in page or tab in ("submit", "queue", "about")
    assert SERVER_FAILURE not in page


def test_every_link_on_every_tab_opens(board, filled):
    pages = [render_page(board, query(tab=tab, run=filled.runs["hostile_cot"].id)) for tab in TABS]
    links = {html.unescape(link) for page in pages for link in re.findall(r'href="(\?[^"]*)"', page)}
    assert len(links) > 50
    assert [link for link in sorted(links) if 'role="alert"' in render_page(board, link)] == []


def test_a_row_names_an_adapters_base(board):
    assert "adapter aaaaaaa on acme/owl-7b@aaaaaaa" in render_page(board, "tab=leaderboard")


@pytest.mark.parametrize(("tab", "count"), [("leaderboard", 2), ("breakdown", 1), ("calibration", 2)])
def test_figures_are_valid_and_hold_no_tag_from_a_name(board, filled, tab, count):
    figures = figures_in(render_page(board, query(tab=tab, run=filled.runs["hostile"].id, draw="lines", rows="family")))
    assert len(figures) == count
    for figure in figures:
        assert go.Figure(figure).data
        assert not re.search("<(script|img|i)", str(figure))
