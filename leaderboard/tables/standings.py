"""The leaderboard's table, and the columns that other tables share with it."""

from collections.abc import Sequence
from typing import Any

from leaderboard.queries.scope import Scope
from leaderboard.queries.standings import Entry, standings_of
from leaderboard.tables.model import Column, Table, TableRow
from submissions.records.suite import SuiteCard

RANK = Column("rank", "Rank", "rank", "The ranks that this run could hold, at 95% for all runs at once.")
RUN = Column("run", "Model", "run")
_UNANSWERED = {"unparsed": "Unparsed", "cut_off": "Cut off", "too_long": "Too long", "error": "Errors"}


def headline_columns(card: SuiteCard) -> list[Column]:
    """The headline never stands without the card's pinned metrics."""
    pinned = [Column(m.name, m.label, "score", m.description) for m in card.metrics if m.pinned]
    return [Column("score", card.headline.label, "estimate", card.headline.description), *pinned]


def optional_columns(card: SuiteCard) -> list[Column]:
    return [
        *(Column(m.name, m.label, "score", m.description) for m in card.metrics if not m.pinned),
        *(Column(f"family_{name}", name, "score", f"The headline on the family {name}.") for name in card.families),
        Column("answered", "Answered only", "score", "The headline over the items that got an answer."),
        *(Column(key, label, "count", "Items with this outcome.") for key, label in _UNANSWERED.items()),
        Column("parameters", "Size", "size", "Parameters."),
        Column("n_items", "Items", "count", "Items that count towards the headline."),
        Column("n_clusters", "Clusters", "count", f"Each {card.cluster_unit} is resampled as one."),
        Column("licence", "Licence"),
    ]


def default_columns(card: SuiteCard, entries: Sequence[Entry]) -> list[str]:
    unanswered = [key for key in _UNANSWERED if any(entry.run.summary.outcomes.get(key) for entry in entries)]
    return [
        *(metric.name for metric in card.metrics if metric.shown),
        *(f"family_{name}" for name in card.families),
        *(["answered", *unanswered] if unanswered else []),
        "parameters",
    ]


def entry_cells(entry: Entry) -> dict[str, Any]:
    score, summary = entry.score, entry.run.summary
    whole = score.n_headline == summary.n_headline
    return {
        **score.metrics,
        **{f"family_{name}": value for name, value in score.families.items()},
        **{key: summary.outcomes.get(key, 0) for key in _UNANSWERED},
        "rank": score.rank,
        "run": entry,
        "score": score.estimate,
        "answered": summary.answered_score if whole else None,
        "parameters": entry.run.provenance.parameters,
        "n_items": score.n_headline,
        "n_clusters": score.estimate.n_clusters if score.estimate else None,
        "licence": entry.run.provenance.licence,
    }


def standings_table(scope: Scope, entries: Sequence[Entry], chosen: Sequence[str]) -> Table:
    optional = [column for column in optional_columns(scope.card) if column.key in chosen]
    rows = [TableRow(entry.run.id, entry_cells(entry)) for entry in entries]
    columns = [RANK, RUN, *headline_columns(scope.card), *optional]
    return Table("leaderboard", "Leaderboard", columns, rows, notes=standings_of(scope).notes)
