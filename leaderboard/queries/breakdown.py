"""One run's score by any two facets, and paired contrasts inside it."""

import json
from dataclasses import dataclass

import numpy as np

from leaderboard.queries.comparison import Paired, pair_tallies
from leaderboard.queries.results import Positions
from leaderboard.queries.scope import Scope
from leaderboard.queries.small_groups import too_few
from leaderboard.stats import Estimate, estimates
from submissions.records.run import Run
from submissions.records.suite import SuiteCard, Where

HEADLINE, EVERYTHING = "headline", "all"


@dataclass(frozen=True)
class Cell:
    row: str
    column: str | None
    where: Where
    estimate: Estimate
    n_items: int
    chance: float


@dataclass(frozen=True)
class Subtotal:
    """A run's score on some of its items, worked out as a cell's is."""

    estimate: Estimate
    n_items: int
    n_families: int
    pooled: float
    n_partly_right: int
    beyond_headline: bool  # whether any of the items is not among the headline's
    weighted: bool  # whether they count unequally, as in the headline


def selections_of(card: SuiteCard) -> dict[str, tuple[str, Where]]:
    """The sets of items that can be broken down, each with its label."""
    metrics = {m.name: (f"{m.label} items", m.where) for m in card.metrics if m.where is not None}
    return {HEADLINE: ("Headline items", card.headline.where), EVERYTHING: ("All items", {}), **metrics}


def selected(card: SuiteCard, selection: str, *axes: str | None) -> Where:
    """A facet on an axis shows all its values, also those that the headline leaves out."""
    where = selections_of(card)[selection][1]
    return {facet: values for facet, values in where.items() if selection != HEADLINE or facet not in axes}


def describe_where(where: Where) -> str:
    return "; ".join(f"{facet} is {' or '.join(values)}" for facet, values in where.items()) or "all"


def describe_weights(card: SuiteCard) -> str:
    shares = [f"{value} counts {share:g}" for of in card.headline.weights.values() for value, share in of.items()]
    return f"As in the headline, an item of {' and one of '.join(shares)}, and any other 1."


def item_notes(scope: Scope, run: Run, among: Where, asked: Where) -> list[str]:
    notes = [f"Items: {describe_where(among)}. Each score is a mean over the families that have such items."]
    if scope.card.headline.weights:
        notes.append(f"{describe_weights(scope.card)} In a cell that goes beyond the headline's items, all count 1.")
    if wider := {facet: values for facet, values in asked.items() if facet not in among}:
        notes.append(f"An axis shows all its values, though the headline counts only where {describe_where(wider)}.")
    if n_unscored := int((scope.index.mask(among) & scope.results(run).having("unscored")).sum()):
        notes.append(f"No cell counts the {n_unscored:,} unscored item{'s' * (n_unscored > 1)}.")
    return notes


def count_cells(scope: Scope, run: Run, selection: str, *axes: str) -> int:
    """How many cells of a grid with these axes hold a scored item."""
    members = scope.index.mask(selected(scope.card, selection, *axes)) & scope.results(run).scored
    shape = [len(scope.index.values[axis]) for axis in axes]
    cells = np.ravel_multi_index([scope.index.codes[axis][members] for axis in axes], shape)
    return int(np.count_nonzero(np.bincount(cells)))


def subtotal(scope: Scope, run: Run, positions: Positions) -> Subtotal | None:
    """None where none of them is scored."""
    results = scope.results(run)
    members = positions[results.scored[positions]]

    def compute() -> Subtotal | None:
        if (tally := results.tally(members)).is_empty:
            return None
        n_families = int(tally.occupied.any(axis=0).sum())
        pooled, weighted = float(results.num[members].sum() / results.den[members].sum()), scope.index.weighs(members)
        n_partly_right, beyond = int(results.partly_right[members].sum()), not scope.index.headline[members].all()
        return Subtotal(estimates([tally])[0], len(members), n_families, pooled, n_partly_right, beyond, weighted)

    return scope.board.small.get(("subtotal", run.id, hash(np.sort(members).tobytes())), compute)


def break_down(scope: Scope, run: Run, among: Where, rows: str, columns: str | None) -> list[Cell]:
    """The cells that hold a scored item."""

    def compute() -> list[Cell]:
        index, results = scope.index, scope.results(run)
        positions = np.flatnonzero(index.mask(among) & results.scored)
        column_values = index.values[columns] if columns else [None]
        keys = index.codes[rows][positions] * len(column_values) + (index.codes[columns][positions] if columns else 0)
        cells = []
        for key in np.unique(keys):
            members = positions[keys == key]
            row, column = index.values[rows][key // len(column_values)], column_values[key % len(column_values)]
            where = {**among, rows: [row], **({columns: [column]} if columns and column else {})}
            tally = results.tally(members)
            if not tally.is_empty:
                cells.append(Cell(row, column, where, estimates([tally])[0], len(members), scope.chance_for(tally)))
        return cells

    return scope.board.small.get(("breakdown", run.id, json.dumps(among), rows, columns), compute)


def is_too_small(scope: Scope, run: Run, *sides: Where) -> bool:
    """Whether the rule for small groups bars a contrast of these."""
    return any(too_few(scope, int((scope.index.mask(where) & scope.results(run).scored).sum())) for where in sides)


def contrast(scope: Scope, run: Run, first: Where, second: Where) -> Paired | None:
    """The score on the first items minus that on the second, with whole clusters resampled together."""

    def compute() -> Paired | None:
        results = scope.results(run)
        masks = [scope.index.mask(where) & results.scored for where in (first, second)]
        if is_too_small(scope, run, first, second):
            return None
        return pair_tallies(results.tally(masks[0]), results.tally(masks[1]), int((masks[0] | masks[1]).sum()))

    return scope.board.small.get(("contrast", run.id, json.dumps([first, second])), compute)
