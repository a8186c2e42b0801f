import json
from functools import partial

import pytest

from eval_backend.suites.importing import import_upload, upload_lines
from leaderboard.queries.board import Board
from leaderboard.web.upload_files import KINDS, upload_file
from submissions.errors import NotFoundError
from submissions.store.runs import Runs
from tests.support.pev_files import add_pev_suite, sample_records


@pytest.fixture
def download(store, settings):
    return partial(upload_file, Board(store, settings), partial(upload_lines, store))


def test_the_example_of_every_split_can_be_uploaded(store, settings, download, tmp_path):
    card = add_pev_suite(store, settings, tmp_path / "data", "mine", public=True)
    for split in card.split_names:
        name, content = download("mine", split.upper(), "example")
        (tmp_path / name).write_bytes(content)
        (run,) = import_upload(store, settings, "mine", [tmp_path / name], split, "Ann").runs
        assert Runs(store).get(run.run).summary.n_items == card.split(split).n_items


def test_the_files_are_the_same_under_another_key(store, settings, download, tmp_path):
    rekeyed = sample_records()
    for question in (question for record in rekeyed for question in record["questions"].values()):
        if question["type"] == "noul":
            question["label"] = not question["label"]
    for name, records in {"mine": None, "rekeyed": rekeyed}.items():
        add_pev_suite(store, settings, tmp_path / name, name, records, public=True)
    for kind in KINDS:
        assert download("mine", "test", kind)[1] == download("rekeyed", "test", kind)[1]
    first = json.loads(download("mine", "test", "questions")[1].splitlines()[0])
    assert list(first) == ["id", "qid", "options", "labels", "messages"]
    assert f"{first['labels'][1]}. {first['options'][1]}" in first["messages"][0]["content"]


def test_a_private_suite_has_no_files_even_for_the_operator(store, settings, download, small_suite, tmp_path):
    card = add_pev_suite(store, settings, tmp_path / "data")
    for suite, complaint in {"pev": "gated or secret", card.key: "gated", small_suite.name: "no uploads"}.items():
        for kind in KINDS:
            with pytest.raises(NotFoundError, match=complaint):
                download(suite, "test", kind)
