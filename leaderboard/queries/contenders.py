"""A suite's entrants across its splits and modes, and the run that stands for each."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from leaderboard.queries.board import Board
from leaderboard.queries.scope import Scope, open_scope
from leaderboard.queries.standings import Entry, entry_for, may_rank
from submissions.records.entrant import Entrant
from submissions.records.run import Run
from submissions.records.suite import LITE, TEST, SuiteCard


class Placed(NamedTuple):
    """A run with the scope of its suite and split."""

    scope: Scope
    run: Run

    @property
    def entry(self) -> Entry:
        return entry_for(self.scope, self.run)


@dataclass
class Contender:
    """An entrant's ranked runs on one suite, by mode, then by split with the fullest first."""

    card: SuiteCard
    runs: dict[str, dict[str, Placed]] = field(default_factory=dict)

    def in_order(self, mode: str | None = None) -> Iterator[Placed]:
        """With no `mode`, in every mode that it has, the main ones first."""
        modes = [mode] if mode else dict.fromkeys([*self.card.main_modes, *self.card.mode_names, *self.runs])
        return (placed for name in modes for placed in self.runs.get(name, {}).values())

    @property
    def main(self) -> Placed:
        return next(self.in_order())


def contenders_on(board: Board, card: SuiteCard, as_of: datetime | None) -> dict[Entrant, Contender]:
    """The split that a temperature is fitted on is left out."""
    used = {run.manifest.split for run in board.shown_runs() if run.manifest.suite_key == card.key and may_rank(run)}
    found: dict[Entrant, Contender] = {}
    for split in dict.fromkeys([TEST, LITE, *card.split_names]):
        if split not in used or split == card.fit_split:
            continue
        scope = open_scope(board, card.key, split, card.default_mode, as_of=as_of)
        for run in scope.current:
            if may_rank(run) and scope.has_rows(run) and (card.imported or scope.is_complete(run)):
                own = found.setdefault(run.entrant, Contender(card))
                own.runs.setdefault(run.manifest.mode, {})[split] = Placed(scope, run)
    _take_methods_as_modes(found, card)
    return found


def _take_methods_as_modes(found: dict[Entrant, Contender], card: SuiteCard) -> None:
    """A built-in method that bears a mode's name is that mode, so a claim about the mode can use its run."""
    for entrant, own in found.items():
        plain = found.get(entrant.without_method)
        if plain and entrant.method and entrant.method in card.mode_names:
            for split, placed in own.runs.get(card.default_mode, {}).items():
                if split in plain.runs.get(card.default_mode, ()) and "code" not in placed.run.manifest.method_settings:
                    plain.runs.setdefault(entrant.method, {}).setdefault(split, placed)
