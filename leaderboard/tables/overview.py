"""The overview's table."""

from collections.abc import Callable, Sequence
from typing import Any

from leaderboard.queries.overview import Overview, Profile
from leaderboard.queries.standings import Entry, standings_of
from leaderboard.tables.model import Column, Table, TableRow, marks_of, percent
from submissions.records.run import Run
from submissions.records.suite import BENCHMARK_NAMES

SHORTCUTS = "shortcuts"


def overview_table(
    overview: Overview,
    profiles: Sequence[Profile],
    link: Callable[[Entry], str] = lambda entry: "",
    model_link: Callable[[Run], str] = lambda run: "",
) -> Table:
    counted = [scope.card for benchmark, scope in overview.present.items() if benchmark in BENCHMARK_NAMES]
    trivial = ", ".join(f"{card.name} {percent(card.chance)}%" for card in counted)
    floors = " and ".join(card.name for card in counted if not card.chance)  # an early edition, or one without items
    guessing = (
        f"On {floors} it is that of an empty answer, and a trivial rule earns more: see the best shortcut. "
        if floors
        else ""
    )
    method = (
        f"Overall is the mean of (score − b) / (1 − b) over {', '.join(BENCHMARK_NAMES[:-1])} and "
        f"{BENCHMARK_NAMES[-1]}, where b is a floor, as a rule the score of chance"
        f"{f' ({trivial})' if trivial else ''}. So 0 is no better than that, and it can be negative. {guessing}"
        "Only a model with a ranked result on each of these has one, and a missing result is blank. "
        "Where a model has no ranked run in the default mode, as on a server, its run in the written mode counts."
    )
    columns = [Column("model", "Model", "name"), Column("overall", "Overall", "estimate", method)]
    for benchmark, scope in overview.scopes.items():
        label, help = benchmark, f"This board has no {overview.collection} suite of it with this split."
        if scope:
            label, help = f"{scope.card.name} ({scope.mode})", scope.card.headline.description
        columns.append(Column(benchmark, label, "estimate", help))
    columns += [Column("parameters", "Size", "size", "Parameters."), Column("cautions", "Read with care", "remark")]

    rows = [_profile_row(overview, profile, link) for profile in profiles]
    for row, profile in zip(rows, profiles, strict=True):
        row.links["model"] = model_link(profile.first.run)
    if shortcuts := overview.shortcuts:
        names = "; ".join(f"{entry.card.name}: {entry.name}" for entry in shortcuts.values())
        cells = {
            "model": "Best shortcut on each",
            "cautions": names,
            **{b: e.score.estimate for b, e in shortcuts.items()},
        }
        rows.append(_row(SHORTCUTS, cells, shortcuts, link))
    title = f"{overview.collection.capitalize()} suites, split {overview.split}"
    solved = filter(None, (standings_of(scope).solved for scope in overview.present.values()))
    return Table("overview", title, columns, rows, notes=[*solved, method])


def _profile_row(overview: Overview, profile: Profile, link: Callable[[Entry], str]) -> TableRow:
    marks = {entry.card.name: marks_of(entry) for entry in profile.entries.values()}
    everywhere = [mark for mark in marks_of(profile.first) if all(mark in own for own in marks.values())]
    everywhere = everywhere if len(marks) > 1 else []
    cautions = everywhere + [
        f"{suite}: {mark}" for suite, own in marks.items() for mark in own if mark not in everywhere
    ]
    if written := [f"{entry.card.name} ({entry.run.manifest.mode})" for entry in profile.written]:
        cautions.append(f"written answers count on {', '.join(written)}")
    if unranked := [entry.card.name for entry in profile.entries.values() if entry.score.rank is None]:
        cautions.append(f"not ranked on {' or '.join(unranked)}")
    cells = {
        "model": overview.name(profile),
        "overall": profile.overall,
        **{benchmark: entry.score.estimate for benchmark, entry in profile.entries.items()},
        "parameters": profile.first.run.provenance.parameters,
        "cautions": "; ".join(cautions),
    }
    return _row(profile.first.run.id, cells, profile.entries, link)


def _row(row_id: str, cells: dict[str, Any], entries: dict[str, Entry], link: Callable[[Entry], str]) -> TableRow:
    return TableRow(row_id, cells, {name: link(entry) for name, entry in entries.items()}, about=[*entries.values()])
