"""Writes a table as CSV, JSON, Markdown or LaTeX, with what a paper needs to cite it."""

import csv
import io
import json
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from leaderboard.queries.notes import NoteOn
from leaderboard.queries.scope import Scope
from leaderboard.queries.standings import Entry
from leaderboard.stats import DEFAULT_RESAMPLES
from leaderboard.tables.latex import latex_table
from leaderboard.tables.model import Table, TableRow, cell_data, cell_text, marks_of, metric_text, percent, run_data
from submissions.records.base import now

Facts = dict[str, Any]
_UNITS = "Scores are percentages, and differences are points, with 95% intervals in brackets."
# Columns that the first release lacked come last, so that its own keep their places.
_LATER_COLUMN = re.compile(r"([ab]_)?(dtype|method)")
_DATA_UNITS = {"units": "Scores and differences are fractions, unless marked with %."}


def citation_facts(table: Table, scopes: Sequence[Scope], permalink: str) -> Facts:
    """Of a table over several suites, each fact lists them in the order of its columns."""
    cards, splits = [scope.card for scope in scopes], [scope.card.split(scope.split) for scope in scopes]
    units = ", ".join(card.cluster_unit for card in cards)
    methods = dict.fromkeys(
        value.method
        for value in table.values("estimate", "difference")
        if hasattr(value, "method") and value.low is not None
    )
    bootstrap = f"95% cluster bootstrap by {units}, {DEFAULT_RESAMPLES:,} resamples, seed {table.seed}"
    return {
        "table": table.title,
        "suite": ", ".join(card.name for card in cards),
        "suite_hash": ", ".join(card.hash for card in cards),
        "split": ", ".join(dict.fromkeys(split.name for split in splits)),
        "mode": ", ".join(scope.mode for scope in scopes),
        "split_items": sum(split.n_items for split in splits),
        "split_clusters": sum(split.n_clusters for split in splits),
        "headline": " ".join(card.headline.description for card in cards),
        "interval_method": "none was computed here" if table.seed is None else "; ".join([bootstrap, *methods]),
        "date": now().date().isoformat(),
        "citation": " ".join(card.about.citation for card in cards),
        "notes": [*dict.fromkeys(note for card in cards for note in card.notes), *_own_notes(table)],
        "permalink": permalink,
    }


def to_json(table: Table, facts: Facts) -> str:
    runs = [
        {**run_data(e), "mode": e.run.manifest.mode, "score": e.value, **e.pinned, "n_items": e.score.n_headline}
        for e in table.entries
    ]
    subjects = _subjects(table)
    rows = [subjects | _data(table, row) for row in table.rows]
    return json.dumps({**facts, **_DATA_UNITS, "runs": runs, "rows": rows}, indent=1, allow_nan=False) + "\n"


def to_csv(table: Table, facts: Facts) -> str:
    """The facts are columns, so that the file stays one plain table and each row can be cited alone."""
    own = {name: None for column in table.columns for name in cell_data(column, None)}
    shared = {**facts, **_DATA_UNITS, **({"runs": None} if table.about or any(r.about for r in table.rows) else {})}
    shared = {name: _spreadsheet_safe(value) for name, value in (shared | _subjects(table)).items() if name not in own}
    about_all = _run_lines(table.about)
    header = sorted([*own, *shared], key=lambda name: bool(_LATER_COLUMN.fullmatch(name)))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_spreadsheet_safe, header))
    for row in table.rows:
        if "runs" in shared:
            shared["runs"] = _spreadsheet_safe([*about_all, *_run_lines(row.about)])
        data = _data(table, row)
        writer.writerow([_spreadsheet_safe(data[name]) if name in data else shared[name] for name in header])
    # The byte order mark tells spreadsheets that this is UTF-8.
    return "\ufeff" + text.getvalue()


def markdown_rows(table: Table) -> list[str]:
    header, *body = (f"| {' | '.join(map(markdown_safe, row))} |" for row in _text_rows(table))
    rule = "|" + "|".join(" --- " if _is_text(column.kind) else " ---: " for column in table.columns) + "|"
    return [header, rule, *body]


