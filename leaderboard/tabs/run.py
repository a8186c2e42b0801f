"""One run's page: its scores, outcomes, flags and manifest, and the command that reproduces it."""

import shlex
from typing import Any

from leaderboard.queries.standings import Entry
from leaderboard.queries.traces import traces_of
from leaderboard.tables.differences import published_gaps_table
from leaderboard.tables.standings import default_columns, entry_cells, optional_columns, standings_table
from leaderboard.tabs.page import Content, Page
from submissions.records.run import IN_MEMORY
from submissions.store.tables import OUTCOMES

COMMIT_LENGTH = 40  # a local folder is known by a longer hash, of its content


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
    }
    sections = {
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
        "command": _command(page, entry),
        "versions": scope.versions(run),
        "traces": traces_of(scope, run) if scope.has_rows(run) else None,
    }
    cells = entry_cells(entry)
    columns = [*default_columns(scope.card, [entry]), "answered", "n_items", "n_clusters"]
    others = [column for column in optional_columns(scope) if column.key in entry.score.metrics.keys() - set(columns)]
    values["metrics"] = [(column, cells[column.key]) for column in others if cells[column.key] is not None]
    return Content("run", values, [standings_table(scope, [entry], columns), published_gaps_table(scope, [entry])])


def _command(page: Page, entry: Entry) -> str | None:
    manifest = entry.run.manifest
    if manifest.kind != "model" or entry.run.provenance.place == IN_MEMORY:
        return None
    name = manifest.source or manifest.model
    if manifest.engine.get("engine") == "openai":
        model = [name, "--engine", "openai", "--base-url", "SERVER_URL"]
    elif len(manifest.revision or "") > COMMIT_LENGTH:
        model = [f"PATH/TO/{manifest.model}"]
    else:
        model = [name, *(["--revision", manifest.revision] if manifest.revision else [])]
    dtype = ["--dtype", manifest.engine["dtype"]] if "dtype" in manifest.engine else []
    # On a CPU there is no other engine to confuse it with.
    engine = ["--engine", manifest.engine["engine"]] if manifest.engine.get("device", "cpu") != "cpu" else []
    place = ["--suite", page.suite_name, "--split", manifest.split, "--mode", manifest.mode]
    card = page.scope.card
    would_fit = card.fit_split not in (None, manifest.split) and manifest.mode == card.default_mode
    fit = ["--no-fit"] if would_fit and not manifest.calibration else []
    label = ["--name", manifest.model] if manifest.source else []
    trial = ["--limit", str(manifest.limit)] if manifest.limit else fit
    return shlex.join(["prefboard", "run", *model, *label, *place, *engine, *dtype, *trial])
