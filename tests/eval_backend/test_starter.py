"""The runs that ship in the package. `make rescore-starter` follows a reader, and `make starter` a prompt."""

from collections import Counter

import pytest

from eval_backend.methods.finding import installed_method
from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from eval_backend.running.stored_outputs import matches_in, reader_of, scored_again
from eval_backend.starter.plan import PLAN, Work
from eval_backend.starter.rebuild import missing
from eval_backend.starter.shipped import FOLDER, install_starter_runs, shipped_runs
from eval_backend.suites.preparing import prepare_store
from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.tabs import TABS
from leaderboard.web.rendering import render_page
from submissions.records.decoding import changed_settings
from submissions.records.request import PinnedModel
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from tests.support.board_reading import BOARD_URL, exported, view
from tests.support.scripted_engine import ScriptedEngine
from tests.support.sites import KINDS, site_of

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_they_are_the_planned_ones_and_weigh_under_fifteen_megabytes():
    made = [run.manifest for run in shipped_runs() if run.manifest.split != "val"]
    shipped = Counter((m.model, m.suite, m.mode, m.split, m.method) for m in made)
    assert shipped == Counter(Work(model, *work) for model, planned in PLAN.items() for work in planned)
    assert {run.manifest.engine["engine"] for run in shipped_runs()} == {"transformers"}
    assert sum(file.stat().st_size for file in FOLDER.rglob("*.*")) < 15e6


def test_no_suite_prompt_or_reader_has_changed_under_them(full_store, settings):
    store, assignments = full_store, {}
    install_starter_runs(store)
    for run in shipped_runs():
        manifest = run.manifest
        place = manifest.suite, manifest.split, manifest.mode
        if place not in assignments:
            assignments[place] = Assignment.load(store, Suites(store).get(manifest.suite), *place[1:])
        now = assignments[place]
        then = manifest.suite_hash, manifest.prompt_hash, run.id
        assert then == (now.card.hash, now.prompt_hash, manifest.new_run_id()), place
        # A run that was scored again keeps the decoding that its replies were written with.
        assert manifest.decoding.items() >= reader_of(now).items(), place
        assert manifest.derived_from or not changed_settings(manifest.decoding, now.benchmark.decoding(now.mode)), place
        assert not manifest.method or installed_method(manifest.method, settings).settings == manifest.method_settings
        matches = matches_in(run, now)
        again = [(row.outcome, row.answer, row.num) for row in scored_again(now, matches)]
        assert again == [(row.outcome, row.answer, row.num) for _, _, row in matches], place


@pytest.fixture
def board(full_store, settings):
    return Board(full_store, settings)


def test_a_first_start_shows_them_on_every_tab_with_no_network(board):
    cited = exported(board, suite="event-open", split="lite")
    install_starter_runs(board.store)
    assert exported(board, cited["permalink"].removeprefix(f"{BOARD_URL}/"))["rows"] == cited["rows"]
    assert {run.id for run in shipped_runs()} <= {run.id for run in board.runs.all()}
    for tab in TABS.keys() - {"submit", "queue", "about"}:
        page = render_page(board, f"tab={tab}")
        assert 'role="alert"' not in page and ("SmolLM2" in page or "flan-t5" in page), tab
    assert next(row for row in answers.overview(board) if row["model"] == SMALLEST)["overall"] is not None
    front = view(board, tab="overview")
    assert len(front.findings) == 3 and front.lead.rival and front.example.row.outcome == "wrong"
    assert "86.5% of the time when told of it, and 1.0% when left to infer it" in render_page(board, "tab=findings")
    thinking = next(run for run in shipped_runs() if run.manifest.mode == "think")
    funnel = view(board, tab="run", run=thinking.id).traces.funnel
    assert funnel.judgement.passed and funnel.judgement.n_verdicts >= 150 and funnel.n_items == 40
    traced = next(answers.items(board, SMALLEST, "mpt-open", mode="prefine"))
    assert traced["messages"] and traced["reply"]


def test_a_trained_model_is_set_against_a_base_that_an_earlier_release_ran(board):
    install_starter_runs(board.store)
    page = render_page(board, "tab=model&model=SmolLM2-135M-Instruct-pev")
    changed = page.partition("What training changed")[2].partition("</table>")[0]
    assert all(f"{name}-open lite" in changed for name in ("event", "pev", "rpr", "mpt"))
    # The table has several warnings, so each dagger says which is its own.
    assert changed.count("†") == changed.count("†<sup>") > 0


def test_only_what_is_not_shipped_is_built(full_store, monkeypatch):
    assert missing(full_store) == []
    monkeypatch.setitem(PLAN, "acme/owl", [("rpr-open", "probe")])
    assert missing(full_store) == [Work("acme/owl", "rpr-open", "probe")]


def test_a_stores_own_run_is_never_displaced(board):
    shipped = next(r for r in shipped_runs() if (r.manifest.suite, r.manifest.mode) == ("event-open", "probe"))
    model = PinnedModel(id=shipped.manifest.model, revision=shipped.manifest.revision)
    assignment = Assignment.load(board.store, board.suites.get("event-open"), "lite", "probe")
    own = Runner(model, ScriptedEngine(dtype="float32"), 5000).run(assignment)
    install_starter_runs(board.store)
    assert Runs(board.store).get(shipped.id) is None
    assert own.id in [row["run"] for row in answers.scores(board, "event-open")]


@pytest.mark.parametrize("kind", KINDS)
def test_every_machine_on_a_store_reads_them(kind, tmp_path):
    with site_of(kind, tmp_path) as site:
        first = site.queue("space", starter=True)
        prepare_store(first.store, first.settings, "rpr-open")
        other = site.queue("reader")
        board = Board(other.store, other.settings)
        shown = {row["run"]: row["score"] for row in answers.scores(board, "rpr-open") if row["kind"] == "model"}
        expected = {run.id: run.summary.score for run in shipped_runs() if run.manifest.suite == "rpr-open"}
        assert shown == pytest.approx(expected) and next(answers.items(board, SMALLEST, "rpr-open"))["messages"]
