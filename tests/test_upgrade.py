"""A store that commit d94044b wrote, taken over by today's code. Its archive holds the script that wrote it."""

import json
import zipfile
from pathlib import Path

import pytest

from eval_backend.benchmarks.mpt import card as mpt_card
from eval_backend.benchmarks.pev import card as pev_card
from eval_backend.suites.preparing import prepare_store
from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.queue_answers import queue_entries
from submissions.store.opening import open_store
from tests.support.board_reading import exported
from tests.support.boards import Filled, settings_in
from tests.support.event_files import store_contents

ARCHIVE = Path(__file__).parent / "fixtures" / "store-format-1-modes.zip"
OFFICIAL = ("event", "pev", "rpr", "mpt")
NAMES = ("run", "model", "part")


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """The board after a first start, and what the release had shown."""
    folder = tmp_path_factory.mktemp("upgraded")
    with zipfile.ZipFile(ARCHIVE) as archive:
        archive.extractall(folder)
    settings = settings_in(folder, fresh_seed="a secret that only tests know")
    store = open_store(settings)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("eval_backend.benchmarks.mpt.generator.USERS", 2)
        for suite in (*OFFICIAL, "mpt-open"):
            prepare_store(store, settings, suite)
    return Board(store, settings), json.loads((folder / "expected.json").read_text())


def check_permalinks(board, expected):
    for link, rows in expected["permalinks"].items():
        now = exported(board, link)["rows"]
        # The release showed only the newer of a model's two precisions. Its row stands, and the other joins it.
        gains_a_row = "suite=event@" in link and "split=lite&mode=probe" in link
        if link.startswith("?tab=overview&suites=official&split=test"):
            # Its written run on a server now has a row too, so the row that the release showed names its precision.
            assert [row["overall"] for row in now if row["model"] == "acme/owl"] == [None]
            now = [row | {"model": row["model"].removesuffix(":float32")} for row in now if row["model"] != "acme/owl"]
        assert len(now) == len(rows) + gains_a_row, link
        for then in rows:
            name = next(name for name in NAMES if name in then)
            (row,) = [row for row in now if row[name] == then[name]]
            numbers = [key for key, value in then.items() if isinstance(value, int | float)]
            numbers = [key for key in numbers if not (gains_a_row and key.startswith("rank_"))]
            assert {key: row[key] for key in numbers} == pytest.approx({key: then[key] for key in numbers}), link


def test_its_permalinks_show_the_numbers_that_they_showed(upgraded):
    check_permalinks(*upgraded)


def test_all_of_it_opens(upgraded):
    board, expected = upgraded
    for run_id, then in expected["runs"].items():
        assert board.runs.get(run_id).summary.score == then["score"]
        if then["items"]:
            now = answers.items(board, run_id, board.runs.get(run_id).manifest.suite_key, limit=len(then["items"]))
            assert [{name: item[name] for name in then["items"][0]} for item in now] == then["items"]
    assert [{name: entry[name] for name in expected["queue"][0]} for entry in queue_entries(board.queue)] == expected[
        "queue"
    ]
    judgements = [judgement for run_id in expected["runs"] for judgement in board.judgements.of_run(run_id)]
    assert {j.id: len(board.judgements.verdicts(j)) for j in judgements} == expected["verdicts"]


def test_every_entrant_is_in_view_under_the_suites_name(upgraded):
    board, expected = upgraded
    for run in map(board.runs.get, expected["runs"]):
        listed = answers.scores(board, run.manifest.suite, run.manifest.split)
        assert run.seat in [board.runs.get(row["run"]).seat for row in listed], run.manifest


def test_its_official_cards_are_renewed_under_their_hashes(upgraded):
    board, expected = upgraded
    for name in OFFICIAL:
        card, *later = board.suites.editions(name)
        assert any(card.key in link for link in expected["permalinks"])
        # MPT's chance was 0, and chance is part of an edition.
        assert [card, *later][-1].code_edition and len(later) == (name == "mpt")
    # Only the stored card can tell that the files were not the publisher's.
    assert pev_card.OTHER_DATA in board.suites.get("pev").notes and mpt_card.OTHER_DATA in board.suites.get("mpt").notes
    made_again = [run for run in board.runs.all() if run.id not in expected["runs"] and run.manifest.suite in OFFICIAL]
    assert not [run.manifest for run in made_again if "replaces" in run.manifest.files]
    reported = [(run.seat, run.manifest.suite_key, run.manifest.split) for run in board.runs.all() if not run.has_rows]
    assert reported and len(set(reported)) == len(reported)


def test_rescore_reads_every_written_run_again_and_moves_no_permalink(upgraded, tmp_path, cli):
    released, expected = upgraded
    own = Filled(released.settings).copy(tmp_path)
    board, before = Board(own.store, own.settings), store_contents(own.store)
    planned = cli(own.settings, "rescore", "--dry-run", "--json").value
    assert store_contents(own.store) == before
    model = next(entry["model"] for entry in planned if entry["suite"] == "pev")
    (named,) = cli(own.settings, "rescore", model, "--suite", "pev", "--json").value
    done = [named, *cli(own.settings, "rescore", "--json").value]
    assert sorted(map(str, planned)) == sorted(str(entry | {"run": None}) for entry in done)
    assert cli(own.settings, "rescore").out == "There is nothing to score again.\n"
    assert "There is no run of 'nobody'" in cli(own.settings, "rescore", "nobody").err

    # A judge has read the natural run, MPT's were read again for its new edition, and the others have no reply.
    assert {(entry["suite"], entry["mode"]) for entry in done} == {
        *(("event", "cot"), ("event", "generate"), ("pev", "generate"), ("rpr", "generate"), ("rpr", "pairwise")),
    }
    for entry in done:
        listed = answers.scores(board, entry["suite"], entry["split"], entry["mode"])
        assert {row["run"]: row["score"] for row in listed}[entry["run"]] == pytest.approx(entry["score"])
    # Only there does a thought stand in markup that the release took for the answer.
    (changed,) = [entry for entry in done if entry["changed_items"]]
    misread = [
        row for row in board.runs.rows(board.runs.get(changed["derived_from"])).to_pylist() if "[THINK]" in row["reply"]
    ]
    assert changed["score"] > changed["score_before"] and 0 < changed["changed_items"] <= len(misread)
    traced = next(entry["run"] for entry in done if entry["mode"] == "cot")
    assert [judgement.judge for judgement in board.judgements.of_run(traced)] == ["acme/judge"]
    check_permalinks(board, expected)
