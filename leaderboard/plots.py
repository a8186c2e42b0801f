"""Plotly figures, as plain dictionaries since a page is built at every click. The browser adds its theme's colours."""

import html
from collections.abc import Callable, Sequence
from typing import Any

from leaderboard.queries.breakdown import Cell
from leaderboard.queries.standings import Entry
from leaderboard.stats import Estimate
from leaderboard.tables.model import cell_text, size

Figure = dict[str, Any]

# Okabe and Ito's colours, which colour-blind readers can tell apart. Shapes repeat the distinction.
PALETTE = ("#0f86cf", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")
GREY = "#8b93a1"
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "star", "triangle-down")
_GROUPS = {
    "Ranked": (PALETTE[0], "circle"),
    "Not ranked": (PALETTE[0], "circle-open"),
    "Baseline": (GREY, "diamond"),
    "Human": (PALETTE[2], "square"),
}
_LABEL_LENGTH = 30


def forest_plot(
    entries: Sequence[Entry], label: str, chance: float, best: Entry | None, link: Callable[[Entry], str]
) -> Figure | None:
    scored = [entry for entry in entries if entry.score.estimate]
    if not scored:
        return None
    rows = {entry.run.id: row for row, entry in enumerate(scored)}
    traces = [
        _entry_trace(group, members, "x", link) | {"y": [rows[entry.run.id] for entry in members]}
        for group, members in _grouped(scored).items()
    ]
    labels = [_text(_short(entry.name)) for entry in scored]
    rows_axis = {"tickvals": list(rows.values()), "ticktext": labels, "range": [len(scored) - 0.4, -0.6]}
    layout = {"height": 150 + 26 * len(scored), "xaxis": _score_axis(label), "yaxis": rows_axis}
    return _figure(traces, layout | {"shapes": _reference_lines("x", chance, best)})


def size_plot(
    entries: Sequence[Entry], label: str, chance: float, best: Entry | None, link: Callable[[Entry], str]
) -> Figure | None:
    sized = [entry for entry in entries if entry.score.estimate and entry.run.provenance.parameters]
    if not sized:
        return None
    traces = [
        _entry_trace(group, members, "y", link) | {"x": [entry.run.provenance.parameters for entry in members]}
        for group, members in _grouped(sized).items()
    ]
    ticks = [step * 10**power for power in range(4, 13) for step in (1, 2, 5)]
    sizes = {"type": "log", "title": {"text": "Parameters"}, "tickvals": ticks}
    sizes["ticktext"] = [size(tick).replace(".0B", "B") for tick in ticks]
    layout = {"height": 380, "xaxis": sizes, "yaxis": _score_axis(label)}
    return _figure(traces, layout | {"shapes": _reference_lines("y", chance, best)})


def line_plot(
    cells: Sequence[Cell], steps: Sequence[str], step_label: str, chance: float, link: Callable[[Cell], str]
) -> Figure:
    """A line for each row of a breakdown, over its columns. With no columns, one line over the rows."""
    lines: dict[str, list[Cell]] = {}
    for cell in cells:
        lines.setdefault(cell.row if cell.column else "Score", []).append(cell)
    traces = []
    for number, (name, members) in enumerate(lines.items()):
        colour = PALETTE[number % len(PALETTE)]
        nudge = 0.3 * ((number + 0.5) / len(lines) - 0.5)  # keeps the intervals of one step apart
        trace = _trace(name, [cell.estimate for cell in members], "y", colour, SYMBOLS[number % len(SYMBOLS)])
        hover = [
            f"{name}, {c.column or c.row}: {cell_text('estimate', c.estimate)}, n = {c.n_items:,}" for c in members
        ]
        traces.append(
            trace
            | {"mode": "lines+markers", "line": {"color": colour}, "hovertext": [_text(line) for line in hover]}
            | {"x": [steps.index(cell.column or cell.row) + nudge for cell in members]}
            | {"customdata": [link(cell) for cell in members]}
        )
    steps_axis = {"tickvals": list(range(len(steps))), "ticktext": [_text(step) for step in steps]}
    layout = {
        "height": 420,
        "xaxis": steps_axis | {"title": {"text": _text(step_label)}},
        "yaxis": _score_axis("Score"),
    }
    return _figure(traces, layout | {"shapes": _reference_lines("y", chance, None)})


def _grouped(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    groups: dict[str, list[Entry]] = {name: [] for name in _GROUPS}
    for entry in entries:
        by_kind = entry.kind.capitalize()
        groups[by_kind if by_kind in groups else "Ranked" if entry.score.rank else "Not ranked"].append(entry)
    return {name: members for name, members in groups.items() if members}


def _entry_trace(group: str, entries: Sequence[Entry], axis: str, link: Callable[[Entry], str]) -> Figure:
    hover = [f"{_text(cell_text('run', e))}<br>{cell_text('estimate', e.score.estimate)}" for e in entries]
    estimates = [entry.score.estimate for entry in entries if entry.score.estimate]
    return _trace(group, estimates, axis, *_GROUPS[group]) | {"hovertext": hover, "customdata": [*map(link, entries)]}


def _trace(name: str, estimates: Sequence[Estimate], axis: str, colour: str, symbol: str) -> Figure:
    return {
        "type": "scatter",
        "mode": "markers",
        "name": _text(name),
        "hoverinfo": "text",
        "marker": {"color": colour, "symbol": symbol, "size": 10},
        axis: [100 * estimate.value for estimate in estimates],
        f"error_{axis}": {
            "array": [None if e.high is None else 100 * (e.high - e.value) for e in estimates],
            "arrayminus": [None if e.low is None else 100 * (e.value - e.low) for e in estimates],
            "color": colour,
            "width": 0,
        },
    }


def _reference_lines(axis: str, chance: float, best: Entry | None) -> list[Figure]:
    lines = [("Chance", chance, GREY, "dot")]
    if best and best.value is not None:
        lines.append((f"Best shortcut ({_text(_short(best.name))})", best.value, PALETTE[4], "dash"))
    across = "y" if axis == "x" else "x"
    return [
        {
            **{"type": "line", "name": name, "showlegend": True, "layer": "below"},
            **{f"{axis}0": 100 * value, f"{axis}1": 100 * value},
            **{f"{across}ref": "paper", f"{across}0": 0, f"{across}1": 1},
            "line": {"color": colour, "dash": dash, "width": 2},
        }
        for name, value, colour, dash in lines
    ]


def _score_axis(label: str) -> Figure:
    return {"title": {"text": f"{_text(label)} (%)"}}


def _figure(traces: list[Figure], layout: Figure) -> Figure:
    for axis in ("xaxis", "yaxis"):
        layout[axis] |= {"automargin": True, "fixedrange": True, "zeroline": False}
    legend = {"orientation": "h", "x": 0, "xref": "container", "y": 1, "yref": "container", "yanchor": "top"}
    common = {
        "showlegend": True,
        "legend": legend,
        "margin": {"l": 8, "r": 12, "t": 16, "b": 8},
        "hovermode": "closest",
    }
    return {"data": traces, "layout": common | layout}


def _short(name: str) -> str:
    tail = name if len(name) <= _LABEL_LENGTH else name.rpartition("/")[2]
    return tail if len(tail) <= _LABEL_LENGTH else f"…{tail[1 - _LABEL_LENGTH :]}"


def _text(text: str) -> str:
    """Plotly reads tags in any label."""
    return html.escape(text, quote=False)
