"""What a first visitor is told: who leads and by how much, and one failure to read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leaderboard.queries.claim_trials import where_of
from leaderboard.queries.comparison import pair_tallies
from leaderboard.queries.contenders import Placed
from leaderboard.queries.failures import failures_of
from leaderboard.queries.findings import Finding
from leaderboard.queries.item_reading import read_items
from leaderboard.queries.overview import Overview, Profile
from leaderboard.queries.shortcuts import margins
from leaderboard.queries.standings import Entry
from leaderboard.stats import ALPHA, Difference, Estimate
from leaderboard.stats.across_suites import overall_gap
from submissions.records.suite import FailureKind, Where
from submissions.store.tables import Item, Row


@dataclass(frozen=True)
class Lead:
    """By Overall, or where no model has one, on the suite with the most ranked models."""

    leader: Profile
    entries: list[Entry]  # the leader's results that count
    score: Estimate
    rival: Profile | None  # the best that it is not clearly ahead of, or else the second
    gap: Difference | None
    rules_beaten: list[Entry]  # those of its results that beat every trivial rule

    @property
    def is_clear(self) -> bool:
        return self.gap is not None and self.gap.p < ALPHA


@dataclass(frozen=True)
class Example:
    placed: Placed
    item: Item
    row: Row
    kind: FailureKind | None


def lead_of(overview: Overview) -> Lead | None:
    """A lead is clear only if it is so against every other model, since the leader was picked by its score."""
    field = [(profile, profile.counted, profile.overall) for profile in overview.profiles if profile.overall]
    field = field or max((_on_one(overview, benchmark) for benchmark in overview.present), key=len, default=[])
    if not field:
        return None
    scopes = overview.present
    board = next(iter(scopes.values())).board
    (leader, entries, score), *others = field

    def gap_to(theirs: Sequence[Entry]) -> Difference:
        first, second = ([board.tally(entry.run, entry.card) for entry in side] for side in (entries, theirs))
        if len(entries) == 1 and (pair := pair_tallies(first[0], second[0], 0)):
            return pair.difference
        return overall_gap(first, second, [entry.card.chance for entry in entries])

    def beats_the_rules(entry: Entry) -> bool:
        found = margins(scopes[entry.card.benchmark].in_other_mode(entry.run.manifest.mode), entry.run)
        return found is not None and found.beats_every_shortcut

    def compute() -> Lead:
        # One whose interval lies wholly below the leader's needs no test.
        near = [other for other in others[1:] if None in (other[2].high, score.low) or other[2].high >= score.low]  # type: ignore[operator]
        rival, gap = None, None
        for profile, theirs, _ in [*others[:1], *near]:
            if (found := gap_to(theirs)).p >= ALPHA or gap is None:
                rival, gap = profile, found
            if found.p >= ALPHA:
                break
        return Lead(leader, entries, score, rival, gap, list(filter(beats_the_rules, entries)))

    return overview.memo.get("lead", compute)


def _on_one(overview: Overview, benchmark: str) -> list[tuple[Profile, list[Entry], Estimate]]:
    entries = [(profile, profile.entries.get(benchmark)) for profile in overview.profiles]
    ranked = [(profile, [e], e.score.estimate) for profile, e in entries if e and e.score.rank and e.score.estimate]
    return sorted(ranked, key=lambda member: -member[2].value)


def example_of(findings: Sequence[Finding], lead: Lead | None, overview: Overview) -> Example | None:
    """The most confident mistake behind the strongest finding that may show one, or else the leader's."""
    places: list[tuple[Placed, Where]] = []
    for finding in findings:
        if finding.placed and finding.measured:
            own = finding.claim.second.of == "entrant" and finding.measured.runs[1] is finding.placed.run
            lower = finding.measured.pair.second < finding.measured.pair.first
            side = finding.claim.second if own and lower else finding.claim.first
            places.append((finding.placed, where_of(finding.placed.scope, side)))
    for entry in lead.entries if lead else ():
        places.append((Placed(overview.present[entry.card.benchmark], entry.run), entry.card.headline.where))
    cards = ((place, place[0].scope.board, place[0].scope.card) for place in places)
    shown = (place for place, board, card in cards if not (board.withholds(card) or card.content_warning))
    return next(filter(None, (_surest_mistake(*place) for place in shown)), None)


def _surest_mistake(placed: Placed, where: Where) -> Example | None:
    scope, run = placed

    def compute() -> Example | None:
        results = scope.results(run)
        wrong = np.flatnonzero(results.having("wrong") & scope.index.mask(where))
        if not len(wrong):
            return None
        at = int(wrong[np.nan_to_num(results.confidence[wrong]).argmax()])
        return Example(placed, next(read_items(scope, [at])), next(results.rows([at])), failures_of(scope, run).at(at))

    return scope.memo.get(("example", run.id, repr(where)), compute)
