"""The leaderboard's table, and the columns that other tables share with it."""

from collections.abc import Sequence
from typing import Any

from leaderboard.queries.contamination import LEFT_OUT, LIMITS
from leaderboard.queries.scope import Scope
from leaderboard.queries.standings import Entry, standings_of
from leaderboard.stats import DEFAULT_SEED, Margin
from leaderboard.stats.across_suites import MIN_MODELS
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
        *(Column(key, label, "count", "Items with this outcome.") for key, label in _UNANSWERED.items()),
        Column("parameters", "Size", "size", "Parameters."),
        Column("n_items", "Items", "count", "Items that count towards the headline."),
        Column("n_clusters", "Clusters", "count", f"Each {card.cluster_unit} is resampled as one."),
        Column("licence", "Licence"),
    ]


def default_columns(card: SuiteCard, entries: Sequence[Entry]) -> list[str]:
    unanswered = [key for key in _UNANSWERED if any(entry.score.outcomes.get(key) for entry in entries)]
    return [
        *(metric.name for metric in card.metrics if metric.shown),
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


def published_gaps_table(scope: Scope, entries: Sequence[Entry]) -> Table:
    """For several runs only the headline's. A run's own page has the rest."""
    gaps = [gap for entry in entries for gap in entry.run.provenance.published_gaps]
    whole = len(entries) == 1
    gaps = [gap for gap in gaps if whole or gap.part == scope.card.headline.label]
    columns = [Column("first", "A"), Column("second", "B"), Column("part", "Score on")]
    columns += [Column("delta", "A − B", "difference", "With the published 95% interval."), Column("p", "p", "p")]
    rows = [
        TableRow(
            str(number),
            {
                **gap.model_dump(),
                "part": scope.family_label(gap.part),
                "delta": Margin(0, gap.delta, gap.low, gap.high, None),
            },
        )
        for number, gap in enumerate(gaps)
    ]
    # The shortest credit is the one without remarks on a single model.
    credit = min(
        (e.run.provenance.description or "" for e in entries if e.run.provenance.published_gaps), key=len, default=""
    )
    more = scope.family_notes if whole else ["Each run's page has its differences by family."]
    notes = [f"These intervals are the authors' own, and were not computed here. {credit}", *more]
    return Table("published", "Published paired differences", columns, rows, notes=notes, seed=None)


def fresh_gaps_table(scope: Scope) -> Table:
    columns = [
        Column("model", "Model", "name"),
        *(Column(split, split.capitalize(), "score") for split in ("test", "fresh")),
        Column("gap", "Test − fresh", "score"),
        Column("excess", "Beyond the others' median", "difference", "With a 95% interval for this model alone."),
        Column("p", "p", "p", "One-sided, after Holm's adjustment over the models. Under 0.05 the model is flagged."),
    ]
    rows = [
        TableRow(
            gap.test.id,
            {"model": scope.name(gap.test), "test": gap.test.summary.score, "fresh": gap.fresh.summary.score}
            | {"gap": gap.gap, "excess": gap.excess, "p": gap.p},
        )
        for gap in sorted(scope.fresh_gaps, key=lambda gap: -gap.gap)
    ]
    few = [] if len(rows) >= MIN_MODELS else [f"The test needs {MIN_MODELS} models that were run on both splits."]
    return Table("fresh", "Public items against fresh ones", columns, rows, notes=[*few, LEFT_OUT, LIMITS])


def _metric_column(metric: Metric) -> Column:
    return Column(metric.name, metric.label, metric_kind(metric), metric.description)
