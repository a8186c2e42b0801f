"""What the operator should look at, as JSON: visitors' notes, and the keys that the strong entrants dispute."""

from typing import Any

from leaderboard.queries.board import Board
from leaderboard.queries.findings import suites_with_results
from leaderboard.queries.hardest import doubted_items
from leaderboard.queries.item_reading import listing_of
from leaderboard.queries.scope import open_scope
from submissions.queue.item_notes import ItemNotes


def review_of(board: Board, suite: str | None, split: str | None) -> dict[str, list[dict[str, Any]]]:
    """Notes are of every edition and split. Keys are of `split`, or else of the split with the most models."""
    cards = [board.suites.get(suite)] if suite else suites_with_results(board)
    notes = [note for note in ItemNotes(board.store).all() if not suite or note.suite.startswith(f"{cards[0].name}@")]
    disputed = []
    for card in cards:
        if not board.suites.has_items(card) or not (suite or split in (None, *card.split_names)):
            continue
        whole = open_scope(board, card.key, split, fullest=True)
        for scope in map(whole.in_other_mode, whole.modes_with_runs):
            doubts = doubted_items(scope)
            place = {"suite": card.name, "split": scope.split, "mode": scope.mode}
            for at in doubts.positions.tolist():
                listed, answer = listing_of(scope).at(at), scope.results(doubts.strong[0].run).answer_at(at)
                item = {"item": listed.id, "text": listed.text, "gold": listed.gold, "answer": answer}
                disputed.append({**place, **item, "models": [entry.name for entry in doubts.strong]})
    return {"notes": [note.model_dump(mode="json") for note in notes], "disputed": disputed}
