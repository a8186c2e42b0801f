"""The kind of each wrong item of a run, by the rules on its suite's card."""

import json
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leaderboard.queries.comparison import Paired, pair_tallies
from leaderboard.queries.results import Results
from leaderboard.queries.scope import Scope
from leaderboard.queries.small_groups import too_few
from leaderboard.stats import Tally
from submissions.errors import pick_name
from submissions.records.run import Run
from submissions.records.suite import FailureKind, SuiteCard
from submissions.store.split_index import Mask, SplitIndex
from submissions.store.tables import Outcome

FAILURE = "failure"  # the name of the facet
# In every suite. Each is named after the outcome that it stands for.
_BY_OUTCOME: dict[Outcome, tuple[str, str]] = {
    "tie": ("Tied", "It favoured neither answer, which earns half."),
    "unparsed": ("Gave no readable answer", "Its reply has no answer that could be read."),
    "cut_off": ("Ran out of tokens", "Its reply was cut off before an answer."),
    "too_long": ("Could not read the prompt", "The prompt did not fit its context window."),
    "error": ("Ended in an error", "The model or its server failed on this item."),
}
_OTHER = FailureKind(name="other", label="Wrong in another way", description="None of the suite's kinds fits.")


@dataclass(frozen=True)
class Failures:
    kinds: list[FailureKind]
    codes: NDArray[np.int8]  # for each item, its kind's place, or -1 where it is right, unscored or absent

    def mask(self, name: str) -> Mask:
        names = [kind.name for kind in self.kinds]
        return np.asarray(self.codes == names.index(pick_name(name, names, "There is no kind of failure")))

    def at(self, position: int) -> FailureKind | None:
        return self.kinds[self.codes[position]] if self.codes[position] >= 0 else None

    def counts(self, among: Mask | NDArray[np.intp] | slice = slice(None)) -> list[tuple[FailureKind, int]]:
        """Those that occur, the commonest first."""
        totals = np.bincount(self.codes[among] + 1, minlength=len(self.kinds) + 1)[1:].tolist()
        return sorted((pair for pair in zip(self.kinds, totals, strict=True) if pair[1]), key=lambda pair: -pair[1])


@dataclass(frozen=True)
class KindGap:
    """How often each of two runs fails in one way, over all the items that both were scored on."""

    kind: FailureKind
    counts: tuple[int, int]
    shares: Paired


def kinds_of(card: SuiteCard) -> list[FailureKind]:
    general = [FailureKind(name=name, label=label, description=text) for name, (label, text) in _BY_OUTCOME.items()]
    return list({kind.name: kind for kind in (*card.failure_kinds, *general, _OTHER)}.values())


def failures_of(scope: Scope, run: Run) -> Failures:
    def compute() -> Failures:
        results, kinds = scope.results(run), kinds_of(scope.card)
        places = {kind.name: at for at, kind in enumerate(kinds)}
        codes = np.full(scope.index.size, -1, dtype=np.int8)
        for outcome in _BY_OUTCOME:
            codes[results.having(outcome)] = places[outcome]
        left = results.having("wrong")
        for kind in [*scope.card.failure_kinds, _OTHER]:
            fitting = _fitting(kind, results, left)
            codes[fitting] = places[kind.name]
            left = left & ~fitting
        return Failures(kinds, codes)

    return scope.board.medium.get(("failures", run.id, scope.card.added_at), compute)


def counts_of(scope: Scope, run: Run) -> list[tuple[FailureKind, int]]:
    """Over all its scored items. Empty where the rule for small groups bars them."""

    def compute() -> list[tuple[FailureKind, int]]:
        return [] if too_few(scope, int(scope.results(run).scored.sum())) else failures_of(scope, run).counts()

    return scope.board.small.get(("failure counts", run.id, scope.card.added_at), compute)


def compare_kinds(scope: Scope, a: Run, b: Run, seed: int) -> list[KindGap]:
    """The kinds that either run has, the largest difference first."""

    def compute() -> list[KindGap]:
        index, sides = scope.index, [failures_of(scope, run) for run in (a, b)]
        shared = scope.results(a).scored & scope.results(b).scored

        def by_cluster(chosen: Mask) -> NDArray[np.float64]:
            return np.bincount(index.cluster_codes[chosen], minlength=len(index.clusters))[:, None].astype(np.float64)

        gaps = []
        for kind in [] if too_few(scope, int(shared.sum())) else sides[0].kinds:
            first, second = (Tally(by_cluster(side.mask(kind.name) & shared), by_cluster(shared)) for side in sides)
            counts = int(first.num.sum()), int(second.num.sum())
            if any(counts) and (shares := pair_tallies(first, second, int(shared.sum()), seed)):
                gaps.append(KindGap(kind, counts, shares))
        return sorted(gaps, key=lambda gap: -abs(gap.counts[0] - gap.counts[1]))

    return scope.board.small.get(("kind gaps", a.id, b.id, seed, scope.card.added_at), compute)


def _fitting(kind: FailureKind, results: Results, wrong: Mask) -> Mask:
    index = results.index
    fits = wrong & index.mask(kind.where)
    if kind.picked is not None:
        fits &= np.array([*(name == kind.picked for name in results.answer_names), False])[results.answers]
    if kind.right_on_one_with is not None:
        groups = _groups(index, kind.right_on_one_with)
        fits &= np.isin(groups, groups[results.having("correct")])
    if facet := kind.calls_other_than:
        for at in np.flatnonzero(fits).tolist():
            fits[at] = (results.answer_at(at) or "").partition("(")[0] != index.values[facet][index.codes[facet][at]]
    if kind.panel_says is not None and fits.any():
        extras = results.table.columns(["extra"])["extra"].take(np.flatnonzero(fits[results.positions])).to_pylist()
        fits[fits] = [kind.panel_says in _last_column(extra) for extra in extras]
    return fits


def _groups(index: SplitIndex, facets: list[str]) -> NDArray[np.intp]:
    """A number for each item, which those of one cluster with the same values of these facets share."""
    groups = index.cluster_codes.astype(np.intp)
    for facet in facets:
        if groups.max() > 2**40:
            groups = np.unique(groups, return_inverse=True)[1]
        groups = groups * len(index.values[facet]) + index.codes[facet]
    return groups


def _last_column(extra: str | None) -> list[str]:
    panels = json.loads(extra or "{}").get("panels")
    return [cells[-1] for cells in panels[0][2]] if panels else []
