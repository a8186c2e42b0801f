"""Whether a run does better than chance, and than the trivial rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from leaderboard.queries.comparison import pair_on
from leaderboard.queries.scope import Scope
from leaderboard.queries.small_groups import too_few
from leaderboard.queries.standings import is_shortcut, standings_of
from leaderboard.stats import Difference, Estimate, Margin, Tally, estimates, resample
from submissions.records.run import Run
from submissions.store.split_index import Mask


@dataclass(frozen=True)
class Margins:
    score: float
    over_chance: Difference
    over_best: Margin | None
    best: Run | None
    # By name: its lead over each shortcut that answers only some of the items, on those.
    partial_leads: Mapping[str, Difference] = field(default_factory=dict)

    @property
    def beats_every_shortcut(self) -> bool:
        leads: list[Margin | Difference] = [*filter(None, [self.over_best]), *self.partial_leads.values()]
        return bool(leads) and all((lead.low or 0) > 0 for lead in leads)

    @property
    def verdict(self) -> str:
        margin = self.over_best
        if margin is None or (margin.low or 0) > 0:
            if unbeaten := [name for name, lead in self.partial_leads.items() if (lead.low or 0) <= 0]:
                return f"does not beat {' or '.join(unbeaten)}, on the items that such a rule answers"
            return "beats every shortcut" if self.beats_every_shortcut else "has no shortcut to beat"
        if margin.high is not None and margin.high < 0:
            return "does worse than a trivial rule"
        return (
            "has too few items to tell" if margin.low is None and margin.delta > 0 else "does not beat a trivial rule"
        )


@dataclass(frozen=True)
class Likeness:
    """How a run relates to one shortcut, on the headline's items."""

    shortcut: Run
    agreement: float
    n_items: int
    where_it_fails: Estimate | None
    n_failed: int


def shortcuts_of(scope: Scope) -> list[Run]:
    return sorted((run for run in scope.in_mode if is_shortcut(run)), key=lambda run: run.manifest.model)


def margins(scope: Scope, run: Run, family: int | None = None) -> Margins | None:
    """On the items of the run's score on the leaderboard, against each shortcut that answers all of them."""
    standings = standings_of(scope)
    shared = standings.shared if run.id in standings.tallies else None
    candidates = [rule for rule in shortcuts_of(scope) if rule.id != run.id]

    def compute() -> Margins | None:
        # Only a shortcut that skips items needs the rows: for the rest, the stored sums will do.
        if all(member.id in standings.tallies for member in (run, *candidates)):
            rivals, tallies = candidates, [standings.tallies[member.id] for member in (run, *candidates)]
            skipping = {}
        else:
            own = _headline_items(scope, run) & (True if shared is None else shared)
            needed = own if family is None else own & (scope.index.codes["family"] == family)
            rivals = [rule for rule in candidates if scope.results(rule).scored[needed].all()]
            tallies = [scope.results(member).tally(needed) for member in (run, *rivals)]
            skipping = {r.manifest.model: _lead(scope, run, r, needed) for r in candidates if r not in rivals}
        chance = scope.chance_for(tallies[0])
        if family is not None:
            tallies = [tally.family(family) for tally in tallies]
            chance = scope.card.chance_on(scope.split, scope.card.families[family])
        found = None if too_few(scope, n_scored(scope, run, family)) else _margins(tallies, rivals, chance)
        leads = {name: lead for name, lead in skipping.items() if lead}
        return replace(found, partial_leads=leads) if found else None

    pool = () if shared is None else tuple(standings.ranked)
    return scope.board.small.get(("margins", run.id, family, pool, *(rule.id for rule in candidates)), compute)


def n_scored(scope: Scope, run: Run, family: int | None = None) -> int:
    """The run's scored headline items, in all or in one family."""
    if family is None:
        return run.summary.n_headline
    return int((_headline_items(scope, run) & (scope.index.codes["family"] == family)).sum())


def likeness(scope: Scope, run: Run, shortcut: Run) -> Likeness | None:
    """On all the headline items that both have."""

    def compute() -> Likeness | None:
        mine, theirs = scope.results(run), scope.results(shortcut)
        shared = _headline_items(scope, run) & theirs.scored
        if not shared.any():
            return None
        failed = shared & ~theirs.having("correct")
        tally = mine.tally(failed)
        estimate = None if tally.is_empty or too_few(scope, int(failed.sum())) else estimates([tally])[0]
        agreement = float(mine.agrees_with(theirs)[shared].mean())
        return Likeness(shortcut, agreement, int(shared.sum()), estimate, int(failed.sum()))

    return scope.board.small.get(("likeness", run.id, shortcut.id), compute)


def _lead(scope: Scope, run: Run, shortcut: Run, among: Mask) -> Difference | None:
    pair = pair_on(scope.results(run), scope.results(shortcut), among)
    return pair.difference if pair and not too_few(scope, pair.n_items) else None


def _headline_items(scope: Scope, run: Run) -> Mask:
    return scope.index.headline & scope.results(run).scored


def _margins(tallies: Sequence[Tally], rivals: Sequence[Run], chance: float) -> Margins | None:
    if any(tally.is_empty for tally in tallies):
        return None
    resamples = resample(tallies)
    over_best = resamples.margin_over_best(0, range(1, len(tallies))) if rivals else None
    best = rivals[over_best.best - 1] if over_best else None
    return Margins(tallies[0].score, resamples.margin_over(0, chance), over_best, best)
