"""What a comparison's headline can hide: a control, another metric or a family that moves by a lot."""

from leaderboard.queries.comparison import Paired, Parts
from leaderboard.queries.scope import Scope
from leaderboard.queries.standings import Entry
from leaderboard.stats import ALPHA
from leaderboard.tables.model import interval, percent, points

LARGE = 0.1
TITLE = f"Beside the headline, these differ by {100 * LARGE:.0f} points or more:"


def large_changes(scope: Scope, a: Entry, b: Entry, parts: Parts) -> list[str]:
    """A sentence for each that is more than noise, A's worst loss first, and then one for each other kind."""
    named = [(m.label, parts.metrics[m.name], m.description) for m in scope.card.metrics if m.name in parts.metrics]
    named += [(f"Family {name}", pair, "") for name, pair in parts.families.items() if len(parts.families) > 1]
    large = sorted((part for part in named if _is_large(part[1].difference.delta)), key=lambda p: p[1].difference.delta)
    lines = [_sentence(label, pair, about) for label, pair, about in large if pair.difference.p < ALPHA]
    unsure = [_in_brief(label, pair.first, pair.second) for label, pair, _ in large if pair.difference.p >= ALPHA]
    if unsure:
        lines.append(f"Could be noise: {'; '.join(unsure)}.")
    if unpaired := _unpaired(scope, a, b):
        lines.append(f"On each run's own items, with no interval: {'; '.join(unpaired)}.")
    return lines


def _is_large(delta: float) -> bool:
    """As it is printed, so that a change of 10.0 points always counts."""
    return round(abs(delta), 3) >= LARGE


def _sentence(label: str, pair: Paired, about: str) -> str:
    difference = pair.difference
    spread = "no interval" if difference.low is None else f"95% interval {interval('difference', difference)}"
    gap = f"{percent(abs(difference.delta))} points {'above' if difference.delta > 0 else 'below'}"
    return f"{label}: A is {gap} B ({percent(pair.first)} against {percent(pair.second)}, {spread}). {about}".strip()


def _in_brief(label: str, first: float, second: float) -> str:
    return f"{label}, {percent(first)} against {percent(second)} ({points(first - second)})"


def _unpaired(scope: Scope, a: Entry, b: Entry) -> list[str]:
    """The leaderboard's columns that a benchmark computes whole, and that so cannot be resampled."""
    metrics = [m for m in scope.card.metrics if m.where is None and not m.gap and m.percent and (m.shown or m.pinned)]
    values = ((m.label, a.score.metrics.get(m.name), b.score.metrics.get(m.name)) for m in metrics)
    return [_in_brief(label, x, y) for label, x, y in values if x is not None and y is not None and _is_large(x - y)]
