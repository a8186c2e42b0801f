"""Publishes the runs that come with a suite and need no model: its baselines, and its publisher's totals."""

from eval_backend.benchmarks import get_benchmark
from eval_backend.benchmarks.protocol import HasReportedResults, Splits
from eval_backend.running.publishing import Assignment, publish
from submissions.hashing import digest
from submissions.records.base import Record
from submissions.records.run import Manifest, Provenance, Run, Usage
from submissions.records.suite import SuiteCard
from submissions.store.folder import Store
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from submissions.store.tables import rows_table


class IdleBaselines(Record):
    """The (split, baseline) pairs that gave no row, so that nothing loads the items to try them again."""

    pairs: list[tuple[str, str]]


def add_baselines(store: Store, card: SuiteCard, splits: Splits | None = None) -> None:
    """Those that the store lacks. `splits` saves reading the items back."""
    idle_path = store.root / "suites" / card.key / "idle_baselines.json"
    with store.lock(f"baselines-{card.key}"):
        runs = Runs(store)
        own = [run for run in runs.all() if run.manifest.kind == "baseline" and run.manifest.suite_key == card.key]
        # The public record of a private run can outlive the private store that held its rows.
        done = {(r.manifest.split, r.manifest.model) for r in own if not r.private or runs.rows_path(r).exists()}
        idle = (store.read(idle_path, IdleBaselines) or IdleBaselines(pairs=[])).pairs
        done.update(idle)
        newly_idle = []
        for split in card.split_names:
            missing = [b for b in get_benchmark(card.benchmark).baselines if (split, b.name) not in done]
            if not missing:
                continue
            items = splits[split] if splits else Suites(store).items(card, split)
            assignment = Assignment(store, card, split, card.default_mode, items)
            for baseline in missing:
                if rows := baseline.answer(items):
                    manifest = assignment.manifest(kind="baseline", model=baseline.name)
                    provenance = Provenance(description=baseline.description, null_check=baseline.null_check)
                    publish(assignment, manifest, rows_table(rows), provenance, Usage())
                else:
                    newly_idle.append((split, baseline.name))
        if newly_idle:
            store.write(idle_path, IdleBaselines(pairs=idle + newly_idle))


def add_reported(store: Store, card: SuiteCard, benchmark: HasReportedResults) -> None:
    """Not on data with other families, which is someone's own set under the official name."""
    runs = Runs(store)
    for model, split, summary, provenance in benchmark.reported():
        if split not in card.split_names or set(summary.families) != set(card.families):
            continue
        summary = summary.model_copy(update={"metrics": {m.name: summary.metrics.get(m.name) for m in card.metrics}})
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
