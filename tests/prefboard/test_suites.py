import datasets
import pytest

import prefboard
from leaderboard import answers
from leaderboard.queries.board import Board
from submissions.records.suite import BENCHMARK_NAMES
from submissions.settings import Settings
from submissions.store.folder import Store
from tests.support.gated_boards import GATED_SUITE, SECRET
from tests.support.small_suites import SMALL_SUITE

COLUMNS = ["id", "cluster", "family", "facets", "messages", "options", "gold"]


@pytest.fixture(autouse=True)
def no_built_in_suites(monkeypatch):
    monkeypatch.setattr("prefboard.suites.prepare_store", lambda *_: None)


def as_shown(board, run, suite, **place):
    return [{name: item[name] for name in COLUMNS} for item in answers.items(board, run, suite, **place)]


@pytest.mark.parametrize("suite", [f"{name}-open" for name in BENCHMARK_NAMES])
def test_rows_are_the_items_that_runs_were_asked(prepared_store, suite):
    loaded = prefboard.load_suite(suite, split="lite", store=prepared_store)
    assert isinstance(loaded, datasets.Dataset) and loaded.column_names == COLUMNS
    board = Board(Store(prepared_store), Settings())
    whole = max(answers.scores(board, suite, "lite"), key=lambda row: sum(row["outcomes"].values()))
    assert loaded.to_list() == as_shown(board, whole["run"], suite)


def test_a_mode_gives_its_own_chat(filled, board):
    loaded = prefboard.load_suite(SMALL_SUITE, mode="COT", store=filled.settings.store)
    assert loaded.to_list() == as_shown(board, filled.runs["cot"].id, SMALL_SUITE)
    with pytest.raises(prefboard.NotFoundError, match="lite, test"):
        prefboard.load_suite(SMALL_SUITE, "train", store=filled.settings.store)


def test_a_gated_suite_loads_only_beside_its_private_store(gated, prepared_store, monkeypatch, tmp_path):
    assert SECRET in prefboard.load_suite(GATED_SUITE, store=gated.settings.store)[0]["messages"][-2]["content"]
    monkeypatch.setenv("PREFBOARD_PRIVATE_STORE", str(tmp_path / "elsewhere"))
    with pytest.raises(prefboard.NotFoundError, match="private"):
        prefboard.load_suite(GATED_SUITE, store=gated.settings.store)
    with pytest.raises(prefboard.NotFoundError, match="suites add pev"):
        prefboard.load_suite(GATED_SUITE, store=prepared_store)
