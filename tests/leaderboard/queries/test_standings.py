import pytest

from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.queries.scope import open_scope
from leaderboard.queries.standings import entries_of
from submissions.errors import PrefboardError
from submissions.records.run import Provenance
from tests.support.board_reading import exported, headline, macro, view
from tests.support.boards import HOSTILE_SUITE, assignment_of, model, run_partial, run_probe
from tests.support.small_suites import SMALL_SUITE

RANKED = ("trained", "owl", "adapter", "wren_b", "wren_a", "biased")


def board_of(filled):
    return Board(filled.store, filled.settings)


def test_every_score_is_that_of_the_rows(scope, rows):
    for entry in entries_of(scope):
        own = rows(entry.run)
        assert entry.value == pytest.approx(macro(headline(own)))
        assert entry.score.n_headline == len(headline(own))
        assert entry.pinned["T2"] == pytest.approx(macro([row for row in own if row.condition == "T2_implicit"]))
        for family, value in entry.score.families.items():
            members = [row for row in headline(own) if row.family == family]
            assert value == (pytest.approx(macro(members)) if members else None)


def test_only_the_newest_whole_run_that_measured_something_is_ranked(scope, filled):
    entries = entries_of(scope)
    ranks = {entry.run.id: entry.score.rank for entry in entries if entry.score.rank}
    assert list(ranks) == [filled.runs[name].id for name in RANKED]
    assert all(low <= place <= high for place, (low, high) in enumerate(ranks.values(), start=1))
    assert ranks[filled.runs["biased"].id] == (6, 6)
    assert filled.runs["superseded"].id not in [entry.run.id for entry in entries]


def test_a_mean_over_one_family_stands_apart_with_blanks(board, filled):
    *_, last = rows = view(board, suite=SMALL_SUITE).tables["leaderboard"].rows
    assert last.id == filled.runs["partial"].id
    assert last.cells["score"].value > max(row.cells["score"].value for row in rows if row.cells["rank"])
    assert last.cells["rank"] is None
    assert [value is None for key, value in last.cells.items() if key.startswith("family_")].count(True) == 3


def test_an_adapter_has_its_own_row_naming_both_commits(board, filled):
    rows = {row["run"]: row for row in answers.scores(board, SMALL_SUITE, mode="probe")}
    adapter, base = rows[filled.runs["adapter"].id], rows[filled.runs["owl"].id]
    assert (adapter["model"], adapter["base_model"]) == ("acme/owl-lora", base["model"])
    assert (adapter["revision"], adapter["base_revision"], base["base_model"]) == ("a" * 40, base["revision"], None)


@pytest.mark.parametrize(
    ("filters", "models"),
    [
        ({"search": "WREN acme"}, {"acme/wren-1b"}),
        ({"kind": "imported"}, {"acme/partial-2b"}),
        ({"kind": "model", "size": "0,5"}, {"acme/mumbler-135m", "acme/lefty-360m"}),
    ],
)
def test_filters_change_no_number(board, filters, models):
    everyone = exported(board, suite=SMALL_SUITE)["rows"]
    assert exported(board, suite=SMALL_SUITE, **filters)["rows"] == [r for r in everyone if r["model"] in models]


def test_modes_are_ranked_apart_and_a_baseline_is_listed_once(board):
    listed = answers.scores(board, SMALL_SUITE)
    assert len({row["run"] for row in listed}) == len(listed)
    ranks = [(row["mode"], row["rank_low"], row["rank_high"]) for row in listed if row["mode"] != "probe"]
    assert ranks == [("generate", 1, 1), ("cot", 1, 1), ("cot", 2, 2)]


def test_the_board_opens_where_there_is_most_to_see(board, filled):
    whole, early = open_scope(board), open_scope(board, HOSTILE_SUITE)
    assert (whole.card.name, whole.split, whole.mode, whole.note) == (SMALL_SUITE, "test", "probe", None)
    assert (early.split, early.note) == ("lite", "Showing lite, since test has only baselines so far.")
    assert open_scope(board, HOSTILE_SUITE, "TEST").split == "test"
    near = open_scope(board, near=filled.runs["hostile_cot"].id.upper())
    assert (near.card.name, near.split, near.mode) == (HOSTILE_SUITE, "lite", "cot")


def test_runs_are_found_by_name(scope, filled):
    names = {" ACME/owl-7b ": "owl", "acme/wren-1b@bbb": "wren_b", filled.runs["superseded"].id: "superseded"}
    assert [scope.find(name).id for name in names] == [filled.runs[nickname].id for nickname in names.values()]
    assert scope.in_other_mode("cot").find("acme/owl-7b").id == filled.runs["cot"].id
    with pytest.raises(PrefboardError, match=f"names 2 runs.*{filled.runs['wren_a'].id}"):
        scope.find("acme/wren-1b")
    with pytest.raises(PrefboardError, match=r"It is on: event-small test \(probe\)"):
        scope.in_other_mode("cot").find("acme/parrot-3b", any_mode=False)


def test_a_name_with_several_modes_says_which_it_took(board):
    told = []
    answers.compare(board, "acme/owl-7b", "acme/parrot-3b", SMALL_SUITE, tell=told.append)
    assert sum("This is its probe run" in note for note in told) == 1


def test_a_change_of_mode_keeps_the_commit(board, filled):
    shown = view(board, tab="run", suite=SMALL_SUITE, mode="probe", run=filled.runs["wren_cot"].id)
    assert shown.entry.run.id == filled.runs["wren_a"].id


def test_a_superseded_run_says_so(board, filled):
    result = answers.compare(board, filled.runs["superseded"].id, filled.runs["owl"].id, SMALL_SUITE)
    assert (result["a"]["marks"], result["b"]["marks"]) == (["superseded"], [])


def test_trained_on_follows_the_commit_to_every_split(own):
    lite = assignment_of(own.store, split="lite")
    run_probe(lite, model("acme/wren-1b", 1, commit="b"), 0.7, Provenance(trained_on=["pev"]))
    marks = {row["run"]: row["trained_on"] for row in answers.scores(board_of(own), SMALL_SUITE)}
    assert (marks[own.runs["wren_b"].id], marks[own.runs["wren_a"].id]) == (["pev"], [])


def test_permalinks_keep_their_numbers_after_newer_runs(own):
    board = board_of(own)
    views = [{}, {"tab": "compare"}, {"tab": "compare", "show": "all"}, {"tab": "compare", "show": "matrix"}]
    views += [{"tab": "shortcuts", "table": "margins"}, {"tab": "items", "all_fail": "1"}]
    before = [exported(board, **params) for params in views]
    for pinned in (model("acme/owl-7b", 7), model("acme/parrot-3b", 3), model("acme/new", 9)):
        run_probe(assignment_of(own.store), pinned, 0.99)
    run_partial(assignment_of(own.store), own.runs["owl"], "acme/late", None)
    for reader in (board, board_of(own)):
        for params, old in zip(views, before, strict=True):
            again = exported(reader, old["permalink"].partition("?")[2], table=params.get("table"))
            assert again | {"date": None} == old | {"date": None}
    assert exported(board)["rows"] != before[0]["rows"]
