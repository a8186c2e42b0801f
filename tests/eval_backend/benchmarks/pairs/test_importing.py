"""LLMBar's published evaluators."""

import json

import pytest

from eval_backend.suites.catalog import add_suite
from eval_backend.suites.importing import import_files
from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.tabs import TABS
from leaderboard.web.rendering import render_page
from submissions.errors import InputError
from submissions.store.runs import Runs
from tests.support.own_files import write_table

PUBLISHED = {
    "GPT-4": (83.75, 80.21, 84.16),
    "PaLM2": (68.77, 58.67, 69.07),
    "Falcon": (55.94, 51.72, 53.72),
    "LLaMA2": (45.78, 46.42, 46.57),
    "ChatGPT": (40.76, 41.33, 46.14),
}
ITEMS = [{"input": f"Request {n}", "output_1": "One", "output_2": "Two", "label": 1 + n % 2} for n in range(4)]


def test_the_published_files_give_their_own_counts_and_the_papers_table(reference_data, store, settings):
    folder = reference_data / "llmbar"
    add_suite(store, settings, "llmbar", folder)
    report = import_files(store, settings, "llmbar-outputs", [folder])
    assert report.notes == ["The rows give the counts of 75 files named statistics.json."]
    board = Board(store, settings)
    rows = {(row["model"], row["method"]): row for row in answers.scores(board, "llmbar") if row["kind"] == "imported"}
    for model, scores in PUBLISHED.items():
        ours = [100 * rows[model, strategy]["score"] for strategy in ("Vanilla", "CoT", "Metrics")]
        assert ours == pytest.approx(scores, abs=0.005)
    for file in folder.rglob("statistics.json"):
        counts = [json.loads(file.read_text())[name].split() for name in ("correct_False", "correct_True")]
        theirs = sum(int(right) / int(total) for right, _, total, *_ in counts) / 2
        assert rows[file.parts[-3:-1]]["families"][file.parts[-5]] == pytest.approx(theirs)

    assert len(next(answers.items(board, "GPT-4+CoT", "llmbar"))["reasoning"]) > 200
    assert answers.compare(board, "GPT-4+Vanilla", "ChatGPT+Vanilla", "llmbar")["delta"] == pytest.approx(
        0.4299, abs=1e-4
    )
    found = {
        row["model"]: row
        for row in answers.findings(board, "llmbar")
        if row["claim"] == "own-criteria-help" and row["delta"]
    }
    assert len(found) == 5 and found["ChatGPT"]["delta"] == pytest.approx(0.0538, abs=1e-4)
    assert "ChatGPT+Vanilla scores 40.8%" in found["ChatGPT"]["sentence"]
    for tab in TABS.keys() - {"submit"}:
        assert 'role="alert"' not in render_page(board, f"tab={tab}&suite=llmbar"), tab
    assert not import_files(store, settings, "llmbar-outputs", [folder]).changed


def verdicts(first, second):
    orders = {"swap = False": first, "swap = True": second}
    return {order: {"completion": ["Because.", "stop"], "winner": winner} for order, winner in orders.items()}


@pytest.fixture
def evaluator(store, settings, tmp_path):
    """Writes the results of a model and strategy, on an invented LLMBar that the store has."""
    add_suite(store, settings, "llmbar", write_table(tmp_path / "bar/Natural/dataset.json", ITEMS))

    def write(name, steps, items=ITEMS):
        rows = [item | {"results": steps} for item in items]
        return write_table(tmp_path / "bar/Natural/evaluators" / name / "result.json", rows)

    return write


def test_other_evaluators_are_read_where_their_shape_is_known_and_named_where_not(evaluator, store, settings, tmp_path):
    rated = {
        "score_1": ["7", "stop"],
        "score_2": ["7", "stop"],
        "swap = False": {"winner": "1"},
        "swap = True": {"winner": "2"},
    }
    evaluator("Owl/Swap", [verdicts("1", "2"), verdicts("1", None)])
    evaluator("Owl/Metrics_Reference", [["Criteria", "stop"], ["A reference", "length"], verdicts("2", "2")])
    evaluator("Owl/Rating", [rated])
    evaluator("Owl/Novel", [{"vote": 3}])
    miscounted = evaluator("Owl/Vanilla", [verdicts("1", "1")])
    miscounted.with_name("statistics.json").write_text('{"correct_False": "3 / 4 = 75.0%"}')
    report = import_files(store, settings, "llmbar-outputs", [tmp_path / "bar"])
    assert {run.method: run.score for run in report.runs} == {"Swap": 0.25, "Metrics_Reference": 0.5, "Rating": 0.5}
    assert "Owl+Novel is not imported" in report.notes[1] and "its rows count 2 / 4" in report.notes[2]


def test_results_with_another_key_store_nothing_and_partial_ones_take_no_rank(evaluator, store, settings, tmp_path):
    partial = evaluator("Owl/A", [verdicts("1", "1")], ITEMS[:3])
    evaluator("Owl/B", [verdicts("1", "1")], [ITEMS[0] | {"label": 2}])
    with pytest.raises(InputError, match="record 1: its label is not the suite's key"):
        import_files(store, settings, "llmbar-outputs", [tmp_path / "bar"])
    assert {run.manifest.kind for run in Runs(store).all()} == {"baseline"}
    assert "answers 3 of the 4 pairs" in import_files(store, settings, "llmbar-outputs", [partial]).notes[1]
    (row,) = (row for row in answers.scores(Board(store, settings), "llmbar") if row["kind"] == "imported")
    assert row["rank_low"] is None
