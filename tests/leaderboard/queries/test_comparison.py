from collections import Counter

import pytest
from scipy.stats import binomtest

from leaderboard import answers
from leaderboard.queries.comparison import CELLS, against_all, compare
from leaderboard.queries.shortcuts import likeness, margins, shortcuts_of
from tests.support.board_reading import exported, headline, listed_ids, macro, view
from tests.support.small_suites import SMALL_SUITE


def on_shared(first, second):
    ids = {row.id for row in first} & {row.id for row in second}
    return ([row for row in headline(side) if row.id in ids] for side in (first, second))


@pytest.mark.parametrize(("a", "b"), [("owl", "adapter"), ("wren_a", "partial"), ("cot", "generate")])
def test_a_pair_is_compared_on_the_items_that_both_have(board, filled, rows, a, b):
    ids = filled.runs[a].id, filled.runs[b].id
    result = answers.compare(board, *ids, SMALL_SUITE)
    first, second = on_shared(rows(a), rows(b))
    cells = Counter((x.right, y.right) for x, y in zip(first, second, strict=True))
    assert result["delta"] == pytest.approx(macro(first) - macro(second))
    assert result["ci_low"] < result["delta"] < result["ci_high"]
    assert (result["n_items"], result["n_clusters"]) == (len(first), len({row.item.cluster for row in first}))
    assert {cell: result[cell] for cell in CELLS} == {cell: cells[key] for cell, key in CELLS.items()}
    assert result["mcnemar_p"] == pytest.approx(
        binomtest(cells[True, False], cells[True, False] + cells[False, True]).pvalue
    )
    assert ("more than noise" in result["verdict"]) == (not result["ci_low"] <= 0 <= result["ci_high"])

    swapped = answers.compare(board, *ids[::-1], SMALL_SUITE)
    assert (-swapped["delta"], -swapped["ci_high"]) == pytest.approx((result["delta"], result["ci_low"]))

    shown = view(board, tab="compare", run=ids[0], other=ids[1])
    for cell, link in shown.cell_links.items():
        assert view(board, link).window.total == result[cell]
    for row in shown.tables["differences"].rows:
        assert view(board, row.links["part"]).window.total == row.cells["n_items"]


def test_a_run_against_itself_has_no_interval(board, filled):
    result = answers.compare(board, "acme/owl-7b", filled.runs["owl"].id, SMALL_SUITE)
    assert (result["delta"], result["ci_low"], result["p"]) == (0, None, 1)
    assert "score the same" in result["verdict"]


def test_one_against_all_is_each_pair_with_holms_correction(scope, filled):
    owl = filled.runs["owl"]
    results = against_all(scope, owl)
    assert len(results) == len(scope.in_mode) - 1
    running = 0
    for place, (other, (pair, adjusted)) in enumerate(sorted(results.items(), key=lambda e: e[1][0].difference.p)):
        alone = compare(scope, owl, scope.find(other)).headline
        assert (pair.first, pair.second, pair.n_items) == (alone.first, alone.second, alone.n_items)
        assert vars(pair.difference) == pytest.approx(vars(alone.difference))
        running = max(running, min(1, (len(results) - place) * pair.difference.p))
        assert adjusted == pytest.approx(running)


def test_a_search_changes_no_holm_p_and_each_row_adds_up(board):
    everyone = exported(board, tab="compare", show="all")["rows"]
    found = exported(board, tab="compare", show="all", search="wren")["rows"]
    assert [row["p_holm"] for row in found] == [row["p_holm"] for row in everyone if "wren" in row["model"]] != []
    assert [row["a"] - row["b"] for row in everyone] == pytest.approx([row["delta"] for row in everyone])


def test_rank_ranges_follow_from_the_matrix(board):
    pairs = exported(board, tab="compare", show="matrix")["rows"]
    ranked = [row for row in exported(board)["rows"] if row["rank_low"]]
    real = [pair for pair in pairs if pair["p_simultaneous"] < 0.05]
    assert [pair["a_score"] - pair["b_score"] for pair in pairs] == pytest.approx([pair["delta"] for pair in pairs])
    for row in ranked:
        assert row["rank_low"] == 1 + sum(pair["b_run"] == row["run"] for pair in real)
        assert row["rank_high"] == len(ranked) - sum(pair["a_run"] == row["run"] for pair in real)


@pytest.mark.parametrize("name", ["owl", "partial"])
def test_margins_and_likeness_are_those_of_the_rows(board, scope, filled, rows, name):
    run = filled.runs[name]
    for number, family in [(None, None), *enumerate(scope.card.families)]:
        own = [row for row in headline(rows(name)) if family in (None, row.family)]
        found = margins(scope, run, number)
        assert (found is None) == (not own)
        if own:
            best = max(macro(next(on_shared(rows(rule), own))) for rule in shortcuts_of(scope))
            assert found.over_chance.delta == pytest.approx(macro(own) - 0.5)
            assert found.over_best.delta == pytest.approx(macro(own) - best)

    table = {row.id: row for row in view(board, tab="shortcuts", run=run.id).tables["agreement"].rows}
    for rule in shortcuts_of(scope):
        pairs = list(zip(*on_shared(rows(name), rows(rule)), strict=True))
        failed = [mine for mine, theirs in pairs if not theirs.right]
        found = likeness(scope, run, rule)
        assert found.agreement == pytest.approx(sum(x.answer == y.answer for x, y in pairs) / len(pairs))
        assert found.where_it_fails.value == pytest.approx(macro(failed)) if failed else found.where_it_fails is None
        assert listed_ids(board, table[rule.id].links["n_failed"]) == [row.id for row in failed]


def test_the_verdict_says_when_a_trivial_rule_is_not_beaten(scope, filled):
    """Without T6 in its headline, `switch-on-news` solves this suite."""
    assert margins(scope, filled.runs["trained"]).verdict == "does worse than a trivial rule"
    assert margins(scope, filled.runs["biased"]).verdict == "does not beat a trivial rule"  # the gap has no interval
