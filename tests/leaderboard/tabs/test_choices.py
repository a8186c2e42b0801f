"""A view keeps what the visitor chose, or says what it had to change."""

import html
import re

import pytest

from eval_backend.judges.judging import judge_run
from leaderboard.queries.board import Board
from leaderboard.tabs import tab_of
from leaderboard.tabs.address import Address
from leaderboard.web.rendering import render_page
from tests.support.board_reading import exported, query, view
from tests.support.boards import HOSTILE_SUITE, assignment_of, fair_verdict, model, run_probe
from tests.support.scripted_engine import ScriptedEngine
from tests.support.small_suites import SMALL_SUITE


@pytest.mark.parametrize(
    ("address", "tab"),
    [
        *(("utm_source=x", "overview"), ("ref=x&logs=container", "overview"), ("suites=open&split=lite", "overview")),
        *(("ref=x&suite=s", "leaderboard"), ("search=owl", "leaderboard"), ("tab=about&suite=s", "about")),
    ],
)
def test_only_the_boards_own_parameters_choose_the_tab(address, tab):
    assert tab_of(Address.parse(address)) == tab


@pytest.mark.parametrize(
    ("asked", "place", "shown", "told"),
    [
        (("owl", "wren_a"), {"mode": "cot"}, ("cot", "wren_cot"), None),
        (("owl", "cot"), {}, ("owl", "cot"), None),
        (("owl", "cot"), {"mode": "cot"}, ("cot", "owl"), "A and B would be the same run, so B is now acme/owl-7b@"),
        (("owl", "trained"), {"mode": "cot"}, ("cot", "trained"), "no run on event-small test in mode cot, so B is"),
        (("owl", "wren_b"), {"mode": "cot"}, ("cot", "wren_b"), "acme/wren-1b@bbbbbbb"),
        (("owl", "owl"), {}, ("owl", "trained"), "the same run, so B is now acme/parrot-3b."),
        (("owl", "trained"), {"suite": HOSTILE_SUITE}, ("hostile_rival", "hostile"), "acme/parrot-3b has no run on"),
        (("trained", "owl"), {"suite": HOSTILE_SUITE}, ("hostile", "hostile_rival"), "acme/parrot-3b has no run on"),
    ],
)
def test_compare_keeps_the_pair_or_says_why_not(board, filled, asked, place, shown, told):
    run, other = (filled.runs[name].id for name in asked)
    pair = view(board, tab="compare", run=run, other=other, **place)
    assert [pair.a.run.id, pair.b.run.id] == [filled.runs[name].id for name in shown]
    assert [told in change for change in pair.page.changes.values()] == ([True] if told else [])
    assert pair.a.run.id not in dict(pair.page.run_options(pair.b, every_mode=True))


def test_a_run_that_is_missing_is_named_and_comes_back_with_its_split(board, filled):
    wanted = filled.runs["trained"].id
    address = query(tab="breakdown", run=wanted, split="lite")
    told = "acme/parrot-3b has no run on event-small lite in mode probe, so this shows acme/owl-7b."
    assert told in render_page(board, address)
    back = view(board, view(board, address).page.scope_link(), split="test")
    assert (back.subject.run.id, back.page.changes) == (wanted, {})


@pytest.mark.parametrize(
    "params",
    [
        *({"t.Tag": "identifies_event"}, {"lost": 1}, {"confidence": "0.8 to 1"}, {"order": "unsure"}),
        *({"f.condition": "T9"}, {"f.colour": "red"}, {"cell": "only_a"}, {"scaled": 1}),
    ],
)
def test_a_filter_that_has_no_control_is_taken_off_with_a_word(board, filled, params):
    listed = view(board, tab="items", run=filled.runs["generate"].id, **params)
    assert listed.window.total == filled.runs["generate"].summary.n_items
    assert list(listed.page.changes) == list(params)
    assert not Address.parse(listed.page.link()).only(*params).params


@pytest.mark.parametrize("params", [{"outcome": "too_long"}, {"outcome": "TOO_LONG"}, {"t.Parse method": "never"}])
def test_a_filter_that_no_item_passes_is_shown_in_its_menu(board, filled, params):
    page = render_page(board, query(tab="items", run=filled.runs["cot"].id, **params))
    assert re.search(r"selected>(too long|never) \(0\)<", page) and "No item passes" in page


def test_a_contrast_that_its_menus_cannot_show_is_taken_off_with_a_word(board):
    shown = view(board, tab="breakdown", rows="family", first="T0_no_evidence")
    assert shown.page.changes == {"first": "Your own contrast is off, since the row 'T0_no_evidence' is not here."}


def test_chosen_rows_are_exported_whatever_hides_them(board, filled):
    wanted = [filled.runs[name].id for name in ("trained", "owl")]
    assert [row["run"] for row in exported(board, search="wren", kind="baseline", row=wanted)["rows"]] == wanted


def test_a_permalink_pins_judgements_and_one_from_before_that_shows_them_all(own):
    board, run = Board(own.store, own.settings), own.runs["wren_cot"]
    link = view(board, tab="items", run=run.id).page.permalink()
    judge = ScriptedEngine(reply=lambda request, _: fair_verdict(request.messages[0].content))
    judge_run(own.store, run, judge, "acme/later")
    assert [judgement.judge for judgement in view(board, link).traces.judgements] == ["acme/lazy"]
    assert view(board, link).page.permalink() == link
    assert f"suite={run.manifest.suite_key}&" in view(board, link).page.goto("leaderboard")
    released = view(board, link, judged=None)
    assert released.traces.funnel and view(board, released.page.permalink()).traces.funnel


def test_a_pin_holds_all_that_the_board_had_on_whichever_tab_it_is_taken_to(own):
    board = Board(own.store, own.settings)
    pinned = view(board, view(board, suite=SMALL_SUITE, split="lite").page.permalink()).page
    before = exported(board, suite=HOSTILE_SUITE)["rows"]
    run_probe(assignment_of(own.store, HOSTILE_SUITE, "lite"), model("acme/new", 1), 0.9)
    assert exported(board, pinned.tab_link("leaderboard"), suite=HOSTILE_SUITE)["rows"] == before


def test_the_overviews_permalink_and_cards_pin_every_suite(full_store, settings):
    board = Board(full_store, settings)
    run_probe(assignment_of(full_store, "pev-open", "lite"), model("acme/owl", 1), 0.9)
    link = view(board, tab="overview", suite="pev-open", mode="probe").page.permalink()
    assert "suite" not in Address.parse(link).params and len(Address.parse(link).many("version")) == 4
    run_probe(assignment_of(full_store, "pev-open", "lite"), model("acme/later", 1), 0.9)

    page = render_page(board, link)
    cards = [render_page(board, html.unescape(card)) for card in re.findall(r'class="card" href="([^"]*)"', page)]
    assert ["acme/owl" in card for card in cards[:4]] == [False, True, False, False]
    assert not any("acme/later" in shown for shown in (page, *cards))

    run_probe(assignment_of(full_store, "pev-open", "test"), model("acme/owl", 1), 0.9)
    assert "Showing lite, which has 2 models. So far test has 1 model." in render_page(board, "")
