"""Measures one claim on one entrant."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from leaderboard.queries.breakdown import describe_where
from leaderboard.queries.calibration import confidences
from leaderboard.queries.comparison import Paired
from leaderboard.queries.contenders import Contender, Placed
from leaderboard.queries.scope import Scope
from leaderboard.queries.shortcuts import shortcuts_of
from leaderboard.queries.small_groups import rule, too_few
from leaderboard.stats import ALPHA, Difference, Tally, resample
from leaderboard.stats.many_tests import finer_p
from submissions.records.entrant import Entrant
from submissions.records.run import Run
from submissions.records.suite import Claim, Side, Where

Tallies = tuple[Tally, Tally]


class Untestable(Exception):
    """Its message says what the entrant lacks."""


class Test(NamedTuple):
    """One gap that the claim needs to be above 0."""

    difference: Difference
    p: float


@dataclass(frozen=True)
class Measured:
    runs: tuple[Run, Run]  # behind the two sides
    pair: Paired
    supports: bool  # whether every gap that the claim needs is above 0
    deciding: Test  # the weakest of them, with the p of the claim as a whole
    beats_chance: bool = True
    costs: tuple[float, float] | None = None  # where the claim has a `cheaper_in`

    @property
    def costs_more(self) -> bool:
        return self.costs is not None and self.costs[0] >= self.costs[1]


def where_of(scope: Scope, side: Side) -> Where:
    return scope.card.headline.where if side.where is None else side.where


def try_claim(claim: Claim, own: Contender, others: Mapping[Entrant, Contender]) -> tuple[Scope, Measured]:
    """On the first of the entrant's runs that has all that the claim needs."""
    reasons = []
    if claim.first.method not in (None, own.main.run.manifest.method):
        raise Untestable(f"It is tested on a model with the method {claim.first.method}.")
    for placed in own.in_order(claim.first.mode):
        scope, run = placed
        try:
            rivals = list(_rivals(claim.second, placed, own, others))
        except Untestable as lack:
            reasons.append(str(lack))
            continue
        key = "claim", claim.name, scope.card.added_at, run.id, *(rival.id for rival in rivals)
        found = scope.board.lasting.get(key, lambda s=scope, a=run, b=rivals: _measure_or_say_why(claim, s, a, b))  # type: ignore[misc]
        if isinstance(found, Measured):
            return scope, found
        reasons.append(found)
    raise Untestable(reasons[0] if reasons else f"It has no ranked run in mode {claim.first.mode}.")


def _rivals(side: Side, placed: Placed, own: Contender, others: Mapping[Entrant, Contender]) -> Iterator[Run]:
    """The runs that may supply the second side."""
    scope, run = placed
    if side.of == "rule":
        yield from filter(scope.has_rows, shortcuts_of(scope))
        return
    holder = _base_of(placed, others) if side.of == "base" else own
    if side.method and (holder := others.get(replace(run.entrant, method=side.method))) is None:
        raise Untestable(f"The same model has no ranked run with the method {side.method}.")
    mode = side.mode or run.manifest.mode
    if holder is None or scope.split not in holder.runs.get(mode, ()):
        raise Untestable(f"{'It' if holder is own else 'Its base'} has no ranked run on {scope.split} in mode {mode}.")
    yield holder.runs[mode][scope.split].run


def _base_of(placed: Placed, others: Mapping[Entrant, Contender]) -> Contender | None:
    scope, run = placed
    if not run.manifest.base_model or scope.card.benchmark not in scope.trained_on(run):
        raise Untestable("It is not an adapter that was trained on this benchmark.")
    commit = run.manifest.base_model.casefold(), run.manifest.base_revision
    wanted = commit, run.entrant.method, run.entrant.method_version
    alike = [entrant for entrant in others if (entrant.commit, entrant.method, entrant.method_version) == wanted]
    return others[min(alike, key=lambda entrant: entrant.precision != run.entrant.precision)] if alike else None


def _measure_or_say_why(claim: Claim, scope: Scope, run: Run, rivals: Sequence[Run]) -> Measured | str:
    try:
        return _measure(claim, scope, run, rivals)
    except Untestable as lack:
        return str(lack)