def to_markdown(table: Table, facts: Facts) -> str:
    footer = [f"- {markdown_safe(line)}" for line in _footer(table, facts)]
    return "\n".join([*markdown_rows(table), "", *footer, f"- Permalink: <{facts['permalink']}>", ""])


def to_latex(table: Table, facts: Facts) -> str:
    caption = f"{table.title}: {facts['suite']}, split {facts['split']}, mode {facts['mode']}."
    is_text = [_is_text(column.kind) for column in table.columns]
    return latex_table(caption, _text_rows(table), is_text, _footer(table, facts), facts["permalink"])


class Format(NamedTuple):
    label: str
    media_type: str
    write: Callable[[Table, Facts], str]


FORMATS = {
    "csv": Format("CSV", "text/csv", to_csv),
    "json": Format("JSON", "application/json", to_json),
    "md": Format("Markdown", "text/markdown", to_markdown),
    "tex": Format("LaTeX", "application/x-tex", to_latex),
}


def _data(table: Table, row: TableRow) -> dict[str, Any]:
    cells = row.cells
    return {name: data for column in table.columns for name, data in cell_data(column, cells.get(column.key)).items()}


def _subjects(table: Table) -> dict[str, str | None]:
    """The run or pair of runs that every row is about, so that a row read alone says whose it is."""
    prefixes = {1: [""], 2: ["a_", "b_"]}.get(len(table.about), [])
    return {
        prefix + name: value
        for prefix, entry in zip(prefixes, table.about, strict=False)
        for name, value in (
            ("model", entry.run.manifest.model),
            ("run", entry.run.id),
            ("method", entry.run.manifest.method),
        )
    }


def _own_notes(table: Table) -> list[str]:
    """Without those about a model or a family that is not among the rows."""
    if not any(isinstance(note, NoteOn) for note in table.notes):
        return table.notes
    named = "\n".join(cell for row in _text_rows(table) for cell in row)
    return [note for note in table.notes if not isinstance(note, NoteOn) or note.subject in named]


def _text_rows(table: Table) -> list[list[str]]:
    body = [[cell_text(column.kind, row.cells.get(column.key)) for column in table.columns] for row in table.rows]
    return [[column.label for column in table.columns], *body]


def _is_text(kind: str) -> bool:
    return kind in ("text", "name", "remark", "sentence", "verdict", "outcome", "run")


def _run_lines(entries: Sequence[Entry]) -> list[str]:
    lines = []
    for entry in entries:
        manifest = entry.run.manifest
        commit = f" at {manifest.revision}" if manifest.revision else ""
        base = f" on {manifest.base_model} at {manifest.base_revision}" if manifest.base_model else ""
        scores = [f"headline {percent(entry.value)}%"] if entry.value is not None else []
        scores += [metric_text(entry.card.metric(n), value) for n, value in entry.pinned.items() if value is not None]
        how = filter(None, [manifest.mode, entry.run.entrant.precision])
        details = [f"run {entry.run.id}", *how, *scores, f"n = {entry.score.n_headline:,}", *marks_of(entry)]
        lines.append(f"{entry.run.entrant.name()}{commit}{base} ({', '.join(details)})")
    return lines


def _footer(table: Table, facts: Facts) -> list[str]:
    return [
        f"Suite {facts['suite']} (hash {facts['suite_hash']}), split {facts['split']} ({facts['split_items']:,} items "
        f"in {facts['split_clusters']:,} clusters), mode {facts['mode']}. Exported {facts['date']}.",
        f"{facts['headline']} {_UNITS}",
        f"Intervals: {facts['interval_method']}.",
        *(f"† {warning}" for warning in table.warnings),
        *facts["notes"],
        *_run_lines(table.entries),
        f"Cite: {facts['citation']}",
    ]


def _spreadsheet_safe(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, also after a ; that it may split at."""
    if isinstance(value, list):
        value = " | ".join(value)
    if not isinstance(value, str):
        return value
    return re.sub(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠])|^(?=[\t\r])", r"\1'", value)


def markdown_safe(text: str) -> str:
    # Entities, where a backslash would leave a tag that a careless reader of the file might act on.
    text = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*_\[\]|#~$]|:(?=//)", r"\\\g<0>", text)
