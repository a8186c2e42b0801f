"""Writes are denied by the system: by permissions, and where the tests run as root, under another user's ID."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from eval_backend.suites.preparing import prepare_store
from leaderboard.queries.board import Board
from leaderboard.tabs import TABS
from leaderboard.web.rendering import render_page
from prefboard.cli.session import Session
from submissions.store.layout import MARKER
from submissions.store.runs import Runs
from tests.support.board_reading import SERVER_FAILURE
from tests.support.gated_boards import GATED_SUITE
from tests.support.sites import add, site_of

NOBODY = 65534
PREPARE = Session.prepare
COMMANDS = [
    ("scores", "--suite", GATED_SUITE),
    ("compare", "acme/owl-7b", "majority", "--suite", GATED_SUITE),
    ("items", "acme/owl-7b", "--suite", GATED_SUITE, "--limit", "2"),
    ("overview", "--suites", "official"),
    ("suites",),
    ("queue",),
    ("health",),
]


@pytest.fixture
def copy(gated):
    """Outside pytest's folders, which only their owner can enter."""
    with tempfile.TemporaryDirectory() as folder:
        yield gated.copy(folder)


@contextmanager
def unable_to_write(folder):
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o555 if path.is_dir() else 0o444)
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        with pytest.raises(PermissionError):
            (folder / "store" / "note").touch()
        yield
    finally:
        os.seteuid(user)


def test_every_reading_command_and_tab_reads_a_read_only_store(copy, cli, monkeypatch):
    def read():
        answers = [cli(copy.settings, *command, "--json") for command in COMMANDS]
        assert [answer.status for answer in answers] == [0] * len(COMMANDS), [answer.err for answer in answers]
        board = Board(copy.store, copy.settings)
        pages = [render_page(board, f"tab={tab}") for tab in TABS]
        assert not any(SERVER_FAILURE in page for page in pages)
        return [answer.value for answer in answers], pages[list(TABS).index("submit")]

    before, _ = read()
    monkeypatch.setattr(Session, "prepare", PREPARE)
    with unable_to_write(copy.store.root.parent), tempfile.TemporaryDirectory() as exports:
        after, submit_tab = read()
        assert after == before and "read-only" in submit_tab
        assert cli(copy.settings, "export", exports).status == 0 and list(Path(exports).glob("*.csv"))
        assert "The store is read-only" in cli(copy.settings, "hide", copy.runs["owl"].id).err


def test_a_read_only_store_without_its_private_one_shows_the_scores(copy, cli):
    shutil.rmtree(copy.store.holding(True).root)
    cli(copy.settings, "queue")
    with unable_to_write(copy.store.root.parent):
        assert "acme/owl-7b" in cli(copy.settings, "scores", "--suite", GATED_SUITE).out


@pytest.mark.parametrize("marker", ["", "[]", "{}", '{"format": "one"}', '{"format": Infinity}'])
def test_a_store_with_a_damaged_marker_is_read_but_not_written(tmp_path, cli, marker):
    with site_of("folder", tmp_path) as site:
        queue = site.with_tiny_suite().queue()
        entry = add(queue)
        (queue.store.root / MARKER).write_text(marker)
        assert [row["id"] for row in cli(queue.settings, "queue", "--json").value] == [entry.id]
        assert cli(queue.settings, "health", "--json").value["damaged"] == [MARKER]
        assert 'It should read {"format": 1}' in cli(queue.settings, "cancel", entry.id).err
        (queue.store.root / MARKER).write_text('{"format": 1}')
        assert cli(queue.settings, "cancel", entry.id).status == 0


def test_a_token_that_may_only_read_a_hub_store_that_lacks_something(tmp_path):
    with site_of("hub", tmp_path) as site:
        site.with_tiny_suite().dataset.writable = False
        queue, commits = site.queue(), site.commits
        prepare_store(queue.store, queue.settings, "event-small")  # it has no baselines yet
        assert Runs(site.queue().store).all() and site.commits == commits
