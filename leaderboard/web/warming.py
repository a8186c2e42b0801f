"""Works out what all visitors share before any of them asks: at the start, and again for each new run."""

import logging
import time
from collections.abc import Callable, Set

from leaderboard.queries.board import Board
from leaderboard.tabs import LEADERBOARD, TABS
from leaderboard.tabs.address import Address
from leaderboard.web.rendering import render_page
from submissions.records.run import MODELESS

Placed = tuple[str, str, str, str]  # a run's ID, suite, split and mode
POLL_SECONDS = 1.0
log = logging.getLogger(__name__)


def warm_first_pages(board: Board) -> None:
    for query in "", f"tab={LEADERBOARD}":
        render_page(board, query)


def keep_warm(board: Board, is_serving: Callable[[], bool]) -> None:
    """For a thread of its own."""
    for tab in TABS:
        render_page(board, f"tab={tab}")
    known: Set[Placed] = set()
    while is_serving():
        try:
            known = warm_changes(board, known)
        except Exception:
            log.exception("The board could not be worked out ahead of its visitors")
        time.sleep(POLL_SECONDS)


def warm_changes(board: Board, known: Set[Placed]) -> Set[Placed]:
    """Warms the leaderboards that a run has joined or left since `known`, and returns what is on them now."""
    shown = {
        (run.id, run.manifest.suite_key, run.manifest.split, run.manifest.mode)
        for run in board.shown_runs()
        if run.manifest.kind not in MODELESS
    }
    if changed := shown ^ known:
        warm_first_pages(board)
        for suite, split, mode in sorted({placed[1:] for placed in changed}):
            render_page(board, str(Address({"tab": LEADERBOARD, "suite": suite, "split": split, "mode": mode})))
    return shown
