"""A run's rows as arrays with one entry for each item of its split."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from leaderboard.queries.parquet import ParquetTable
from leaderboard.stats import Tally
from submissions.store.split_index import Floats, Mask, SplitIndex
from submissions.store.tables import OUTCOMES, Outcome, Row, row_from

Positions = NDArray[np.intp]


class Results:
    def __init__(self, table: ParquetTable, index: SplitIndex) -> None:
        self.table = table
        self.index = index
        rows = table.columns(["position", "outcome", "num", "den", "confidence", "answer"], ["outcome", "answer"])
        self.positions: NDArray[np.int32] = rows["position"].to_numpy()
        outcome_names, outcome_codes = dictionary_codes(rows["outcome"])
        self.answer_names, answer_codes = dictionary_codes(rows["answer"])
        self.outcomes: NDArray[np.int8] = self._spread(
            np.array([OUTCOMES.index(o) for o in outcome_names])[outcome_codes], -1, np.int8
        )
        self.answers: NDArray[np.int32] = self._spread(answer_codes, -1, np.int32)
        self.num: Floats = self._spread(rows["num"].to_numpy(), 0, np.float64)
        self.den: Floats = self._spread(rows["den"].to_numpy(), 0, np.float64)
        self.confidence: Floats = self._spread(rows["confidence"].to_numpy(), np.nan, np.float64)

    @property
    def present(self) -> Mask:
        return self.outcomes >= 0

    @property
    def scored(self) -> Mask:
        return self.present & ~self.having("unscored")

    @property
    def partly_right(self) -> Mask:
        return (self.num > 0) & (self.num < self.den)

    def having(self, outcome: Outcome) -> Mask:
        return np.asarray(self.outcomes == OUTCOMES.index(outcome))

    def outcome_at(self, position: int) -> Outcome | None:
        return OUTCOMES[self.outcomes[position]] if self.outcomes[position] >= 0 else None

    def answer_at(self, position: int) -> str | None:
        return self.answer_names[self.answers[position]] if self.answers[position] >= 0 else None

    def agrees_with(self, other: "Results") -> Mask:
        theirs = {name: code for code, name in enumerate(other.answer_names)}
        # The last entry serves rows with no answer, which agree with nothing.
        translated = np.array([*(theirs.get(name, -2) for name in self.answer_names), -2])
        return np.asarray(translated[self.answers] == other.answers)

    def tally(self, chosen: Mask | Positions, evenly: bool = False) -> Tally:
        """With `evenly`, every item counts the same, also where the headline weighs them."""
        positions = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Tally(self.index.sums(self.num, positions, evenly), self.index.sums(self.den, positions, evenly))

    def rows(self, positions: Sequence[int] | Positions) -> Iterator[Row]:
        """Every position must be present."""
        return map(row_from, self.table.records(np.searchsorted(self.positions, positions)))

    def _spread(self, values: NDArray[np.generic], missing: float, dtype: type[np.number]) -> NDArray[Any]:
        if len(values) == self.index.size:
            return np.asarray(values, dtype=dtype)
        spread = np.full(self.index.size, missing, dtype=dtype)
        spread[self.positions] = values
        return spread


def dictionary_codes(column: pa.ChunkedArray) -> tuple[list[str], NDArray[np.int32]]:
    """The distinct values of a dictionary column, and each row's place among them, or -1 for a null."""
    array = column.unify_dictionaries().combine_chunks()
    return array.dictionary.to_pylist(), array.indices.fill_null(-1).to_numpy()
