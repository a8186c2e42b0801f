from statistics import fmean

import pytest

from leaderboard.queries.calibration import BINS, risk_curve
from leaderboard.queries.item_reading import read_chats
from leaderboard.queries.traces import traces_of
from submissions.store.judgements import Judgements
from tests.support.board_reading import listed_ids, macro, scored, view
from tests.support.boards import SCRIPT


def ids(rows):
    return [row.id for row in rows]


@pytest.mark.parametrize(
    ("params", "keep"),
    [
        ({"rows": "condition", "across": "force"}, lambda row: True),
        ({"rows": "family", "across": "order"}, lambda row: row.condition[:2] in ("T0", "T2")),
        ({"rows": "framing", "across": "none", "among": "all"}, lambda row: True),
        ({"rows": "family", "across": "family", "among": "T1"}, lambda row: row.condition[:2] == "T1"),
    ],
)
def test_a_breakdown_cell_leads_to_exactly_its_items(board, filled, rows, params, keep):
    shown = view(board, tab="breakdown", run=filled.runs["cot"].id, **params)
    among = [row for row in scored(rows("cot")) if keep(row)]
    assert sum(cell.n_items for cell in shown.cells.values()) == len(among)
    for (down, across), cell in shown.cells.items():
        members = [
            row
            for row in among
            if vars(row)[params["rows"]] == down and across in (None, vars(row).get(params["across"]))
        ]
        assert (cell.estimate.value, cell.n_items) == (pytest.approx(macro(members)), len(members))
        assert listed_ids(board, shown.cell_link(cell)) == ids(members)


def test_contrasts_are_differences_of_the_rows(board, filled, rows):
    shown = view(board, tab="breakdown", run=filled.runs["owl"].id, first="T3_counterfact", second="T4_conflict")
    assert len(shown.tables["contrasts"].rows) == 4
    for row in shown.tables["contrasts"].rows:
        sides = [[r for r in scored(rows("owl")) if r.condition.startswith(name)] for name in row.id.split(" − ")]
        assert row.cells["delta"].delta == pytest.approx(macro(sides[0]) - macro(sides[1]))
        assert [listed_ids(board, row.links[side]) for side in "ab"] == [ids(side) for side in sides]


@pytest.mark.parametrize(
    ("name", "params", "keep"),
    [
        ("cot", {"outcome": "CUT_OFF"}, lambda row: row.outcome == "cut_off"),
        ("cot", {"outcome": "not_correct"}, lambda row: row.outcome in ("wrong", "unparsed", "cut_off")),
        ("cot", {"t.Trace length": "200 to 999"}, lambda row: 200 <= len(row.reasoning or "") < 1000),
        ("cot", {"t.Parse method": "tag"}, lambda row: row.parse_method == "tag"),
        ("owl", {"confidence": "0.8 to 0.95"}, lambda row: 0.8 <= row.confidence < 0.95),
        ("partial", {"f.force": "pull", "outcome": "wrong"}, lambda row: (row.force, row.outcome) == ("pull", "wrong")),
    ],
)
def test_filters(board, filled, rows, name, params, keep):
    assert listed_ids(board, run=filled.runs[name].id, **params) == ids(filter(keep, rows(name))) != []


@pytest.mark.parametrize(
    "text", ["%", "0% &", "1%1", "_", "x_1", "x_2", "T_", "'", '"double"', "\\", "LET ME", "<answer></", ".*", SCRIPT]
)
def test_a_search_is_for_the_text_itself_in_any_case(board, filled, rows, text):
    def holds(row, chat):
        parts = (row.id, row.item.text, row.item.gold, row.reply, *(message["content"] for message in chat))
        return any(text.lower() in (part or "").lower() for part in parts)

    for name in ("hostile_cot", "cot"):
        shown = view(board, tab="items", run=filled.runs[name].id, search=text)
        chats = read_chats(shown.page.scope, filled.runs[name], range(len(rows(name))))
        assert shown.window.total == sum(map(holds, rows(name), chats))
        assert all(row.snippets["text"].match.lower() == text.lower() for row in shown.tables["items"].rows)


