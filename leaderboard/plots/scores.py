"""The plots of scores: a forest plot, score against size, and a breakdown's lines."""

import math
from collections.abc import Callable, Sequence

from leaderboard.plots.parts import (
    GREY,
    PALETTE,
    SYMBOLS,
    Figure,
    estimate_trace,
    figure,
    plain,
    score_axis,
    short_name,
)
from leaderboard.queries.breakdown import Cell
from leaderboard.queries.standings import Entry
from leaderboard.tables.model import cell_text
from submissions.sizes import describe_parameters

_GROUPS = {
    "Ranked": (PALETTE[0], "circle"),
    "Not ranked": (PALETTE[0], "circle-open"),
    "Baseline": (GREY, "diamond"),
    "Human": (PALETTE[2], "square"),
}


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
    labels = [plain(short_name(entry.name)) for entry in scored]
    rows_axis = {"tickvals": list(rows.values()), "ticktext": labels, "range": [len(scored) - 0.4, -0.6]}
    layout = {"height": 150 + 26 * len(scored), "xaxis": around_chance(label, chance, best), "yaxis": rows_axis}
    return figure(traces, layout | {"shapes": reference_lines("x", chance, best)})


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
    sizes: Figure = {"type": "log", "title": {"text": "Parameters"}, "tickvals": ticks}
    sizes["ticktext"] = [describe_parameters(tick) for tick in ticks]
    # Wide enough to hold a tick, however alike the sizes are.
    powers = [math.log10(entry.run.provenance.parameters or 1) for entry in sized]
    sizes["range"] = [min(powers) - 0.4, max(powers) + 0.4]
    layout = {"height": 380, "xaxis": sizes, "yaxis": around_chance(label, chance, best)}
    return figure(traces, layout | {"shapes": reference_lines("y", chance, best)})


def line_plot(cells: Sequence[Cell], steps: Sequence[str], step_label: str, link: Callable[[Cell], str]) -> Figure:
    """A line for each row of a breakdown, over its columns. With no columns, one line over the rows."""
    lines: dict[str, list[Cell]] = {}
    for cell in cells:
        lines.setdefault(cell.row if cell.column else "Score", []).append(cell)
    traces = []
    for number, (name, members) in enumerate(lines.items()):
        colour = PALETTE[number % len(PALETTE)]
        nudge = 0.3 * ((number + 0.5) / len(lines) - 0.5)  # keeps the intervals of one step apart
        trace = estimate_trace(name, [cell.estimate for cell in members], "y", colour, SYMBOLS[number % len(SYMBOLS)])
        hover = [
            f"{name}, {c.column or c.row}: {cell_text('estimate', c.estimate)}, n = {c.n_items:,}" for c in members
        ]
        traces.append(
            trace
            | {"mode": "lines+markers", "line": {"color": colour}, "hovertext": [plain(line) for line in hover]}
            | {"x": [steps.index(cell.column or cell.row) + nudge for cell in members]}
            | {"customdata": [link(cell) for cell in members]}
        )
    steps_axis = {"tickvals": list(range(len(steps))), "ticktext": [plain(step) for step in steps]}
    layout = {
        "height": 420,
        "xaxis": steps_axis | {"title": {"text": plain(step_label)}},
        "yaxis": score_axis("Score"),
    }
    # Families can differ in their number of options, and then no one line is chance.
    chances = {round(cell.chance, 3) for cell in cells}
    return figure(traces, layout | {"shapes": reference_lines("y", chances.pop(), None) if len(chances) == 1 else []})


def around_chance(label: str, chance: float, best: Entry | None) -> Figure:
    """Never so narrow that a fraction of a point looks like a wide gap."""
    top = max(chance, (best and best.value) or 0)
    return score_axis(label) | {"autorangeoptions": {"include": [max(0, 100 * chance - 5), 100 * top + 5]}}


def _grouped(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    groups: dict[str, list[Entry]] = {name: [] for name in _GROUPS}
    for entry in entries:
        by_kind = entry.kind.capitalize()
        groups[by_kind if by_kind in groups else "Ranked" if entry.score.rank else "Not ranked"].append(entry)
    return {name: members for name, members in groups.items() if members}


def _entry_trace(group: str, entries: Sequence[Entry], axis: str, link: Callable[[Entry], str]) -> Figure:
    hover = [f"{plain(cell_text('run', e))}<br>{cell_text('estimate', e.score.estimate)}" for e in entries]
    estimates = [entry.score.estimate for entry in entries if entry.score.estimate]
    return estimate_trace(group, estimates, axis, *_GROUPS[group]) | {
        "hovertext": hover,
        "customdata": [*map(link, entries)],
    }


def reference_lines(axis: str, chance: float, best: Entry | None) -> list[Figure]:
    # A trivial score of 0, as in F1, is that of an empty answer. A guess earns more.
    lines = [("Chance", chance, GREY, "dot")] if chance else []
    if best and best.value is not None:
        lines.append((f"Best shortcut ({plain(short_name(best.name))})", best.value, PALETTE[4], "dash"))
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
