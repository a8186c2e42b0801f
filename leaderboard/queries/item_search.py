"""Finds the items of a run that pass a visitor's filters."""

from dataclasses import dataclass, field
from typing import cast

import numpy as np

from leaderboard.queries.calibration import confidences, in_band
from leaderboard.queries.comparison import cell_mask
from leaderboard.queries.item_reading import listing_of
from leaderboard.queries.results import Positions
from leaderboard.queries.scope import Scope
from leaderboard.queries.standings import standings_of
from leaderboard.queries.traces import traces_of
from submissions.errors import pick_name
from submissions.records.run import Run
from submissions.records.suite import Where
from submissions.store.split_index import Mask
from submissions.store.tables import OUTCOMES, Outcome

# Every scored outcome but `correct`.
NOT_CORRECT = "not_correct"
SCORED = "scored"
# All four cells of two runs' table together.
SHARED = "shared"
ORDERS = {"suite": "Suite order", "confident": "Most confident first", "unsure": "Least confident first"}


@dataclass(frozen=True)
class ItemFilter:
    outcome: str | None = None
    where: Where = field(default_factory=dict)
    confidence: tuple[float, float] | None = None
    scaled: bool = False  # whether confidence is meant after the run's temperature
    text: str | None = None
    versus: tuple[Run, str] | None = None  # another run, and a cell of their two-by-two table
    every_model_fails: bool = False
    trace: dict[str, str] = field(default_factory=dict)
    lost_at: int | None = None  # a step of the funnel, from 0
    order: str = "suite"


def find_items(scope: Scope, run: Run, wanted: ItemFilter) -> Positions:
    scope.board.check_items_shown(scope.card)
    results, confidence = scope.results(run), confidences(scope, run, wanted.scaled)
    chosen = results.present & scope.index.mask(wanted.where)
    if wanted.outcome:
        outcome = pick_name(wanted.outcome, [*OUTCOMES, NOT_CORRECT, SCORED], "There is no outcome")
        groups = {SCORED: results.scored, NOT_CORRECT: results.scored & ~results.having("correct")}
        chosen &= groups[outcome] if outcome in groups else results.having(cast(Outcome, outcome))
    if wanted.confidence:
        chosen &= in_band(confidence, *wanted.confidence)
    if wanted.versus:
        other, cell = scope.results(wanted.versus[0]), wanted.versus[1]
        chosen &= results.scored & other.scored if cell == SHARED else cell_mask(results, other, cell)
    if wanted.every_model_fails:
        chosen &= failed_by_every_model(scope)
    for facet, value in wanted.trace.items():
        chosen &= traces_of(scope, run).mask(facet, value)
    if wanted.lost_at is not None:
        funnel = traces_of(scope, run).funnel
        steps = funnel.steps[wanted.lost_at : wanted.lost_at + 1] if funnel else []
        chosen &= np.isin(np.arange(len(chosen)), steps[0].lost if steps else [])
    if wanted.text:
        chosen &= _holding_text(scope, run, wanted.text)

    positions = np.flatnonzero(chosen)
    if wanted.order == "suite":
        return positions
    sign = -1 if wanted.order == "confident" else 1
    return positions[np.argsort(sign * confidence[positions], kind="stable")]


def failed_by_every_model(scope: Scope) -> Mask:
    """The items that every ranked run has and none gets right. A wrong key looks like this too."""
    ranked = standings_of(scope).ranked

    def compute() -> Mask:
        failed = np.full(scope.index.size, bool(ranked))
        for run in scope.in_mode:
            if run.id in ranked and failed.any():
                failed &= scope.results(run).scored & ~scope.results(run).having("correct")
        return failed

    return scope.board.medium.get(("failed", scope.card.key, scope.split, *ranked), compute)


def _holding_text(scope: Scope, run: Run, text: str) -> Mask:
    def in_replies() -> Mask:
        results, found = scope.results(run), np.zeros(scope.index.size, dtype=bool)
        if traces_of(scope, run).any_text:
            found[results.positions[results.table.search(["reply", "reasoning"], text)]] = True
        return found

    return listing_of(scope).holding(text) | scope.memo.get(("text", run.id, text), in_replies)
