"""A table of typed cells, and how each type reads as text and as flat data."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from leaderboard.queries.standings import Entry
from leaderboard.queries.text_search import Snippet
from leaderboard.stats import DEFAULT_SEED
from submissions.records.suite import Metric
from submissions.sizes import describe_parameters

# `estimate` holds an Estimate, `difference` a Difference or a Margin, `run` an Entry, and `option` an Option.
# `name`, `remark` and `sentence` are text that may wrap.
CellKind = Literal[
    "text",
    "name",
    "remark",
    "sentence",
    "verdict",
    "outcome",
    "option",
    "count",
    "score",
    "number",
    "p",
    "size",
    "rank",
    "estimate",
    "difference",
    "run",
]


@dataclass(frozen=True)
class Column:
    key: str
    label: str
    kind: CellKind = "text"
    help: str = ""


class Option(NamedTuple):
    stored: str  # for programs
    spelled: str  # for readers


@dataclass(frozen=True)
class TableRow:
    id: str
    cells: dict[str, Any]
    links: dict[str, str] = field(default_factory=dict)  # by column
    snippets: dict[str, Snippet] = field(default_factory=dict, kw_only=True)  # by column: what a search found
    about: list[Entry] = field(default_factory=list, kw_only=True)  # runs that this row alone describes


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    columns: list[Column]
    rows: list[TableRow]
    about: list[Entry] = field(default_factory=list)  # runs that it describes without a cell that names them
    notes: list[str] = field(default_factory=list)
    seed: int | None = DEFAULT_SEED  # of the bootstrap behind its intervals; None where they are someone else's

    def values(self, *kinds: CellKind) -> list[Any]:
        keys = [column.key for column in self.columns if column.kind in kinds]
        return [row.cells[key] for row in self.rows for key in keys if row.cells.get(key) is not None]

    @property
    def entries(self) -> list[Entry]:
        named = [*self.about, *(entry for row in self.rows for entry in row.about), *self.values("run")]
        return list({entry.run.id: entry for entry in named}.values())

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(value.warning for value in self.values("estimate", "difference") if value.warning))


def percent(value: float | None) -> str:
    if value is None:
        return ""
    # Equal scores must print alike, whichever side of a half their last binary digits fell.
    tenths = math.floor(abs(value) * 1000 + 0.5 + 1e-7)
    return f"{'-' if value < 0 and tenths else ''}{tenths / 10:.1f}"


def points(value: float) -> str:
    text = percent(value)
    return text if text == "0.0" or text.startswith("-") else f"+{text}"


def p_value(value: float) -> str:
    if value < 0.001:
        return "<0.001"
    # A p just under 0.05 must not be rounded up to it.
    return f"{math.floor(value * 1e4) / 1e4:.4f}" if 0.0495 <= value < 0.05 else f"{value:.3f}"


def p_statement(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"= {p_value(value)}"


def interval(kind: CellKind, value: Any) -> str:
    write = points if kind == "difference" else percent
    return "no interval" if value.low is None else f"[{write(value.low)}, {write(value.high)}]"


class Badge(NamedTuple):
    label: str
    reason: str = ""
    caution: bool = False


def badges_of(entry: Entry) -> list[Badge]:
    """What must be said wherever the run is named."""
    manifest, badges = entry.run.manifest, []
    if entry.kind != "model":
        badges.append(Badge(entry.kind))
    if entry.run.provenance.null_check:
        badges.append(Badge("null check", "It tests the scoring, and is no shortcut to beat."))
    if manifest.base_model:
        commits = (manifest.revision or "")[:7], (manifest.base_revision or "")[:7]
        badges.append(Badge(f"adapter {commits[0]} on {manifest.base_model}@{commits[1]}"))
    if entry.trained_on:
        reason = "Its own files say so, or someone who submitted it did. It has not been verified."
        badges.append(Badge(f"trained on {', '.join(entry.trained_on)}", reason, caution=True))
    return badges + [Badge(flag.label, flag.reason, caution=True) for flag in entry.score.flags]


def marks_of(entry: Entry) -> list[str]:
    return [badge.label for badge in badges_of(entry)]


def metric_kind(metric: Metric) -> CellKind:
    return "score" if metric.percent else "count" if metric.cost else "number"


def metric_text(metric: Metric, value: float) -> str:
    """With its name and unit, for running text."""
    return f"{metric.label} {cell_text(metric_kind(metric), value)}{'%' if metric.percent else ''}"


def cell_text(kind: CellKind, value: Any) -> str:
    if value is None:
        return ""
    match kind:
        case "count":
            return f"{value:,.0f}"
        case "score":
            return percent(value)
        case "number":
            return f"{value:.3f}"
        case "p":
            return p_value(value)
        case "option":
            return str(value.spelled)
        case "size":
            return describe_parameters(value)
        case "rank":
            return str(value[0]) if value[0] == value[1] else f"{value[0]}–{value[1]}"
        case "estimate" | "difference":
            centre = percent(value.value) if kind == "estimate" else points(value.delta)
            return f"{centre} {interval(kind, value)}{' †' if value.warning else ''}"
        case "run":
            return f"{value.name} ({'; '.join(marks)})" if (marks := marks_of(value)) else str(value.name)
    return str(value)


def cell_data(column: Column, value: Any) -> dict[str, Any]:
    """Unrounded, with scores as fractions. A column gives the same fields whether or not its cell is blank."""
    key = column.key
    match column.kind:
        case "option":
            return {key: value and value.stored}
        case "rank":
            return dict(zip((f"{key}_low", f"{key}_high"), value or (None, None), strict=True))
        case "estimate" | "difference":
            centre = "value" if column.kind == "estimate" else "delta"
            fields = {key: centre, f"{key}_ci_low": "low", f"{key}_ci_high": "high", f"{key}_warning": "warning"}
            return {name: getattr(value, attribute, None) for name, attribute in fields.items()}
        case "run":
            prefix = "" if key == "run" else f"{key}_"
            return {prefix + name: data for name, data in run_data(value).items()}
    return {key: value}


def run_data(entry: Entry | None) -> dict[str, Any]:
    names = ("model", "revision", "base_model", "base_revision", "kind")
    return {
        **{name: getattr(entry.run.manifest, name) if entry else None for name in names},
        "run": entry.run.id if entry else None,
        "trained_on": entry.trained_on if entry else None,
        "flags": [flag.label for flag in entry.score.flags] if entry else None,
        "dtype": entry.run.entrant.precision if entry else None,  # a benchmark may have a metric called precision
        "method": entry.run.manifest.method if entry else None,
    }
