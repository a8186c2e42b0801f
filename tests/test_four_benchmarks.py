"""One submission, the four open suites, and the overview over them. The engine is scripted."""

import json
import re
import shutil
from statistics import fmean

import pytest

from eval_backend.memory.prefine.prompts import NO_MEMORY
from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.web.rendering import render_page
from submissions.queue.moderation import hide
from submissions.queue.planning import plan_tasks
from submissions.queue.requests import Queue
from submissions.store.folder import Store
from submissions.store.opening import open_store
from submissions.store.suites import Suites
from tests.support.board_reading import BOARD_URL, exported, figures_in, view
from tests.support.boards import model, settings_in
from tests.support.queueing import OWL, run_next
from tests.support.scripted_engine import ScriptedEngine, favouring, reply_by_chance

SUITES = ["event-open", "pev-open", "rpr-open", "mpt-open"]
WREN = model("acme/wren", 1)


def calls_the_first_function(request, decoding):
    """Only a run that answers something is ranked."""
    offered = re.search(r'Functions: \[{"name":"(\w+)"', request.messages[0].content)
    return f"{offered[1]}()" if offered else reply_by_chance(request, decoding)


@pytest.fixture(scope="module")
def board(prepared_store, tmp_path_factory):
    """Owl has the `lite` runs of a default submission, and wren only two of them."""
    settings = settings_in(tmp_path_factory.mktemp("four"))
    shutil.copytree(prepared_store, settings.store)
    store = open_store(settings)
    queue, suites = Queue(store, settings), Suites(store)
    tasks = plan_tasks(suites.runnable(), [], OWL)
    queue.add(
        OWL, [task for task in tasks if task.never_left_out or (task.split, task.mode) == ("lite", "prefine")], []
    )
    assert run_next(queue, ScriptedEngine(reply=calls_the_first_function)).status == "finished"
    for name in ("event-open", "rpr-open"):
        Runner(WREN, ScriptedEngine(), 5000).run(Assignment.load(store, suites.get(name), "lite", "probe"))
    return Board(store, settings)


def test_the_overview_holds_each_leaderboards_score_and_an_overall_only_for_all_four(board):
    owl, wren = answers.overview(board)
    assert (owl["model"], owl["split"], list(owl["suites"])) == (OWL.id, "lite", SUITES)
    cards = [board.suites.get(name) for name in SUITES]
    scores = [
        next(row for row in answers.scores(board, card.name, "lite", card.default_mode) if row["model"] == OWL.id)
        for card in cards
    ]
    assert [row | {"rerun": None} for row in owl["suites"].values()] == scores
    shares = [(row["score"] - card.chance) / (1 - card.chance) for row, card in zip(scores, cards, strict=True)]
    assert owl["overall"] == pytest.approx(fmean(shares)) and owl["ci_low"] < owl["overall"] < owl["ci_high"]
    assert wren["overall"] is None and [row is None for row in wren["suites"].values()] == [False, True, False, True]


def test_an_unranked_run_is_shown_and_feeds_no_overall(board, tmp_path):
    store = Store(shutil.copytree(board.store.root, tmp_path / "store"))
    mumbling = ScriptedEngine(score=lambda request: [value - 5 for value in favouring(0, request)], version="2")
    Runner(OWL, mumbling, 5000).run(Assignment.load(store, Suites(store).get("event-open"), "lite", "probe"))
    changed = Board(store, board.settings)
    owl, _ = answers.overview(changed)
    assert all(owl["suites"].values()) and owl["suites"]["event-open"]["rank_low"] is None
    assert (owl["overall"], owl["ci_low"]) == (None, None)
    assert "not ranked on event-open" in render_page(changed, "")


