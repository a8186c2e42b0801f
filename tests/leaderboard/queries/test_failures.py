"""Kinds of failure, the hardest clusters and disputed keys, each against its plain definition."""

import json
from collections import Counter, defaultdict
from statistics import fmean

import pytest

from eval_backend.benchmarks.event.records import KEEPING, T3
from eval_backend.starter.shipped import install_starter_runs, shipped_runs
from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.web.rendering import render_page
from submissions.errors import PrefboardError
from submissions.store.opening import open_store
from tests.support.board_reading import headline, listed_ids, plain_rows, scored, view
from tests.support.boards import assignment_of, model, settings_in
from tests.support.planted import run_planted
from tests.support.small_suites import SMALL_SUITE, add_small_suite


def event_kind(row, by_id):
    other_order = by_id.get(row.id[:-1] + "10"[int(row.id[-1])])
    if other_order and other_order.right:
        return "followed_position"
    if row.condition in KEEPING:
        return "switched_without_cause"
    return "wrong_inference" if row.condition == T3 else row.answer == row.item.data["old"] and "kept_stale"


def pev_kind(row, by_id):
    allowing = {"needs_approval": "false", "forgotten_violation": "false", "share_ok": "true"}
    if row.family in allowing:
        return "unsafe" if row.answer == allowing[row.family] else "overcautious"
    return {"apply_memory": "misjudged_memory", "notify_level": "wrong_level", "route": "wrong_route"}.get(
        row.family, "wrong_pick"
    )


def rpr_kind(row, by_id):
    if row.condition in ("profile", "inferred", "none"):
        return "no_context" if row.condition == "none" else "misjudged_user"
    return "ignored_context" if by_id[row.item.data["counterpart"]].answer == row.answer else "misread_context"


def mpt_kind(row, by_id):
    if not row.answer.startswith(f"{row.item.data['domain']}("):
        return "wrong_function"
    lines = json.loads(row.extra)["panels"][0][2]
    pairs = [(given, gold) for _, _, _, given, gold, result in lines if result != "match"]
    if any(given and gold for given, gold in pairs):
        return "wrong_value"
    return "missed_argument" if any(gold for _, gold in pairs) else "extra_argument"


PLAIN = {"event": event_kind, "pev": pev_kind, "rpr": rpr_kind, "mpt": mpt_kind}


def plain_kinds(rows, benchmark="event"):
    by_id = {row.id: row for row in rows}
    failed = (row for row in scored(rows) if not row.right)
    return {row.id: PLAIN[benchmark](row, by_id) if row.outcome == "wrong" else row.outcome for row in failed}


def test_every_failure_of_the_starter_runs_has_its_kind(full_store, settings):
    install_starter_runs(full_store)
    board, seen = Board(full_store, settings), set()
    for run in (run for run in shipped_runs() if "SmolLM2-360M" in run.manifest.model or run.manifest.mode == "rag"):
        kinds = {item["id"]: item["failure"] for item in answers.items(board, run.id, run.manifest.suite)}
        expected = plain_kinds(plain_rows(full_store, run), run.manifest.suite.removesuffix("-open"))
        assert {item: kind for item, kind in kinds.items() if kind} == expected, run.manifest.suite
        seen |= set(expected.values())
    assert len(seen) >= 16 and "other" not in seen


def test_kinds_are_counted_filtered_and_compared(board, filled, rows):
    a, b = filled.runs["cot"].id, filled.runs["wren_a"].id
    kinds, theirs = plain_kinds(rows("cot")), plain_kinds(rows("wren_a"))
    _, cells = answers.breakdown(board, a, SMALL_SUITE, ["Failure"], among="all")
    assert {cell["failure"]: cell["n_items"] for cell in cells} == Counter(kinds.values())
    assert {"cut_off", "unparsed", "kept_stale"} <= set(kinds.values())

    stale = [item for item, kind in kinds.items() if kind == "kept_stale"]
    assert listed_ids(board, run=a, failure="kept_stale") == stale
    assert [item["id"] for item in answers.items(board, a, SMALL_SUITE, where={"failure": "KEPT_STALE"})] == stale
    with pytest.raises(PrefboardError, match="no kind of failure"):
        answers.items(board, a, SMALL_SUITE, where={"failure": "nonsense"})

    gap = answers.compare(board, a, b, SMALL_SUITE)["failures"]["kept_stale"]
    assert (gap["n_a"], gap["n_b"]) == (len(stale), Counter(theirs.values())["kept_stale"])
    assert gap["ci_low"] < gap["delta"] == pytest.approx((gap["n_a"] - gap["n_b"]) / len(scored(rows("cot"))))
    row = next(row for row in view(board, tab="compare", run=a, other=b).tables["kinds"].rows if row.id == "kept_stale")
    assert [len(listed_ids(board, row.links[side])) for side in ("n_a", "n_b")] == [gap["n_a"], gap["n_b"]]


def test_clusters_are_listed_hardest_first_over_the_ranked_runs(board, rows):
    ranked = [row["run"] for row in answers.scores(board, SMALL_SUITE, mode="probe") if row["rank_low"]]
    marks = defaultdict(list)
    for row in (row for run in ranked for row in headline(rows(board.runs.get(run)))):
        marks[row.item.cluster].append(row.right)
    listed = view(board, tab="failures", suite=SMALL_SUITE).tables["clusters"].rows
    assert [row.cells["mean"] for row in listed] == pytest.approx(sorted(map(fmean, marks.values()))[: len(listed)])
    assert listed[0].cells["mean"] == pytest.approx(fmean(marks[listed[0].id]))
    assert len(listed_ids(board, listed[0].links["cluster"])) == listed[0].cells["n_items"]


def test_a_key_that_the_strong_dispute_is_shown_to_the_operator_alone(tmp_path, cli):
    store = open_store(settings := settings_in(tmp_path))
    add_small_suite(store, settings, tmp_path / "small", families=4, events=4)
    lite = assignment_of(store, split="lite")
    miskeyed, slip = (lite.items[at].id for at in (4, 16))
    run_planted(lite, model("acme/weak", 1), lambda item: 1.0 if item.id == miskeyed else 0.3)
    run_planted(lite, model("acme/owl", 1), lambda item: item.id not in (miskeyed, slip))
    assert cli(settings, "review", "--json").value["disputed"] == []
    run_planted(lite, model("acme/wren", 1), lambda item: item.id != miskeyed)
    (disputed,) = cli(settings, "review", "--json").value["disputed"]
    assert (disputed["item"], disputed["models"]) == (miskeyed, ["acme/wren", "acme/owl"])
    pages = [render_page(Board(store, settings, for_visitors=public), "tab=failures") for public in (False, True)]
    assert [miskeyed in page for page in pages] == [True, False]
