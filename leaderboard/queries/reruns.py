"""Finds our own run of a model whose published result is on the board."""

from collections import defaultdict
from functools import cached_property

from leaderboard.queries.board import Board
from leaderboard.queries.standings import Entry
from submissions.models.reference import behind_published_name
from submissions.records.run import Run
from submissions.records.suite import LITE, TEST


class Reruns:
    """For one page or answer. It reads the store only if it meets a published row."""

    def __init__(self, board: Board) -> None:
        self._board = board

    def of(self, entry: Entry) -> Run | None:
        """In the published mode only. The official items come first, then the same split, then the newest."""
        manifest = entry.run.manifest
        published = manifest.kind == "reported" or (manifest.kind == "imported" and entry.card.imported)
        if not (published and (found := behind_published_name(manifest.model))):
            return None
        mode = manifest.mode if manifest.kind == "imported" else found[1] or entry.card.default_mode
        splits = [manifest.split, TEST, LITE]
        places = [
            (not official, splits.index(run.manifest.split), run)
            for run, official in self._ours.get((found[0].casefold(), entry.card.benchmark, mode), [])
            if run.manifest.split in splits
        ]
        return min(places, key=lambda place: place[:2])[2] if places else None

    @cached_property
    def _ours(self) -> dict[tuple[str, str, str], list[tuple[Run, bool]]]:
        """By model, benchmark and mode, each with whether its suite is official."""
        ours = defaultdict(list)
        cards = {card.key: card for card in self._board.suites.runnable()}
        for run in self._board.shown_runs():
            manifest = run.manifest
            # A server's model has no commit, and may go by any name.
            plain = manifest.kind == "model" and not manifest.method
            if plain and manifest.revision and (card := cards.get(manifest.suite_key)):
                ours[manifest.model.casefold(), card.benchmark, manifest.mode].append((run, card.official))
        return ours
