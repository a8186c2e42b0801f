"""Claims are tested on planted models, whose true gaps are known. Every figure is checked against the plain rows."""

import json
import shutil
from statistics import fmean

import pytest

from eval_backend.benchmarks.event.records import T1, T2, T3
from eval_backend.running.runner import Runner
from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.stats import ALPHA
from leaderboard.web.rendering import render_page
from submissions.errors import NotFoundError
from submissions.records.run import Provenance
from submissions.store.opening import open_store
from submissions.store.runs import Runs
from tests.support.board_reading import BOARD_URL, exported, listed_ids, macro, plain_rows, scored, view
from tests.support.boards import assignment_of, model, run_written, settings_in
from tests.support.gated_boards import GATED_SUITE
from tests.support.planted import run_planted
from tests.support.scripted_engine import ScriptedEngine
from tests.support.small_suites import SMALL_SUITE, add_small_suite

PLANTED = {
    "acme/stale": {T1: 0.95, T2: 0.05, T3: 0.9},
    "acme/guessing": {T1: 0.95, T2: 0.05, T3: 0.5},
    "acme/backwards": {T1: 0.1, T2: 0.9, T3: 0.9},
    **{f"acme/null-{number}": {} for number in range(8)},
}


def by_condition(rates):
    return lambda item: rates.get(item.facets["condition"], 0.6)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    store = open_store(settings := settings_in(folder))
    add_small_suite(store, settings, folder / "small", families=4, events=8)
    test = assignment_of(store)
    for name, rates in PLANTED.items():
        run_planted(test, model(name, 1), by_condition(rates))
    run_planted(assignment_of(store, split="lite"), model("acme/early", 1), by_condition(PLANTED["acme/stale"]))
    run_planted(test, model("acme/mumbler", 1), by_condition(PLANTED["acme/stale"]), mass=0.05)
    run_written(assignment_of(store, mode="generate"), model("acme/served", 1), 0.6)
    return Board(store, settings)


def on(board, claim, suite=SMALL_SUITE):
    return {row["model"]: row for row in answers.findings(board, suite) if row["claim"] == claim}


def test_planted_gaps_get_their_verdicts_and_no_gap_gets_none(planted):
    told = on(planted, "told-beats-implied")
    assert [told[f"acme/{name}"]["verdict"] for name in ("stale", "backwards")] == ["holds", "contradicted"]
    nulls = [row for row in answers.findings(planted) if "null" in row["model"] and row["delta"] is not None]
    assert {row["verdict"] for row in nulls} == {"unclear"} and len(nulls) == 3 * 8
    assert all(row["clusters_needed"] > 32 and f"{row['clusters_needed']:,} events" in row["evidence"] for row in nulls)
    assert "acme/mumbler" not in told and told["acme/served"]["mode"] == "generate"


def test_figures_and_sentences_come_from_the_rows(planted):
    row = on(planted, "told-beats-implied")["acme/stale"]
    rows = plain_rows(planted.store, Runs(planted.store).get(row["run"]))
    first, second = (macro([r for r in rows if r.condition == condition]) for condition in (T1, T2))
    assert (row["first"], row["second"], row["delta"]) == pytest.approx((first, second, first - second))
    assert row["ci_low"] < row["delta"] < row["ci_high"] and row["p_holm"] < ALPHA
    assert f"{first:.1%} of the time when told of it, and {second:.1%}" in row["sentence"]
    assert "other items" in row["paper"] and json.dumps(answers.findings(planted), allow_nan=False)


def test_guessing_with_the_old_option_gone_is_no_return_of_the_inference(planted):
    found = on(planted, "inference-returns")
    assert found["acme/stale"]["verdict"] == "holds"
    assert found["acme/guessing"]["ci_low"] > 0.3 and found["acme/guessing"]["verdict"] == "unclear"
    assert "above chance" in found["acme/guessing"]["evidence"]


def test_what_an_entrant_lacks_is_named(planted):
    early = {row["claim"]: row for row in answers.findings(planted, model="ACME/early")}
    assert (early["told-beats-implied"]["verdict"], early["told-beats-implied"]["split"]) == ("holds", "lite")
    assert (
        early["requirement-sticks"]["verdict"] == "untested" and "incidental" in early["requirement-sticks"]["sentence"]
    )
    assert "mode think" in early["thinking-leaves-the-gap"]["sentence"]
    with pytest.raises(NotFoundError, match="no ranked run"):
        answers.findings(planted, model="acme/nobody")


