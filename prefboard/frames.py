"""The command line's JSON rows as DataFrames, and back."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

# The columns of a frame that has no row.
OVERVIEW_FIELDS = (
    *("model", "revision", "method", "split", "precision"),
    *("overall", "ci_low", "ci_high", "suites", "written", "notes"),
)
SCORE_FIELDS = (
    *("run", "model", "kind", "mode", "score", "ci_low", "ci_high", "rank_low", "rank_high", "families", "metrics"),
    *("revision", "base_model", "base_revision", "parameters", "trained_on", "flags", "warning", "answered_score"),
    *("n_items", "n_clusters", "outcomes", "suite", "suite_hash", "split", "notes", "description", "uploaded_by"),
    *("precision", "method", "calibration", "published_gaps", "rerun"),
)
CELL_FIELDS = ("score", "ci_low", "ci_high", "n_items", "n_clusters", "warning", "run", "model", "split", "method")
ITEM_FIELDS = (
    *("id", "family", "cluster", "messages", "gold", "answer", "outcome", "probs", "reply", "reasoning", "options"),
    *("facets", "parse_method", "tags", "note", "panels", "split", "failure"),
)
FINDING_FIELDS = ("benchmark", "claim", "verdict", "model", "delta", "ci_low", "ci_high")


def frame_of(rows: Iterable[dict[str, Any]], fields: Sequence[str]) -> pd.DataFrame:
    """One column for each field of the rows. `fields` names them where there is no row."""
    listed = list(rows)
    names = listed[0] if listed else fields
    return pd.DataFrame({name: _column([row[name] for row in listed]) for name in names})


def rows_of(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _column(values: list[Any]) -> pd.Series:
    """A rank stays a whole number beside a missing one, where pandas would make both floats."""
    whole_with_gaps = set(map(type, values)) == {int, type(None)}
    return pd.Series(values, dtype="Int64" if whole_with_gaps else None)