def test_a_model_with_no_probabilities_gets_an_overall_from_its_written_runs(board, tmp_path):
    store, served = Store(shutil.copytree(board.store.root, tmp_path / "store")), model("acme/served", 1)

    def reply(request, decoding):
        return f"{calls_the_first_function(request, decoding)} Rating: [[{len(str(request.messages)) % 9 + 1}]]"

    for name in SUITES:
        card = Suites(store).get(name)
        Runner(served, ScriptedEngine(reply=reply), 5000).run(Assignment.load(store, card, "lite", card.main_modes[-1]))
    changed = Board(store, board.settings)
    rows = {row["model"]: row for row in answers.overview(changed)}
    own, chances = rows[served.id], [board.suites.get(name).chance for name in SUITES]
    assert own["written"] == SUITES[:3] and rows[OWL.id]["overall"] == answers.overview(board)[0]["overall"]
    assert [entry["mode"] for entry in own["suites"].values()] == ["generate"] * 3 + ["full"]
    shares = [(entry["score"] - b) / (1 - b) for entry, b in zip(own["suites"].values(), chances, strict=True)]
    assert own["overall"] == pytest.approx(fmean(shares))
    assert "written answers count on event-open (generate)" in render_page(changed, "")

    lead = view(changed, tab="overview").lead
    first, second = sorted((rows[name]["overall"] for name in (OWL.id, served.id)), reverse=True)
    assert (lead.score.value, lead.gap.delta) == pytest.approx((first, first - second))
    assert ("more than noise" if lead.gap.low > 0 else "could be noise") in render_page(changed, "")


def test_the_board_opens_on_it_and_older_links_without_a_tab_still_open_the_leaderboard(board):
    page = render_page(board, "")
    assert 'data-tab="overview"' in page and "Showing lite" in page
    owl, wren = figures_in(page)[0]["data"]
    assert (owl["mode"], len(owl["y"]), wren["mode"], len(wren["y"])) == ("lines+markers", 4, "markers", 2)
    assert "board/export?tab=overview&amp;table=overview" in page
    assert 'data-tab="leaderboard"' in render_page(board, "suite=pev-open")


def test_official_and_open_suites_are_never_mixed(board):
    assert answers.overview(board, "official") == []
    assert "-open" not in str(view(board, tab="overview", suites="official").tables["overview"].columns)
    keys = [board.suites.get(name).key for name in ("event-open", "pev")]
    assert list(view(board, tab="overview", version=keys, split="lite").overview.present) == ["event"]


def test_its_export_names_every_suite_and_its_permalink_holds_still(board, tmp_path):
    table = exported(board, tab="overview")
    assert table["suite"] == ", ".join(SUITES) and table["rows"][1]["pev"] is None
    assert len(table["runs"]) == 6 + len(SUITES)  # the models' runs, and each suite's best shortcut
    later = Store(shutil.copytree(board.store.root, tmp_path / "store"))
    Runner(WREN, ScriptedEngine(), 5000).run(Assignment.load(later, Suites(later).get("mpt-open"), "lite", "full"))
    changed = Board(later, board.settings)
    assert exported(changed, tab="overview")["rows"][1]["mpt"] is not None
    assert exported(changed, table["permalink"].removeprefix(f"{BOARD_URL}/"))["rows"] == table["rows"]

    hide(changed.queue, changed.queue.all()[0].id)
    assert [row["model"] for row in answers.overview(changed)] == [WREN.id]
    assert OWL.id not in [row["model"] for row in answers.scores(changed, "event-open")]


def test_an_item_shows_its_benchmarks_tables_and_the_chat_as_sent(board):
    first = next(answers.items(board, OWL.id, "mpt-open", mode="prefine"))
    (growth,) = [panel for panel in first["panels"] if panel["title"] == "How the memory grew"]
    assert "I weighed both" in growth["rows"][0][growth["columns"].index("Reasoning")]
    page = render_page(board, f"tab=items&suite=mpt-open&mode=prefine&item={first['id']}")
    assert page.count('class="panel"') == len(first["panels"])
    run = next(run for run in board.runs.all() if run.manifest.mode == "prefine")
    assert first["messages"] == json.loads(board.runs.rows(run)["extra"][0].as_py())["messages"]
    # The suite's own copy of the chat has a blank where the memory goes.
    sent = first["messages"][0]["content"]
    assert f"Memory of this user: {NO_MEMORY}" in sent and "[the memory that PRefine built]" not in sent + page


def test_costs_are_plotted_apart_for_every_mode(board):
    plots = view(board, suite="mpt-open").by_cost
    assert "prompt_tokens" in [metric.name for metric, _ in plots]
    assert all({trace["name"] for trace in plot["data"]} <= {"full", "prefine"} for _, plot in plots)
    assert view(board, suite="event-open").by_cost == []
