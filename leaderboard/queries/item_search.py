"""Finds the items of a run that pass a visitor's filters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from leaderboard.queries.calibration import confidences, in_band
from leaderboard.queries.comparison import cell_mask
from leaderboard.queries.failures import failures_of
from leaderboard.queries.item_reading import listing_of, read_chats
from leaderboard.queries.options import spelled
from leaderboard.queries.results import Positions
from leaderboard.queries.scope import Scope
from leaderboard.queries.standings import standings_of
from leaderboard.queries.text_search import Snippet, pattern_for, snippet_of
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
_ANY_MATCHES = "list_bool_or([regexp_matches(content, $pattern) FOR content IN {}])"
_IN_CHAT = _ANY_MATCHES.format("[message.content FOR message IN messages]")
_IN_ROW = _ANY_MATCHES.format("[reply, reasoning] || coalesce(extra ->> '$.messages[*].content', [])")
_HAS_OWN_CHAT = "json_array_length(extra, '$.messages') > 0"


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
    lost_at: int | None = None  # the number of one of the funnel's losses
    order: str = "suite"
    failures: Sequence[str] = ()  # any of these kinds
    cluster: str | None = None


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
    if wanted.failures:
        chosen &= np.logical_or.reduce([failures_of(scope, run).mask(name) for name in wanted.failures])
    if wanted.cluster:
        chosen &= np.array([name == wanted.cluster for name in scope.index.clusters])[scope.index.cluster_codes]
    if wanted.every_model_fails:
        chosen &= failed_by_every_model(scope)
    for facet, value in wanted.trace.items():
        chosen &= traces_of(scope, run).mask(facet, value)
    if wanted.lost_at is not None:
        funnel = traces_of(scope, run).funnel
        loss = funnel.loss(wanted.lost_at) if funnel else None
        chosen &= np.isin(np.arange(len(chosen)), loss[1] if loss else [])
    if wanted.text:
        chosen &= _matching(scope, run, pattern_for(wanted.text).pattern)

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


def snippets(scope: Scope, run: Run, positions: Sequence[int], text: str) -> list[Snippet | None]:
    """Where the search found each of these items, in the part that says most about it."""
    pattern, listing = pattern_for(text), listing_of(scope)

    def first(parts: Iterable[tuple[str | None, str | None]]) -> Snippet | None:
        return next(filter(None, (snippet_of(source, part, pattern) for source, part in parts)), None)

    found = {}
    for at, row in zip(positions, scope.results(run).rows(positions), strict=True):
        found[at] = first([(None, listing.at(at).text), ("Trace", row.reasoning), ("Reply", row.reply)])
    rest = [at for at in positions if found[at] is None]
    for at, chat in zip(rest, read_chats(scope, run, rest), strict=True):
        listed = listing.at(at)
        gold = spelled(listed.gold, listed.options)
        parts = [("Gold", gold), *(("Prompt", message["content"]) for message in chat), ("ID", listed.id)]
        found[at] = first([*parts, (f"Gold ({gold}), as stored", listed.gold)])
    return list(found.values())


def _matching(scope: Scope, run: Run, pattern: str) -> Mask:
    def compute() -> Mask:
        results, found = scope.results(run), np.zeros(scope.index.size, dtype=bool)
        if prompt_hash := run.manifest.prompt_hash:
            found[scope.board.chats_table(scope.card, prompt_hash).where(_IN_CHAT, pattern=pattern)] = True
            # A chat that depends on earlier rounds is kept with its row, and the suite's was never sent.
            found[results.positions[results.table.where(_HAS_OWN_CHAT)]] = False
        found[results.positions[results.table.where(_IN_ROW, pattern=pattern)]] = True
        return found | listing_of(scope).matching(pattern)

    return scope.memo.get(("text", run.id, pattern), compute)