def test_pages_cover_the_list_once_and_next_follows_it(board, filled, rows):
    params = {"tab": "items", "run": filled.runs["owl"].id, "outcome": "wrong", "order": "confident"}
    wanted = ids(sorted((row for row in rows("owl") if row.outcome == "wrong"), key=lambda row: -row.confidence))
    pages = [view(board, **params, page=number + 1) for number in range(view(board, **params).window.last)]
    assert [row.id for page in pages for row in page.tables["items"].rows] == wanted
    following = view(board, view(board, **params, item=wanted[24]).neighbours["next"])
    assert (following.opened.item.id, following.window.number) == (wanted[25], 2)


def test_an_export_is_cut_short_with_a_note_whatever_item_is_open(board, filled, rows, monkeypatch):
    monkeypatch.setattr("leaderboard.tabs.items.MAX_EXPORT_ROWS", 10)
    assert listed_ids(board, run=filled.runs["owl"].id, item=rows("owl")[50].id) == ids(rows("owl")[:10])


def test_every_model_fails(board, filled, rows):
    ranked = [rows(name) for name in ("trained", "owl", "adapter", "wren_a", "wren_b", "biased")]
    failed = [same[0] for same in zip(*ranked, strict=True) if all(row.outcome == "wrong" for row in same)]
    assert listed_ids(board, run=filled.runs["owl"].id, all_fail="1") == ids(failed) != []


def test_each_step_of_the_funnel_leads_to_the_items_lost_there(board, scope, filled, rows):
    run, judgement = filled.runs["cot"], filled.judgements["passed"]
    tags = {verdict.id: verdict.tags for verdict in Judgements(filled.store).verdicts(judgement)}
    where = judgement.funnel_where.items()
    left = [row for row in scored(rows("cot")) if row.id in tags and all(vars(row)[f] in values for f, values in where)]
    funnel = traces_of(scope, run).funnel
    assert funnel.n_items == len(left)
    for number, tag in enumerate([*(step.tag for step in judgement.funnel), None]):
        lost = [row for row in left if not (tag in tags[row.id] if tag else row.right)]
        left = [row for row in left if row not in lost]
        assert funnel.steps[number].n_reached == len(left)
        assert listed_ids(board, run=run.id, lost=number) == ids(lost) != []


def test_a_failed_judge_is_shown_and_counted_nowhere(scope, filled):
    traces = traces_of(scope, filled.runs["wren_cot"])
    assert ([judgement.passed for judgement in traces.judgements], traces.funnel) == ([False], None)
    assert "identifies_event" not in traces.facets.get("Tag", {})


def test_reliability_bins_lead_to_their_wrong_items(board, filled, rows):
    table = view(board, tab="calibration", run=filled.runs["owl"].id).tables["reliability"]
    assert sum(row.cells["n_items"] for row in table.rows) == len(scored(rows("owl")))
    for row in table.rows:
        number = round(row.cells["low"] * BINS)
        members = [r for r in scored(rows("owl")) if min(int(r.confidence * BINS), BINS - 1) == number]
        assert row.cells["accuracy"].value == pytest.approx(fmean(r.right for r in members))
        assert row.cells["confidence"] == pytest.approx(fmean(r.confidence for r in members))
        assert set(listed_ids(board, row.links["n_wrong"])) == {r.id for r in members if not r.right}


def test_the_risk_curve(scope, filled, rows):
    curve, everything = risk_curve(scope, filled.runs["owl"]), scored(rows("owl"))
    assert curve[-1].coverage == 1
    for point in curve:
        accepted = [row for row in everything if row.confidence >= point.threshold]
        assert point.coverage == pytest.approx(len(accepted) / len(everything))
        assert point.risk == pytest.approx(fmean(not row.right for row in accepted))
