"""One run's page: its scores, outcomes, flags and manifest, and the command that reproduces it."""

from typing import Any

from leaderboard.queries.failures import counts_of
from leaderboard.queries.gains import gains_in
from leaderboard.queries.traces import traces_of
from leaderboard.rerunning import command_for
from leaderboard.tables.differences import published_gaps_table
from leaderboard.tables.gains import gains_table
from leaderboard.tables.standings import default_columns, entry_cells, optional_columns, standings_table
from leaderboard.tabs.page import Content, Page
from submissions.store.tables import OUTCOMES


def build(page: Page) -> Content:
    scope, entry = page.scope, page.subject()
    run, manifest = entry.run, entry.run.manifest
    facts = {
        "Run": run.id,
        "Published": f"{run.created_at:%Y-%m-%d %H:%M} UTC",
        **{name.replace("_", " ").capitalize(): value for name, value in manifest if isinstance(value, str)},
        "Licence": run.provenance.licence,
        "Prompt tokens": f"{run.usage.prompt_tokens:,}" if run.usage.prompt_tokens else None,
        "Computed tokens": f"{run.usage.computed_tokens:,}" if run.usage.prompt_tokens else None,
        "Completion tokens": f"{run.usage.completion_tokens:,}" if run.usage.completion_tokens else None,
        "The method's own tokens": f"{run.usage.build_tokens:,}" if run.usage.build_tokens else None,
    }
    sections = {
        "Method": manifest.method_settings,
        "Engine": manifest.engine,
        "Requests served": {name: f"{count:,}" for name, count in run.usage.served_by.items()},
        "Calibration": {name: value for name, value in run.calibration or () if value is not None},
        "Decoding": manifest.decoding,
        "Checks when the model loaded": run.provenance.diagnostics,
        "Source files": manifest.files,
    }
    values: dict[str, Any] = {
        "entry": entry,
        "facts": {name: value for name, value in facts.items() if value},
        "sections": {name: section for name, section in sections.items() if section},
        "outcomes": {name: run.summary.outcomes[name] for name in OUTCOMES if name in run.summary.outcomes},
        "command": command_for(entry, page.suite_name),
        "failures": counts_of(scope, run) if scope.has_rows(run) else [],
        "versions": scope.versions(run),
        "traces": traces_of(scope, run) if scope.has_rows(run) else None,
    }
    cells = entry_cells(entry)
    columns = [*default_columns(scope.card, [entry]), "answered", "n_items", "n_clusters"]
    others = [column for column in optional_columns(scope) if column.key in entry.score.metrics.keys() - set(columns)]
    values["metrics"] = [(column, cells[column.key]) for column in others if cells[column.key] is not None]
    gains = [gain for gain in gains_in(scope).values() if run in (gain.entry.run, gain.plain and gain.plain.run)]
    tables = [standings_table(scope, [entry], columns), gains_table(scope, gains, page.gain_link)]
    return Content("run", values, [*tables, published_gaps_table(scope, [entry])])
