"""What is hard for all of a scope's entrants: its clusters, and the items whose keys the strong ones dispute."""

from dataclasses import dataclass

import numpy as np

from leaderboard.queries.results import Positions
from leaderboard.queries.scope import Scope
from leaderboard.queries.standings import Entry, entries_of, standings_of

MOST_STRONG, FEWEST_STRONG = 5, 2


@dataclass(frozen=True)
class Cluster:
    name: str
    position: int  # of one of its headline items
    n_items: int
    mean: float  # of the entrants' scores on its headline items
    best: float
    n_below_chance: int


@dataclass(frozen=True)
class Doubts:
    strong: list[Entry]
    positions: Positions  # of the items on which all of them give the same wrong answer


def hardest_clusters(scope: Scope) -> list[Cluster]:
    """Over the ranked runs, the hardest first."""
    scope.board.check_items_shown(scope.card)

    def compute() -> list[Cluster]:
        standings, index = standings_of(scope), scope.index
        tallies = [standings.tallies[run_id] for run_id in standings.ranked]
        if not tallies:
            return []
        num, den = np.array([t.num.sum(axis=1) for t in tallies]), np.array([t.den.sum(axis=1) for t in tallies])
        scores = np.divide(num, den, out=np.full_like(num, np.nan), where=den > 0)
        members = np.flatnonzero(index.headline if standings.shared is None else index.headline & standings.shared)
        codes, firsts, sizes = np.unique(index.cluster_codes[members], return_index=True, return_counts=True)
        clusters = [
            Cluster(index.clusters[code], int(first), int(size), own.mean(), own.max(), int((own < scope.chance).sum()))
            for code, first, size in zip(codes, members[firsts], sizes, strict=True)
            if len(own := scores[den[:, code] > 0, code])
        ]
        return sorted(clusters, key=lambda cluster: (round(cluster.mean, 12), cluster.name))

    return scope.memo.get("hardest", compute)


def doubted_items(scope: Scope) -> Doubts:
    """Strong entrants are the best few ranked ones, each of another model, whose intervals lie above chance."""
    scope.board.check_items_shown(scope.card)

    def is_strong(entry: Entry) -> bool:
        estimate = entry.score.estimate
        return bool(entry.score.rank and estimate and (estimate.low or 0) > scope.chance)

    def compute() -> Doubts:
        by_model: dict[str, Entry] = {}
        for entry in filter(is_strong, entries_of(scope)):
            by_model.setdefault(entry.run.entrant.model, entry)
        strong = list(by_model.values())[:MOST_STRONG]
        if len(strong) < FEWEST_STRONG:
            return Doubts(strong, np.empty(0, dtype=np.intp))
        first, *others = (scope.results(entry.run) for entry in strong)
        agreed = np.logical_and.reduce([first.having("wrong"), *map(first.agrees_with, others)])
        return Doubts(strong, np.flatnonzero(agreed))

    return scope.memo.get("doubted", compute)
