"""Differences between scores: a pair's cells, the published ones, and test against fresh."""

from collections.abc import Mapping, Sequence

from leaderboard.queries.comparison import Paired
from leaderboard.queries.contamination import LEFT_OUT, LIMITS
from leaderboard.queries.scope import Scope
from leaderboard.queries.standings import Entry
from leaderboard.stats import Margin
from leaderboard.stats.across_suites import MIN_MODELS
from leaderboard.tables.model import Column, Table, TableRow


def paired_cells(pair: Paired) -> Mapping[str, object]:
    difference = pair.difference
    return {
        **{"a": pair.first, "b": pair.second, "delta": difference, "n_items": pair.n_items},
        **{"p": difference.p, "p_one_sided": difference.p_one_sided, "n_clusters": difference.n_clusters},
    }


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
