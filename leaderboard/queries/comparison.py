"""One run against another, or against all others, on the items that both have."""

from collections.abc import Mapping
from dataclasses import dataclass

from leaderboard.queries.results import Results
from leaderboard.queries.scope import Scope
from leaderboard.queries.small_groups import rule, sift, too_few
from leaderboard.queries.standings import standings_of
from leaderboard.stats import DEFAULT_SEED, Difference, Tally, holm, mcnemar, resample
from submissions.records.run import Run
from submissions.store.split_index import Mask

# The cells of the two-by-two table: whether A is right, and whether B is.
CELLS = {"both": (True, True), "only_a": (True, False), "only_b": (False, True), "neither": (False, False)}


@dataclass(frozen=True)
class Paired:
    """Two scores on the same items, and the first minus the second."""

    first: float
    second: float
    difference: Difference
    n_items: int


@dataclass(frozen=True)
class Comparison:
    headline: Paired
    cells: dict[str, int]
    mcnemar_p: float
    n_partly_right: int  # in either run: a tie or a call with some right arguments, which the cells count as wrong


@dataclass(frozen=True)
class Parts:
    families: dict[str, Paired]
    metrics: dict[str, Paired]
    notes: list[str]  # on those that are left out


def pair_tallies(first: Tally, second: Tally, n_items: int, seed: int = DEFAULT_SEED) -> Paired | None:
    if first.is_empty or second.is_empty:
        return None
    return Paired(first.score, second.score, resample([first, second], seed=seed).difference(0, 1), n_items)


def cell_mask(a: Results, b: Results, cell: str) -> Mask:
    a_right, b_right = CELLS[cell]
    return a.scored & b.scored & (a.having("correct") == a_right) & (b.having("correct") == b_right)


def compare(scope: Scope, run_a: Run, run_b: Run, seed: int = DEFAULT_SEED) -> Comparison | None:
    """None where they share no headline item, or too few to show."""

    def compute() -> Comparison | None:
        a, b = scope.results(run_a), scope.results(run_b)
        headline = pair_on(a, b, scope.index.headline, seed)
        if headline is None or too_few(scope, headline.n_items):
            return None
        cells = {cell: int((cell_mask(a, b, cell) & scope.index.headline).sum()) for cell in CELLS}
        partly = scope.index.headline & a.scored & b.scored & (a.partly_right | b.partly_right)
        return Comparison(headline, cells, mcnemar(cells["only_a"], cells["only_b"]), int(partly.sum()))

    return scope.board.small.get(("compare", run_a.id, run_b.id, seed), compute)


def why_not_compared(scope: Scope, run_a: Run, run_b: Run) -> str:
    if (scope.index.headline & scope.results(run_a).scored & scope.results(run_b).scored).any():
        return f"These two runs share too few headline items to be compared here. {rule(scope)}"
    return "These two runs share no headline item, so they cannot be compared."


def compare_parts(scope: Scope, run_a: Run, run_b: Run, seed: int = DEFAULT_SEED) -> Parts:
    def compute() -> Parts:
        a, b, index = scope.results(run_a), scope.results(run_b), scope.index
        shared = index.headline & a.scored & b.scored
        first, second = a.tally(shared), b.tally(shared)
        families = {
            name: pair_tallies(first.family(n), second.family(n), int((index.codes["family"][shared] == n).sum()), seed)
            for n, name in enumerate(scope.card.families)
        }
        metrics = {m.name: pair_on(a, b, index.mask(m.where), seed) for m in scope.card.metrics if m.where is not None}
        sifted = sift(scope, filter(None, [*families.values(), *metrics.values()]), "comparison")

        def shown(pairs: Mapping[str, Paired | None]) -> dict[str, Paired]:
            return {name: pair for name, pair in pairs.items() if pair and pair in sifted.shown}

        return Parts(shown(families), shown(metrics), sifted.notes)

    return scope.board.small.get(("parts", run_a.id, run_b.id, seed), compute)


def against_all(scope: Scope, run: Run) -> dict[str, tuple[Paired, float]]:
    """By run ID: the comparison and its p under Holm's correction, over every other run of the scope."""
    standings = standings_of(scope)

    def pair_with(other: Run) -> Paired | None:
        if standings.shared is None and {run.id, other.id} <= standings.places.keys():
            difference = standings.resamples.difference(standings.places[run.id], standings.places[other.id])
            scores = standings.tallies[run.id].score, standings.tallies[other.id].score
            return Paired(*scores, difference, n_scored)
        return pair_on(scope.results(run), scope.results(other), scope.index.headline)

    def compute() -> dict[str, tuple[Paired, float]]:
        # Visitors' uploads are left out, since anyone could otherwise weaken the correction by adding some.
        others = [r for r in scope.in_mode if r.id != run.id and r.has_rows and not r.manifest.uploaded_by]
        pairs = {other.id: pair for other in others if (pair := pair_with(other))}
        pairs = {run_id: pair for run_id, pair in pairs.items() if not too_few(scope, pair.n_items)}
        adjusted = holm([pair.difference.p for pair in pairs.values()])
        return dict(zip(pairs, zip(pairs.values(), adjusted, strict=True), strict=True))

    n_scored = int((scope.results(run).scored & scope.index.headline).sum())
    return scope.board.medium.get(("against", run.id, *standings.scores), compute)


def pair_on(a: Results, b: Results, among: Mask, seed: int = DEFAULT_SEED) -> Paired | None:
    shared = among & a.scored & b.scored
    return pair_tallies(a.tally(shared), b.tally(shared), int(shared.sum()), seed)
