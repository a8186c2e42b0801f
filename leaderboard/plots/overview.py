"""The profile plot: each model's line across the benchmarks, on a scale that they share."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from leaderboard.plots.parts import GREY, PALETTE, SYMBOLS, Figure, estimate_trace, figure, plain, short_name
from leaderboard.queries.overview import Overview, Profile
from leaderboard.queries.standings import Entry
from leaderboard.stats import Estimate
from leaderboard.stats.across_suites import above_trivial
from leaderboard.tables.model import cell_text, percent, points

MAX_LINES = len(PALETTE)
_RULE_REACH = 0.4  # of a suite's lines, to each side of its place


def profile_plot(overview: Overview, profiles: Sequence[Profile], link: Callable[[Entry], str]) -> Figure | None:
    if not (profiles := profiles[:MAX_LINES]):
        return None
    benchmarks, shortcuts, traces = list(overview.scopes), overview.shortcuts, []
    for number, profile in enumerate(profiles):
        name, colour = overview.name(profile), PALETTE[number]
        nudge = 0.4 * ((number + 0.5) / len(profiles) - 0.5)  # keeps the intervals of one suite apart
        scored = [(entry, entry.score.estimate) for entry in profile.entries.values() if entry.score.estimate]
        rescaled = [_rescaled(estimate, entry.card.chance) for entry, estimate in scored]
        hover = [_hover(name, entry, shortcuts.get(entry.card.benchmark)) for entry, _ in scored]
        # A line across a missing result would suggest a value there.
        places = [benchmarks.index(entry.card.benchmark) for entry, _ in scored]
        unbroken = places == list(range(places[0], places[-1] + 1))
        traces.append(
            estimate_trace(short_name(name), rescaled, "y", colour, SYMBOLS[number])
            | {"mode": "lines+markers" if unbroken else "markers", "line": {"color": colour, "width": 1.5}}
            | {"x": [place + nudge for place in places], "hovertext": hover}
            | {"customdata": [link(entry) for entry, _ in scored]}
        )
    labels = [plain(scope.card.name if scope else benchmark) for benchmark, scope in overview.scopes.items()]
    lines = _reference_lines(overview)
    reach = [-5, max([20, *(line["y0"] + 5 for line in lines)])]
    layout = {
        "height": 420,
        "xaxis": {"tickvals": list(range(len(labels))), "ticktext": labels, "range": [-0.5, len(labels) - 0.5]},
        "yaxis": {
            "title": {"text": "Score, scaled as in Overall"},
            "autorangeoptions": {"include": reach},
        },
        "shapes": lines,
    }
    return figure(traces, layout)


def _hover(name: str, entry: Entry, rule: Entry | None) -> str:
    lines = [f"{name} on {entry.card.name}: {cell_text('estimate', entry.score.estimate)}"]
    if rule and rule.value is not None and entry.value is not None:
        lead = points(entry.value - rule.value)
        lines.append(f"{lead} points against the best trivial rule ({rule.name}, {percent(rule.value)})")
    return "<br>".join(map(plain, lines))


def _reference_lines(overview: Overview) -> list[Figure]:
    """Each suite has its own, since its best rule may be far above the 0 of the shared scale."""
    shapes: list[Figure] = []
    shortcuts = overview.shortcuts
    for place, (benchmark, scope) in enumerate(overview.scopes.items()):
        if scope is None:
            continue
        # An F1 of 0 is that of an empty answer, and no level of chance.
        lines = [("Chance", scope.chance, "dot")] if scope.chance else []
        if (rule := shortcuts.get(benchmark)) and rule.value is not None:
            lines.append(("Best trivial rule", rule.value, "solid"))
        for name, score, dash in lines:
            height = 100 * above_trivial(score, scope.card.chance)
            shapes.append(
                {"type": "line", "name": name, "legendgroup": name, "layer": "below"}
                | {"showlegend": all(shape["name"] != name for shape in shapes)}
                | {"x0": place - _RULE_REACH, "x1": place + _RULE_REACH, "y0": height, "y1": height}
                | {"line": {"color": GREY, "dash": dash, "width": 2}}
            )
    return shapes


def _rescaled(estimate: Estimate, trivial: float) -> Estimate:
    low, high = (None if end is None else above_trivial(end, trivial) for end in (estimate.low, estimate.high))
    return replace(estimate, value=above_trivial(estimate.value, trivial), low=low, high=high)
