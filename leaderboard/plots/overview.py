"""The profile plot: each model's line across the benchmarks, on a scale that they share."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from leaderboard.plots.parts import GREY, PALETTE, SYMBOLS, Figure, estimate_trace, figure, plain, short_name
from leaderboard.queries.overview import Overview, Profile
from leaderboard.queries.standings import Entry
from leaderboard.stats import Estimate
from leaderboard.stats.across_suites import above_trivial
from leaderboard.tables.model import cell_text

MAX_LINES = len(PALETTE)


def profile_plot(overview: Overview, profiles: Sequence[Profile], link: Callable[[Entry], str]) -> Figure | None:
    if not (profiles := profiles[:MAX_LINES]):
        return None
    benchmarks, traces = list(overview.scopes), []
    for number, profile in enumerate(profiles):
        name, colour = overview.name(profile), PALETTE[number]
        nudge = 0.4 * ((number + 0.5) / len(profiles) - 0.5)  # keeps the intervals of one suite apart
        scored = [(entry, entry.score.estimate) for entry in profile.entries.values() if entry.score.estimate]
        rescaled = [_rescaled(estimate, entry.card.chance) for entry, estimate in scored]
        hover = [plain(f"{name} on {entry.card.name}: {cell_text('estimate', e)}") for entry, e in scored]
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
    trivial = {"type": "line", "name": "Trivial score", "showlegend": True, "layer": "below", "y0": 0, "y1": 0}
    trivial |= {"xref": "paper", "x0": 0, "x1": 1, "line": {"color": GREY, "dash": "dot", "width": 2}}
    layout = {
        "height": 420,
        "xaxis": {"tickvals": list(range(len(labels))), "ticktext": labels, "range": [-0.5, len(labels) - 0.5]},
        "yaxis": {"title": {"text": "From trivial (0) to perfect (100)"}, "autorangeoptions": {"include": [-5, 20]}},
        "shapes": [trivial],
    }
    return figure(traces, layout)


def _rescaled(estimate: Estimate, trivial: float) -> Estimate:
    low, high = (None if end is None else above_trivial(end, trivial) for end in (estimate.low, estimate.high))
    return replace(estimate, value=above_trivial(estimate.value, trivial), low=low, high=high)
