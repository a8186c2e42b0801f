"""A comparison's result in one sentence."""

from leaderboard.queries.comparison import Paired
from leaderboard.queries.standings import Entry
from leaderboard.stats import ALPHA
from leaderboard.tables.model import interval, p_statement, percent
from submissions.records.run import MODELESS


def verdict(a: Entry, b: Entry, pair: Paired) -> str:
    difference = pair.difference
    leader, follower = (called(a, b), called(b, a)) if difference.delta >= 0 else (called(b, a), called(a, b))
    gap = f"{percent(abs(difference.delta))} points"
    spread = "no interval" if difference.low is None else f"95% interval of A − B {interval('difference', difference)}"
    evidence = (
        f"{spread}, p {p_statement(difference.p)}, "
        f"on {pair.n_items:,} shared items in {difference.n_clusters:,} {a.card.cluster_unit}s"
    )
    if difference.p < ALPHA:
        return f"{leader} is ahead of {follower} by {gap}, which is more than noise ({evidence})."
    if abs(difference.delta) < 1e-12:
        return f"{leader} and {follower} score the same ({evidence})."
    return f"{leader} leads {follower} by {gap}, but that could be noise ({evidence})."


def called(entry: Entry, beside: Entry) -> str:
    """The run's name, with whatever tells it from the other."""
    mode = entry.run.manifest.mode
    if mode != beside.run.manifest.mode and entry.kind not in MODELESS and beside.kind not in MODELESS:
        return f"{entry.name} ({mode})"
    return f"{entry.name} ({entry.run.id[:8]})" if entry.name == beside.name else entry.name
