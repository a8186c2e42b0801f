"""Publishes the runs that come with a suite and need no model: its baselines, and its publisher's totals."""

import hashlib
import logging

import pyarrow as pa

from eval_backend.benchmarks import get_benchmark
from eval_backend.benchmarks.protocol import HasReportedResults, PlayedItems, Splits
from eval_backend.running.publishing import Assignment, publish
from submissions.errors import StoreError
from submissions.hashing import digest
from submissions.records.run import Manifest, Provenance, Run, Usage
from submissions.records.suite import SuiteCard
from submissions.store.folder import Store
from submissions.store.runs import Runs
from submissions.store.tables import Item, rows_table

SLOW_ITEMS = 20_000
log = logging.getLogger(__name__)


def current_baselines(store: Store, card: SuiteCard) -> dict[tuple[str, str], Run]:
    """The newest run of each, by split and name."""
    runs = Runs(store)
    own = (run for run in runs.all() if run.manifest.kind == "baseline" and run.manifest.suite_key == card.key)
    # The public record of a private run can outlive the private store that held its rows.
    return {(run.manifest.split, run.manifest.model): run for run in reversed(list(own)) if runs.has_rows(run)}


def add_baselines(store: Store, card: SuiteCard, splits: Splits) -> list[str]:
    """Plays every rule. A stored run stays where its rule still answers the same. Returns the IDs of those in force."""
    stored, in_force = current_baselines(store, card), []
    for split in splits:
        items = PlayedItems(splits[split])
        if len(items) >= SLOW_ITEMS:
            log.info("  Playing the baselines on the %s items of %s %s", f"{len(items):,}", card.name, split)
        assignment = Assignment(store, card, split, card.default_mode, items)
        for baseline in get_benchmark(card.benchmark).baselines:
            if not (rows := rows_table(baseline.answer(items))):
                continue
            answers, run = _answers_hash(rows, items[0]), stored.get((split, baseline.name))
            if run is None or answers != _stored_answers(store, run, items[0]):
                # With the run that it replaces in its ID, a rule that was changed back is the newest again.
                files = {"answers": answers, **({"replaces": run.id} if run else {})}
                manifest = assignment.manifest(kind="baseline", model=baseline.name, files=files)
                provenance = Provenance(description=baseline.description, null_check=baseline.null_check)
                run = publish(assignment, manifest, rows, provenance, Usage())
            in_force.append(run.id)
    return in_force


def _stored_answers(store: Store, run: Run, salt: Item) -> str | None:
    """The first release kept no hash of them. None where the rows are damaged."""
    try:
        return run.manifest.files.get("answers") or _answers_hash(Runs(store).rows(run), salt)
    except StoreError:
        return None


def _answers_hash(rows: pa.Table, salt: Item) -> str:
    """It is public, and the item's text keeps it from giving away the labels of a small private suite."""
    rows = rows.select(["id", "outcome", "answer", "num", "den"]).sort_by("id")
    state = hashlib.sha256(digest([salt.data]).encode())
    for name in ("id", "outcome", "answer"):
        state.update("\0".join(rows[name].fill_null("").to_pylist()).encode())
    for name in ("num", "den"):
        state.update(rows[name].to_numpy().tobytes())
    return state.hexdigest()


def add_reported(store: Store, card: SuiteCard, benchmark: HasReportedResults) -> None:
    """Not on data with other families, which is someone's own set under the official name."""
    runs = Runs(store)
    own = (run for run in runs.all() if run.manifest.kind == "reported" and run.manifest.suite_key == card.key)
    stored = {(run.manifest.model, run.manifest.split): run for run in reversed(list(own))}
    for model, split, summary, provenance in benchmark.reported():
        if split not in card.split_names or set(summary.families) != set(card.families):
            continue
        summary = summary.model_copy(update={"metrics": {m.name: summary.metrics.get(m.name) for m in card.metrics}})
        # By content, since the hash below moves whenever a record gains a field.
        if (run := stored.get((model, split))) and (run.summary, run.provenance) == (summary, provenance):
            continue
        manifest = Manifest(
            kind="reported",
            model=model,
            suite=card.name,
            suite_hash=card.hash,
            split=split,
            mode=card.default_mode,
            files={"published totals": digest([summary.model_dump(), provenance.model_dump()])},
        )
        if not runs.get(run_id := manifest.new_run_id()):
            runs.publish_totals(
                Run(id=run_id, manifest=manifest, provenance=provenance, summary=summary, usage=Usage())
            )
