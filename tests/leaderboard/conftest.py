import pytest

from leaderboard.queries.board import Board
from leaderboard.queries.scope import open_scope
from tests.support.boards import fill_board
from tests.support.small_suites import SMALL_SUITE


@pytest.fixture(scope="session")
def filled(tmp_path_factory):
    """A store of invented runs. Read it, or change `filled.copy(tmp_path)`."""
    return fill_board(tmp_path_factory.mktemp("filled"))


@pytest.fixture(scope="session")
def board(filled):
    return Board(filled.store, filled.settings)


@pytest.fixture
def scope(board):
    return open_scope(board, SMALL_SUITE)
