"""Score against tokens: one plot for each cost that a card names, with every mode in it."""

from collections.abc import Callable, Sequence

from leaderboard.plots.parts import PALETTE, SYMBOLS, Figure, estimate_trace, figure, plain
from leaderboard.plots.scores import around_chance, reference_lines
from leaderboard.queries.standings import Entry
from leaderboard.tables.model import cell_text
from submissions.records.suite import Metric, SuiteCard


def cost_plots(
    card: SuiteCard, entries: Sequence[Entry], chance: float, best: Entry | None, link: Callable[[Entry], str]
) -> list[tuple[Metric, Figure]]:
    plots = [(metric, _cost_plot(card, metric, entries, chance, best, link)) for metric in card.metrics if metric.cost]
    return [(metric, plot) for metric, plot in plots if plot["data"]]


def _cost_plot(
    card: SuiteCard,
    metric: Metric,
    entries: Sequence[Entry],
    chance: float,
    best: Entry | None,
    link: Callable[[Entry], str],
) -> Figure:
    costed = [entry for entry in entries if entry.score.estimate and entry.score.metrics.get(metric.name) is not None]
    traces = []
    for number, mode in enumerate(card.mode_names):
        if members := [entry for entry in costed if entry.run.manifest.mode == mode]:
            estimates = [entry.score.estimate for entry in members if entry.score.estimate]
            tokens = [entry.score.metrics[metric.name] for entry in members]
            hover = [
                f"{plain(entry.name)}, {plain(mode)}<br>{cell_text('estimate', estimate)}, {count:,.0f} tokens"
                for entry, estimate, count in zip(members, estimates, tokens, strict=True)
            ]
            style = PALETTE[number % len(PALETTE)], SYMBOLS[number % len(SYMBOLS)]
            traces.append(
                estimate_trace(mode, estimates, "y", *style)
                | {"x": tokens, "hovertext": hover, "customdata": [*map(link, members)]}
            )
    most = max([1.0, *(entry.score.metrics[metric.name] or 0 for entry in costed)])
    tokens_axis = {"title": {"text": plain(metric.label)}, "range": [-0.06 * most, 1.08 * most]}
    layout = {"height": 360, "xaxis": tokens_axis, "yaxis": around_chance(card.headline.label, chance, best)}
    return figure(traces, layout | {"shapes": reference_lines("y", chance, best)})
