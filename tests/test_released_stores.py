"""A store written by each released format opens whole, with the numbers that it had. Its results are invented."""

import json
import zipfile
from pathlib import Path

import pytest

from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.queue_answers import queue_entries
from leaderboard.tabs import TABS
from leaderboard.web.rendering import render_page
from submissions.records.run import MODELESS
from submissions.settings import Settings
from submissions.store.folder import Store
from submissions.store.layout import FORMAT_VERSION

FIXTURES = Path(__file__).parent / "fixtures"


# The second store of format 1 has what that format gained: panels, chats kept with rows, a fresh split, and users.
@pytest.fixture(params=[*range(1, FORMAT_VERSION + 1), "1-rounds"])
def released(request, tmp_path):
    """The board, and what the release that wrote the store read from it."""
    with zipfile.ZipFile(FIXTURES / f"store-format-{request.param}.zip") as archive:
        archive.extractall(tmp_path)
    return Board(Store(tmp_path / "store"), Settings()), json.loads((tmp_path / "expected.json").read_text())


def fields(found, wanted):
    return [{name: record[name] for name in wanted[0]} for record in found]


def test_every_run_keeps_its_score_and_its_items(released):
    board, expected = released
    assert {run.id for run in board.runs.all()} == set(expected["runs"])
    for run_id, then in expected["runs"].items():
        (now,) = [row for row in answers.scores(board, then["suite"], then["split"]) if row["run"] == run_id]
        assert now["score"] == pytest.approx(then["score"])
        if then["items"]:
            items = json.loads(json.dumps(list(answers.items(board, run_id, then["suite"]))))
            assert len(items) == board.runs.get(run_id).summary.n_items
            assert fields(items[: len(then["items"])], then["items"]) == then["items"]


def test_the_queue_and_the_judgements_are_whole(released):
    board, expected = released
    assert fields(queue_entries(board.queue), expected["queue"]) == expected["queue"]
    judgements = [judgement for run in board.runs.all() for judgement in board.judgements.of_run(run.id)]
    assert {j.id: len(board.judgements.verdicts(j)) for j in judgements} == expected["verdicts"]


def test_every_tab_opens_on_every_run_that_is_no_baseline(released):
    board, _ = released
    for run in (run for run in board.runs.all() if run.manifest.kind != "baseline"):
        for tab in TABS.keys() - ({"model"} if run.manifest.kind in MODELESS or run.manifest.uploaded_by else set()):
            assert 'role="alert"' not in render_page(board, f"tab={tab}&run={run.id}"), (tab, run.manifest)
