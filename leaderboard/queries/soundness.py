"""Finds damaged tables before a ranking needs them, so that one file takes down no more than its own results."""

from collections.abc import Sequence

from leaderboard.queries.board import Board
from submissions.records.run import Run
from submissions.records.suite import SuiteCard
from submissions.store.damage import Damaged, is_damaged


def sound_runs(board: Board, card: SuiteCard, split: str, runs: Sequence[Run]) -> tuple[list[Run], frozenset[str]]:
    """The runs of this split that are not damaged, and the IDs of those among them of which only totals can be had."""
    rowless = {run.id for run in runs if not board.runs.has_rows(run)}
    lost: set[str] = set()
    read = board.results if card.imported else board.tally
    for run in (run for run in runs if run.id not in rowless and run.id not in board.readable):
        try:
            read(run, card)
            board.readable.add(run.id)
        except Damaged:
            if damage_note(board, card, split):
                return list(runs), frozenset(run.id for run in runs)
            lost.add(run.id)
    return [run for run in runs if run.id not in lost], frozenset(rowless)


def damage_note(board: Board, card: SuiteCard, split: str) -> str | None:
    """Where the split's items have been found damaged."""
    if card.missing or not is_damaged(path := board.suites.items_path(card, split)):
        return None
    return f"{card.key}/{path.name} is damaged in the store, so these are totals with no intervals, ranks or items."
