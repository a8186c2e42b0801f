"""One run's score by any two facets, and paired contrasts inside it."""

import json
from dataclasses import dataclass

import numpy as np

from leaderboard.queries.comparison import Paired, pair_tallies
from leaderboard.queries.scope import MIN_GATED_ITEMS, Scope
from leaderboard.stats import Estimate, estimates
from submissions.records.run import Run
from submissions.records.suite import Where


@dataclass(frozen=True)
class Cell:
    row: str
    column: str | None
    where: Where
    estimate: Estimate
    n_items: int
    chance: float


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


def contrast(scope: Scope, run: Run, first: Where, second: Where) -> Paired | None:
    """The score on the first items minus that on the second, with whole clusters resampled together."""

    def compute() -> Paired | None:
        results = scope.results(run)
        masks = [scope.index.mask(where) & results.scored for where in (first, second)]
        if scope.board.withholds(scope.card) and min(mask.sum() for mask in masks) < MIN_GATED_ITEMS:
            return None
        return pair_tallies(results.tally(masks[0]), results.tally(masks[1]), int((masks[0] | masks[1]).sum()))

    return scope.board.small.get(("contrast", run.id, json.dumps([first, second])), compute)
