"""A model's page, and the report made of it."""

import re
from xml.etree import ElementTree

import pytest
import yaml
from huggingface_hub import parse_eval_result_entries

from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.web.rendering import render_page
from submissions.store.opening import open_store
from tests.support.board_reading import headline, listed_ids, macro, plain_rows, view
from tests.support.boards import HOSTILE_MODEL, assignment_of, model, settings_in
from tests.support.gated_boards import SECRET
from tests.support.planted import run_planted
from tests.support.small_suites import SMALL_SUITE, add_small_suite


def test_it_has_every_run_of_the_model_and_the_leaderboards_figures(board, filled):
    page = view(board, tab="model", model="ACME/owl-7b")
    own = {filled.runs[name].id for name in ("owl", "owl_lite", "cot", "generate", "hostile_rival")}
    assert {row.id for row in page.tables["runs"].rows} == own
    place = next(row for row in page.tables["places"].rows if row.id == filled.runs["owl"].id)
    scores = {row["run"]: row for row in answers.scores(board, SMALL_SUITE, "test", "probe")}
    assert place.cells["score"].low == scores[place.id]["ci_low"]
    best = max(row["score"] for row in scores.values() if row["kind"] == "baseline")
    assert place.cells["margin"].delta == pytest.approx(scores[place.id]["score"] - best)
    assert f"--suite {SMALL_SUITE} --split test --mode probe" in "".join(page.commands)


def test_each_commit_is_an_entrant_with_a_page_of_its_own(board, filled):
    first, second = (view(board, tab="model", model=f"acme/wren-1b@{commit}") for commit in "ab")
    assert first.tables["runs"].rows == second.tables["runs"].rows and len(first.entrants) == 2
    assert [page.tables["places"].rows[0].id for page in (first, second)] == [
        filled.runs[name].id for name in ("wren_a", "wren_b")
    ]
    assert "no ranked run" in render_page(board, "tab=model&model=acme/mumbler-135m")
    assert "There is no run of" in render_page(board, "tab=model&model=random")


def test_a_planted_weakness_is_the_worst_slice_and_chance_makes_none(tmp_path):
    store = open_store(settings := settings_in(tmp_path))
    add_small_suite(store, settings, tmp_path / "small", families=4, events=8)
    test, board = assignment_of(store), Board(store, settings)
    run = run_planted(test, model("acme/weak", 1), lambda item: 0.4 if item.facets["force"] == "push" else 0.8)
    worst = view(board, tab="model", model="acme/weak").tables["slices"].rows[0]
    rows = headline(plain_rows(store, run))
    inside, outside = ([row for row in rows if row.force == force] for force in ("push", "pull"))
    assert (worst.cells["slice"], worst.cells["reading"]) == ("Force is push", "really worse")
    assert worst.cells["gap"].delta == pytest.approx(macro(inside) - macro(outside))
    assert listed_ids(board, worst.links["slice"]) == [row.id for row in inside]
    for number in range(5):
        run_planted(test, model(f"acme/even-{number}", 1), lambda item: 0.7)
        found = view(board, tab="model", model=f"acme/even-{number}").tables["slices"].rows
        assert {row.cells["reading"] for row in found} == {"could be noise"}
        assert all(row.cells["gap"].high > 0 for row in found)


def test_the_report_is_read_back_by_the_hubs_own_parser(filled, board, cli, tmp_path):
    done = cli(filled.settings, "report", "acme/owl-7b", "--out", tmp_path, "--dataset", "acme/results", "--json")
    assert {str(file) for file in tmp_path.rglob("*") if file.is_file()} == set(done.value["files"])
    text = (tmp_path / ".eval_results" / f"prefboard-{SMALL_SUITE}.yaml").read_text()
    entries = {entry.task_id: entry for entry in parse_eval_result_entries(yaml.safe_load(text))}
    entry, run = entries[f"{SMALL_SUITE}_test_probe"], filled.runs["owl"]
    assert (entry.dataset_id, entry.value) == ("acme/results", pytest.approx(run.summary.score, abs=1e-6))
    assert run.id in entry.notes and len(entries) == 4
    section = (tmp_path / "prefboard.md").read_text()
    assert f"{100 * run.summary.score:.1f}" in section and "](prefboard.svg)" in section and "The paper" in section
    assert run.id in (tmp_path / "prefboard.bib").read_text()
    assert cli(filled.settings, "report", "acme/owl-7b").out.startswith("## Prefboard")


def test_hostile_text_stays_text_in_a_report(filled, cli, tmp_path):
    assert cli(filled.settings, "report", filled.runs["hostile"].id, "--out", tmp_path).status == 0
    figure = ElementTree.parse(tmp_path / "prefboard.svg")
    assert HOSTILE_MODEL in figure.getroot()[0].text and not [e for e in figure.iter() if "script" in e.tag]
    outside_code = re.sub(r"(?m)^    .*$", "", (tmp_path / "prefboard.md").read_text())
    assert "<script" not in outside_code and "[link](" not in outside_code
    assert "\\input" not in (tmp_path / "prefboard.bib").read_text()


def test_a_gated_suites_report_holds_aggregates_only(gated, cli, tmp_path):
    assert cli(gated.settings, "report", "acme/owl-7b", "--out", tmp_path).status == 0
    written = "".join(file.read_text() for file in tmp_path.rglob("*") if file.is_file())
    assert "pev_test_probe" in written and "pev_val" not in written and SECRET not in written


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["acme/nobody"], "There is no run of"),
        (["acme/mumbler-135m"], "no ranked run"),
        (["acme/owl-7b", "--dataset", "results"], "ORG/NAME"),
        (["acme/owl-7b", "--out", __file__], "cannot be written"),
    ],
)
def test_a_report_that_cannot_be_made_says_why(filled, cli, arguments, message):
    done = cli(filled.settings, "report", *arguments)
    assert done.status and message in done.err
