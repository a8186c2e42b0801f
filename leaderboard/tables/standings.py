"""The leaderboard's table, and the columns that other tables share with it."""

from collections.abc import Sequence
from typing import Any

from leaderboard.queries.scope import Scope
from leaderboard.queries.standings import Entry, standings_of
from leaderboard.stats import DEFAULT_SEED
from leaderboard.tables.model import Column, Table, TableRow, metric_kind
from submissions.records.suite import Metric, SuiteCard

RANK = Column("rank", "Rank", "rank", "The ranks that this run could hold, at 95% for all runs at once.")
RUN = Column("run", "Model", "run")
_UNANSWERED = {"unparsed": "Unparsed", "cut_off": "Cut off", "too_long": "Too long", "error": "Errors"}


def headline_columns(card: SuiteCard) -> list[Column]:
    """The headline never stands without the card's pinned metrics."""
    pinned = [_metric_column(m) for m in card.metrics if m.pinned]
    return [Column("score", card.headline.label, "estimate", card.headline.description), *pinned]


def optional_columns(scope: Scope) -> list[Column]:
    card = scope.card
    return [
        *(_metric_column(m) for m in card.metrics if not m.pinned),
        *(
            Column(f"family_{name}", scope.family_label(name), "score", f"The headline on the family {name}.")
            for name in card.families
        ),
        Column("answered", "Answered only", "score", "The headline over the items that got an answer."),
        *(
            Column(key, label, "count", "Items with this outcome, inside the headline or not.")
            for key, label in _UNANSWERED.items()
        ),
        Column("parameters", "Size", "size", "Parameters."),
        Column("n_items", "Items", "count", "Items that count towards the headline."),
        Column("n_clusters", "Clusters", "count", f"Each {card.cluster_unit} is resampled as one."),
        Column("licence", "Licence"),
    ]


def default_columns(card: SuiteCard, entries: Sequence[Entry]) -> list[str]:
    unanswered = [key for key in _UNANSWERED if any(entry.score.outcomes.get(key) for entry in entries)]
    # A split may lack the items that a metric is about.
    scored = {name for entry in entries for name, value in entry.score.metrics.items() if value is not None}
    return [
        *(metric.name for metric in card.metrics if metric.shown and (not metric.where or metric.name in scored)),
        *(f"family_{name}" for name in card.families),
        *(["answered", *unanswered] if unanswered else []),
        "parameters",
    ]


def entry_cells(entry: Entry) -> dict[str, Any]:
    score = entry.score
    return {
        **score.metrics,
        **{f"family_{name}": value for name, value in score.families.items()},
        **{key: score.outcomes.get(key, 0) if entry.run.has_rows else None for key in _UNANSWERED},
        "rank": score.rank,
        "run": entry,
        "score": score.estimate,
        "answered": score.answered,
        "parameters": entry.run.provenance.parameters,
        "n_items": score.n_headline,
        "n_clusters": score.n_clusters,
        "licence": entry.run.provenance.licence,
    }


def standings_table(scope: Scope, entries: Sequence[Entry], chosen: Sequence[str]) -> Table:
    optional = [column for column in optional_columns(scope) if column.key in chosen]
    rows = [TableRow(entry.run.id, entry_cells(entry)) for entry in entries]
    columns = [RANK, RUN, *headline_columns(scope.card), *optional]
    by_family = any(column.key.startswith("family_") for column in optional)
    notes = [*standings_of(scope).notes, *(scope.family_notes if by_family else [])]
    seed = DEFAULT_SEED if scope.board.suites.has_items(scope.card) else None
    return Table("leaderboard", "Leaderboard", columns, rows, notes=notes, seed=seed)


def _metric_column(metric: Metric) -> Column:
    return Column(metric.name, metric.label, metric_kind(metric), metric.description)
