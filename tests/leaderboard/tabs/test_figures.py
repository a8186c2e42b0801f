"""What a tab shows agrees with what is behind it, and says what it is."""

import re

import pytest

from eval_backend.running.runner import Runner
from leaderboard.queries.board import Board
from leaderboard.queries.traces import traces_of
from leaderboard.web.rendering import render_page
from submissions.records.suite import LITE
from tests.support.board_reading import exported, figures_in, listed_ids, query, view
from tests.support.boards import assignment_of, model
from tests.support.scripted_engine import ScriptedEngine

YES_OR_NO = "test/1/needs_approval"


@pytest.fixture(scope="module")
def pev(gated):
    return Board(gated.store, gated.settings)


def test_the_overview_draws_a_model_below_each_rule_that_it_does_not_beat(full_store, settings):
    assignment = assignment_of(full_store, "mpt-open", LITE, "full")
    golds = iter(item.gold if number % 4 == 0 else "No call." for number, item in enumerate(assignment.items))
    Runner(model("acme/owl", 1), ScriptedEngine(reply=lambda request, decoding: next(golds)), 999).run(assignment)
    board = Board(full_store, settings)
    overview = view(board, tab="overview").overview
    score, rule = overview.profiles[0].entries["mpt"].value, overview.shortcuts["mpt"].value
    (plot,) = figures_in(render_page(board, "tab=overview"))
    ((x, y),) = zip(plot["data"][0]["x"], plot["data"][0]["y"], strict=True)
    chance, line = [shape for shape in plot["layout"]["shapes"] if shape["x0"] < x < shape["x1"]]
    assert 0 < score < rule
    assert (chance["name"], chance["y0"]) == ("Chance", pytest.approx(0, abs=1e-3))
    below = pytest.approx(100 * (rule - score) / (1 - 2 / 9), abs=1e-3)
    assert (line["name"], line["y0"] - y) == ("Best trivial rule", below)


def test_the_funnel_accounts_for_every_item(board, scope, filled, rows):
    run = filled.runs["cot"]
    funnel, about = traces_of(scope, run).funnel, [row for row in rows("cot") if row.condition == "T2_implicit"]
    losses = [listed_ids(board, run=run.id, lost=n) for n in range(len(funnel.steps) + len(funnel.left_out))]
    lost = [item for loss in losses for item in loss]
    assert len(lost) == len(set(lost)) == len(about) - funnel.steps[-1].n_reached
    n_correct = funnel.steps[-1].n_reached + sum(group.n_correct for group in (*funnel.steps, *funnel.left_out))
    assert n_correct == sum(row.right for row in about)
    page = render_page(board, query(tab="run", run=run.id))
    assert f"covers {len(about)} of this run's {len(rows('cot')):,} items" in page
    assert f"{sum(row.answer is None for row in about)} left out: no answer, so not judged" in page


@pytest.mark.parametrize(("scaled", "stage"), [(None, "before the temperature"), ("1", "after the temperature")])
def test_a_confidence_says_its_stage_and_the_open_item_has_the_same(pev, gated, scaled, stage):
    params = {"tab": "items", "run": gated.runs["owl"].id, "scaled": scaled, "item": YES_OR_NO}
    shown = view(pev, **params)
    listed = next(row for row in shown.tables["items"].rows if row.id == YES_OR_NO)
    assert max(shown.opened.answers[0].probabilities[f" {stage}"]) == pytest.approx(listed.cells["confidence"])
    labels = re.findall(r">(Confidence[^<]*)</(?:th|label)>", render_page(pev, query(**params)))
    assert labels == [f"Confidence {stage}"] * 2
    assert f"Confidence is {stage}." in str(exported(pev, **params))


def test_each_plot_of_calibration_names_its_stage(pev, gated):
    plots = figures_in(render_page(pev, query(tab="calibration", run=gated.runs["owl"].id)))
    stages = [set(re.findall(r"(\w+) the temperature", str(plot))) for plot in plots]
    assert stages == [{"before"}, {"after"}, {"after"}]


def test_a_yes_or_no_question_reads_as_it_was_asked_and_exports_as_it_is_stored(pev, gated):
    params = {"tab": "items", "run": gated.runs["owl"].id, "f.family": "needs_approval"}
    text = re.sub(r"<[^>]*>", " ", render_page(pev, query(**params, item=YES_OR_NO)))
    assert "No, Yes" in text and "No or Yes" in text and not re.search(r"\b(true|false)\b", text)
    assert {row["gold"] for row in exported(pev, **params)["rows"]} == {"true", "false", "false or true"}


def test_compare_names_every_large_change(board, filled):
    shown = view(board, tab="compare", run=filled.runs["owl"].id, other="keep-stated")
    said = " ".join(shown.large_changes)
    large = {row.id for row in shown.tables["differences"].rows[1:] if abs(row.cells["delta"].delta) >= 0.1}
    assert {"T2", "T5"} <= large and "T0" not in large
    for row in shown.tables["differences"].rows[1:]:
        assert bool(re.search(rf"{re.escape(row.id.replace(':', ''))}(: A is|, \d)", said)) == (row.id in large)
    assert shown.large_changes[0].startswith("T5: A is") and "points below B" in shown.large_changes[0]


@pytest.mark.parametrize("tab", ["about", "overview", "leaderboard"])
def test_the_operators_notices_come_last_and_reach_no_visitor(board, filled, tab):
    visitors = Board(filled.store, filled.settings, for_visitors=True)
    own, public = (render_page(each, f"tab={tab}", lambda: ["Run `suites add`."]) for each in (board, visitors))
    assert own.index("suites add") > own.rindex("</section>") and "suites add" not in public
