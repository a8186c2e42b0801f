"""Every claim of a suite's paper, on every entrant, with verdicts that hold for all of the suite's tests at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Literal

from leaderboard.queries.board import Board
from leaderboard.queries.claim_trials import Measured, Untestable, try_claim
from leaderboard.queries.contenders import Contender, Placed, contenders_on
from leaderboard.queries.scope import state_of
from leaderboard.stats import ALPHA, holm
from leaderboard.stats.many_tests import clusters_to_settle
from submissions.errors import NotFoundError
from submissions.records.entrant import Entrant, names_of
from submissions.records.suite import BENCHMARK_NAMES, Claim, SuiteCard

Verdict = Literal["holds", "contradicted", "unclear", "untested"]
VERDICTS: tuple[Verdict, ...] = ("holds", "contradicted", "unclear", "untested")


@dataclass(frozen=True)
class Finding:
    card: SuiteCard
    claim: Claim
    name: str | None = None  # None where the suite has no entrant
    placed: Placed | None = None  # the run that was tested, or else the one that stands for the entrant
    measured: Measured | None = None
    verdict: Verdict = "untested"
    p_holm: float | None = None
    clusters_needed: int | None = None
    reason: str | None = None  # why it is untested
    entrant: Entrant | None = None  # whom it is about, though a method's run may stand for one of their modes

    @property
    def strength(self) -> float:
        """The least that the gap can be, by its interval. 0 unless that gap is what gives a clear verdict."""
        if self.measured is None or self.p_holm is None or self.p_holm >= ALPHA:
            return 0.0
        gap = (self.measured.pair if self.claim.within is None else self.measured.deciding).difference
        if (gap.delta > 0) != (self.verdict == "holds"):
            return 0.0
        ends = [gap.delta] if gap.low is None or gap.high is None else [gap.low, gap.high]
        return max(0.0, min(ends), -max(ends))


@dataclass(frozen=True)
class SuiteFindings:
    card: SuiteCard
    contenders: dict[Entrant, Contender]
    findings: list[Finding]  # by claim, the strongest first

    @cached_property
    def n_tests(self) -> int:
        return sum(finding.measured is not None for finding in self.findings)

    @cached_property
    def by_claim(self) -> dict[str, list[Finding]]:
        return {claim.name: [f for f in self.findings if f.claim is claim] for claim in self.card.claims}


def findings_on(board: Board, cards: Iterable[SuiteCard], as_of: datetime | None = None) -> list[SuiteFindings]:
    state = state_of(board, as_of)

    def of(card: SuiteCard) -> SuiteFindings:
        return board.large.get(("findings", card.key, state), lambda: _findings(board, card, as_of))

    return [of(card) for card in cards]


def suites_with_results(board: Board) -> list[SuiteCard]:
    """The newest edition of each suite that has a model's run, and of each open suite."""
    if not board.suites.current():
        raise NotFoundError("This store has no suite yet. Add one with `prefboard suites add`.")
    used = {run.manifest.suite_key for run in board.shown_runs() if run.manifest.kind in ("model", "imported")}
    cards = [card for card in board.suites.current() if card.key in used or card.recipe is not None]
    order = {name: at for at, name in enumerate(BENCHMARK_NAMES)}
    return sorted(cards, key=lambda card: (order.get(card.benchmark, len(order)), card.recipe is None, card.name))


def strongest(suites: Sequence[SuiteFindings], count: int) -> list[Finding]:
    """Clear verdicts on different claims. Each suite's strongest comes before a second of any."""
    turns = []
    for suite in suites:
        best = sorted((own[0] for own in suite.by_claim.values() if own[0].strength), key=lambda f: -f.strength)
        turns += list(enumerate(best))
    chosen = sorted(turns, key=lambda turn: (turn[0], -turn[1].strength))[:count]
    return sorted((finding for _, finding in chosen), key=lambda finding: -finding.strength)


def _findings(board: Board, card: SuiteCard, as_of: datetime | None) -> SuiteFindings:
    contenders = contenders_on(board, card, as_of)
    names = names_of(contenders)

    def finding(claim: Claim, entrant: Entrant) -> Finding:
        try:
            scope, measured = try_claim(claim, contenders[entrant], contenders)
        except Untestable as lack:
            return Finding(card, claim, names[entrant], contenders[entrant].main, reason=str(lack), entrant=entrant)
        return Finding(card, claim, names[entrant], Placed(scope, measured.runs[0]), measured, entrant=entrant)

    found = _with_verdicts([finding(claim, entrant) for claim in card.claims for entrant in contenders])
    places = {claim.name: at for at, claim in enumerate(card.claims)}
    found.sort(key=lambda f: (places[f.claim.name], f.measured is None, -f.strength, f.clusters_needed or 0, f.name))
    at_hand = card.missing or board.suites.has_items(card)
    why = "No model has a ranked run on this suite." if at_hand else "This board lacks the suite's private store."
    nobody = [Finding(card, claim, reason=why) for claim in card.claims]
    return SuiteFindings(card, contenders, found or nobody)


def _with_verdicts(findings: Sequence[Finding]) -> list[Finding]:
    tested = [(finding, finding.measured) for finding in findings if finding.measured]
    adjusted = holm([measured.deciding.p for _, measured in tested])
    n_open = sum(p >= ALPHA for p in adjusted)

    def judged(finding: Finding, measured: Measured, p: float) -> Finding:
        if p >= ALPHA and not measured.costs_more:
            needed = clusters_to_settle(measured.deciding.difference, n_open)
            return replace(finding, verdict="unclear", p_holm=p, clusters_needed=needed)
        return replace(
            finding, verdict="holds" if measured.supports and not measured.costs_more else "contradicted", p_holm=p
        )

    verdicts = [judged(*pair, p) for pair, p in zip(tested, adjusted, strict=True)]
    return [*verdicts, *(finding for finding in findings if finding.measured is None)]