def test_a_filter_changes_no_verdict_and_each_score_leads_to_its_items(planted):
    assert answers.findings(planted, model="acme/stale") == [
        row for row in answers.findings(planted) if row["model"] == "acme/stale"
    ]
    (row,) = view(planted, tab="findings", claim="told-beats-implied", search="stale").tables["findings"].rows
    for name, condition in (("first", T1), ("second", T2)):
        listed = view(planted, row.links[name])
        assert listed.subtotals[0][1].estimate.value == pytest.approx(row.cells[name])
        assert all(condition in item for item in listed_ids(planted, row.links[name]))


def test_a_permalink_keeps_its_verdicts_as_models_arrive(planted, tmp_path):
    cited, settings = exported(planted, tab="findings"), settings_in(tmp_path)
    shutil.copytree(planted.store.root, settings.store)
    later = Board(open_store(settings), settings)
    run_planted(assignment_of(later.store), model("acme/late", 1), by_condition({}))
    assert exported(later, cited["permalink"].removeprefix(f"{BOARD_URL}/"))["rows"] == cited["rows"]
    assert len(exported(later, tab="findings")["rows"]) == len(cited["rows"]) + 3


@pytest.fixture
def pev(gated, tmp_path):
    return gated.copy(tmp_path)


def test_a_trivial_rule_that_wins_a_family_is_named_and_met_on_its_own_items(gated):
    board = Board(gated.store, gated.settings, for_visitors=True)
    row = on(board, "beats-rules-on-pick_option", GATED_SUITE)["acme/wren-1b"]
    priced = {r.id for r in plain_rows(gated.store, Runs(gated.store).get(row["other_run"]))}
    own = [r.right for r in scored(plain_rows(gated.store, gated.runs["wren"])) if r.id in priced]
    assert (row["verdict"], row["second"], len(own)) == ("contradicted", 1, 40) and "priciest" in row["sentence"]
    assert row["first"] == pytest.approx(fmean(own))
    assert "tab=items&amp;run" not in render_page(board, "tab=findings")


def test_training_is_set_against_the_very_base_and_only_where_declared(pev):
    test, base = assignment_of(pev.store, GATED_SUITE), model("acme/base", 1)
    run_planted(test, base, lambda item: 0.3)
    run_planted(test, model("acme/base", 1, commit="b"), lambda item: 1.0)
    run_planted(test, model("acme/tuned", 1, base=base), lambda item: 0.95, Provenance(trained_on=["pev"]))
    run_planted(test, model("acme/other", 1, base=base), lambda item: 0.95)
    found = on(Board(pev.store, pev.settings), "training-lifts", GATED_SUITE)
    assert (found["acme/tuned"]["verdict"], found["acme/other"]["verdict"]) == ("holds", "untested")
    assert found["acme/tuned"]["second"] < 0.5 and "acme/base" in found["acme/tuned"]["sentence"]


def test_calibration_must_carry_over_from_val(pev):
    for name, rates in {"acme/steady": (1.0, 1.0), "acme/fallen": (1.0, 0.5)}.items():
        for split, rate in zip(("val", "test"), rates, strict=True):
            run_planted(assignment_of(pev.store, GATED_SUITE, split), model(name, 1), lambda item, rate=rate: rate)
    found = on(Board(pev.store, pev.settings), "calibrated", GATED_SUITE)
    verdicts = [found[name]["verdict"] for name in ("acme/steady", "acme/fallen", "acme/wren-1b")]
    assert verdicts == ["holds", "contradicted", "untested"]
    assert found["acme/fallen"]["first"] > 0.75 > found["acme/fallen"]["second"]


def test_prefine_must_also_be_the_shorter_prompt(full_store, settings):
    def run(name, mode, memory=""):
        assignment = assignment_of(full_store, "mpt-open", "lite", mode)
        golds = {item.data["query"]: item.gold for item in assignment.items}

        def reply(request, decoding):
            text = request.messages[0].content
            if "Functions:" not in text:
                return json.dumps(
                    {"reasoning": memory, "implicit_pref": memory or "Thrift.", "valid": True, "feedback": ""}
                )
            call = next(gold for query, gold in golds.items() if query in text)
            return call if mode == "prefine" else f"{call.partition('(')[0]}()"

        return Runner(model(name, 1), ScriptedEngine(reply=reply), 500).run(assignment)

    runs = {mode: run("acme/terse", mode) for mode in ("prefine", "full")}
    wordy = {mode: run("acme/wordy", mode, "word " * 3000) for mode in ("prefine", "full")}
    assert wordy["prefine"].summary.metrics["prompt_tokens"] > wordy["full"].summary.metrics["prompt_tokens"]
    found = on(Board(full_store, settings), "prefine-beats-full", "mpt-open")
    assert found["acme/terse"]["delta"] == pytest.approx(runs["prefine"].summary.score - runs["full"].summary.score)
    assert [found[name]["verdict"] for name in ("acme/terse", "acme/wordy")] == ["holds", "contradicted"], found
