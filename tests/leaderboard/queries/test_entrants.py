"""Precisions and methods of one model are entrants of their own. The runs are invented."""

import pytest

from eval_backend.running.publishing import publish
from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.queries.scope import open_scope
from submissions.errors import NotFoundError
from submissions.records.entrant import Entrant
from submissions.records.run import Provenance, Usage
from submissions.store.runs import Runs
from tests.support.board_reading import view
from tests.support.boards import assignment_of, model, run_probe
from tests.support.small_suites import SMALL_SUITE

OWL = model("acme/Owl", 1)


@pytest.fixture
def runs(store, small_suite):
    lite, test = (assignment_of(store, split=split) for split in ("lite", "test"))
    made = {
        "superseded": run_probe(test, OWL, 0.5, dtype="float32", version="old"),
        "full": run_probe(test, OWL, 0.9, dtype="float32"),
        "half": run_probe(test, OWL, 0.7, dtype="bfloat16"),
        "full on lite": run_probe(lite, OWL, 0.9, dtype="float32"),
        "half on lite": run_probe(lite, OWL, 0.7, dtype="bfloat16"),
    }
    with_notes = made["full"].manifest.model_copy(update={"method": "notes"})
    made["notes"] = publish(test, with_notes, Runs(store).rows(made["half"]), Provenance(), Usage())
    return made


def test_each_has_a_row_a_rank_and_a_name_that_finds_it(runs, store, settings):
    board = Board(store, settings)
    rows = {row["run"]: row for row in answers.scores(board, SMALL_SUITE) if row["kind"] == "model"}
    assert {run: (row["precision"], row["method"], row["rank_low"] > 0) for run, row in rows.items()} == {
        runs["full"].id: ("float32", None, True),
        runs["half"].id: ("bfloat16", None, True),
        runs["notes"].id: ("float32", "notes", True),
    }
    scope = open_scope(board, SMALL_SUITE)
    names = {"full": "acme/Owl:float32", "half": "acme/Owl:bfloat16", "notes": "acme/Owl:float32+notes"}
    for nickname, name in names.items():
        assert (scope.name(runs[nickname]), scope.find(name)) == (name, runs[nickname])
    assert scope.find("ACME/owl+notes") == scope.find("acme/owl@aaa:float32+notes") == runs["notes"]
    assert scope.versions(runs["full"]) == [runs["full"], runs["superseded"]]
    with pytest.raises(NotFoundError):
        scope.find("acme/owl:float16")

    told = []
    assert answers.compare(board, "acme/owl", "random", SMALL_SUITE, tell=told.append)["a"]["run"] == runs["half"].id
    assert any("several precisions" in note and "acme/Owl:bfloat16" in note for note in told)
    for precision in ("full", "half"):
        moved = view(board, tab="run", suite=SMALL_SUITE, split="lite", run=runs[precision].id)
        assert moved.entry.run == runs[f"{precision} on lite"]


@pytest.mark.parametrize(
    ("name", "fits"),
    [
        *((name, True) for name in ("llama3:8b", " LLAMA3:8B ", "llama3:8b@ab", "llama3:8b@abc:float16")),
        *((name, False) for name in ("llama3", "llama3:8b@", "llama3:8b@b", "llama3:8b+x", "llama3:8b:", "llama3:8bx")),
    ],
)
def test_a_models_own_name_may_hold_the_separators(name, fits):
    assert Entrant("model", "llama3:8b", "llama3:8b", "abc", "float16").answers_to(name) == fits
