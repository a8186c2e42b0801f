"""What each method gained, against what it cost."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from leaderboard.plots.parts import GREY, PALETTE, SYMBOLS, Figure, estimate_trace, figure, plain
from leaderboard.queries.gains import Gain, tokens_per_item
from leaderboard.stats import Difference, Estimate
from leaderboard.tables.model import cell_text


def gain_plot(gains: Sequence[Gain], link: Callable[[Gain], str]) -> Figure | None:
    by_method: dict[str, list[tuple[Gain, Difference, float]]] = defaultdict(list)
    for gain in gains:
        if gain.paired and (tokens := tokens_per_item(gain.entry.run)):
            by_method[gain.entry.run.manifest.method or ""].append((gain, gain.paired.difference, sum(tokens)))
    if not by_method:
        return None
    traces = []
    for number, (method, points) in enumerate(sorted(by_method.items())):
        estimates = [Estimate(d.delta, d.low, d.high, d.se, d.n_clusters, d.method, d.warning) for _, d, _ in points]
        hover = [f"{plain(g.entry.name)}<br>{cell_text('difference', d)}, {n:,.0f} tokens" for g, d, n in points]
        traces.append(
            estimate_trace(method, estimates, "y", PALETTE[number % len(PALETTE)], SYMBOLS[number % len(SYMBOLS)])
            | {"x": [n for _, _, n in points], "hovertext": hover, "customdata": [link(g) for g, _, _ in points]}
        )
    most = max(n for points in by_method.values() for _, _, n in points)
    no_gain = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 0, "y1": 0}
    layout = {
        "height": 340,
        "xaxis": {"title": {"text": "Tokens for each item, building and answering"}, "range": [0, 1.08 * most]},
        "yaxis": {"title": {"text": "Gain (points)"}, "rangemode": "tozero"},
        "shapes": [no_gain | {"line": {"color": GREY, "dash": "dot", "width": 1}}],
    }
    return figure(traces, layout)
