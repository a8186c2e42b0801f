"""Fixtures for tests that read a filled board, or run the command line on one."""

import json
import logging
import sys
from functools import cache
from types import SimpleNamespace

import pytest

from leaderboard.queries.board import Board
from leaderboard.queries.scope import open_scope
from prefboard.cli import main
from submissions.store.runs import Runs
from tests.support.board_reading import plain_rows
from tests.support.boards import fill_board
from tests.support.gated_boards import fill_gated
from tests.support.sharing import built_once
from tests.support.small_suites import SMALL_SUITE


@pytest.fixture(scope="session")
def filled(tmp_path_factory):
    """A store of invented runs. Read it, or change `filled.copy(tmp_path)`."""
    return built_once(tmp_path_factory, "filled", fill_board)


@pytest.fixture(scope="session")
def board(filled):
    return Board(filled.store, filled.settings)


@pytest.fixture
def scope(board):
    return open_scope(board, SMALL_SUITE)


@pytest.fixture(scope="session")
def rows(filled):
    """A run's plain rows, by its nickname or for the run itself."""

    @cache
    def by_id(run_id):
        return plain_rows(filled.store, Runs(filled.store).get(run_id))

    return lambda run: by_id(filled.runs[run].id if isinstance(run, str) else run.id)


@pytest.fixture
def own(filled, tmp_path):
    """A copy of the filled store, to change."""
    return filled.copy(tmp_path)


@pytest.fixture(scope="session")
def gated(tmp_path_factory):
    return fill_gated(tmp_path_factory.mktemp("gated"))


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs `prefboard` in this process on a store, without generating the large built-in suites."""
    monkeypatch.setattr("prefboard.cli.session.Session.prepare", lambda *_: None)
    level = logging.getLogger("eval_backend").level

    def run(settings, *arguments):
        monkeypatch.setattr(sys, "argv", ["prefboard", "--store", settings.store, *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        status = ended.value.code or 0
        if isinstance(status, str):
            status, err = 1, f"{err}{status}\n"
        value = json.loads(out) if "--json" in arguments and not status else None
        return SimpleNamespace(status=status, out=out, err=err, value=value)

    yield run
    logging.getLogger("eval_backend").setLevel(level)