def _measure(claim: Claim, scope: Scope, run: Run, rivals: Sequence[Run]) -> Measured:
    pairs = [(rival, *found) for rival in rivals if (found := _tallies(claim, scope, run, rival))]
    if not pairs:
        lacking = [side for side in (claim.first, claim.second) if not _scored(scope, run, side).any()]
        items = f"where {describe_where(where_of(scope, lacking[0]))}" if lacking else "that the other side has"
        raise Untestable(f"Its run on {scope.split} has no scored item {items}.")
    pairs.sort(key=lambda pair: pair[1][0].score - pair[1][1].score)
    rival, (first, second), n_items = pairs[0]
    shown = _test(first, second)
    if claim.within is not None:
        tests = [_test(_raised(a, claim.within), b) for a, b in ((first, second), (second, first))]
    else:
        # The other rules matter only to a run that has beaten the best one.
        rest = pairs[1:] if shown.p < ALPHA and shown.difference.delta > 0 else []
        tests = [shown, *(_test(*tallies) for _, tallies, _ in rest)]
    over_chance = [_test(first, _at_chance(scope, first))] if claim.above_chance else []
    supports, deciding = _all_of([*tests, *over_chance], max(len(pairs), len(tests) + len(over_chance)))
    costs = [side.summary.metrics.get(claim.cheaper_in or "") for side in (run, rival)]
    return Measured(
        (run, rival),
        Paired(first.score, second.score, shown.difference, n_items),
        supports,
        deciding,
        all(test.p < ALPHA and test.difference.delta > 0 for test in over_chance),
        None if costs[0] is None or costs[1] is None else (costs[0], costs[1]),
    )


def _all_of(tests: Sequence[Test], n_possible: int) -> tuple[bool, Test]:
    """A claim is as sure as its weakest part. Any one part can refute it, so those chances add up."""
    if against := [test for test in tests if test.difference.delta <= 0]:
        clearest = min(against, key=lambda test: test.p)
        return False, clearest._replace(p=min(1.0, n_possible * clearest.p))
    return True, max(tests, key=lambda test: test.p)


def _test(first: Tally, second: Tally) -> Test:
    difference = resample([first, second]).difference(0, 1)
    return Test(difference, finer_p(difference, first, second))


def _scored(scope: Scope, run: Run, side: Side) -> np.ndarray:
    return scope.index.mask(where_of(scope, side)) & scope.results(run).scored


def _tallies(claim: Claim, scope: Scope, run: Run, rival: Run) -> tuple[Tallies, int] | None:
    """The two sides' sums, and how many items they cover. Two runs are set against each other on shared items."""
    sides, runs = (claim.first, claim.second), (run, rival)
    masks = [_scored(scope, run, side) & scope.results(rival).scored for side in sides]
    if claim.first.of == "confidence":
        if run.calibration is None:
            raise Untestable("Its run has no probabilities with a fitted temperature.")
        masks = [mask & ~np.isnan(confidences(scope, run, scaled=True)) for mask in masks]
    masks = [masks[1 - at] if side.of == "chance" else masks[at] for at, side in enumerate(sides)]
    if not all(mask.any() for mask in masks):
        return None
    if any(too_few(scope, int(mask.sum())) for mask in masks):
        if claim.second.of == "rule":
            return None
        raise Untestable(rule(scope))
    first, second = (_tally(scope, *each) for each in zip(sides, runs, masks, strict=True))
    return None if first.is_empty or second.is_empty else ((first, second), int((masks[0] | masks[1]).sum()))


def _tally(scope: Scope, side: Side, run: Run, mask: np.ndarray) -> Tally:
    own = scope.results(run).tally(mask)
    if side.of == "confidence":
        return replace(own, num=scope.index.sums(confidences(scope, run, scaled=True), mask))
    return _at_chance(scope, own) if side.of == "chance" else own


def _at_chance(scope: Scope, tally: Tally) -> Tally:
    return Tally(scope.chance_for(tally) * tally.den, tally.den)


def _raised(tally: Tally, by: float) -> Tally:
    return Tally(tally.num + by * tally.den, tally.den)
