"""Judges one run, and stores the judgement with any run derived from it."""

import pyarrow.parquet as pq

from eval_backend.engines.protocol import Engine, Progress
from eval_backend.judges.asking import Judge
from eval_backend.running.publishing import Assignment, publish
from submissions.errors import NotFoundError
from submissions.hashing import digest
from submissions.records.judgement import Judgement
from submissions.records.run import Run
from submissions.store.damage import reading_table
from submissions.store.folder import Store
from submissions.store.judgements import Judgements
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from submissions.store.tables import row_from, rows_table


def judge_run(store: Store, run: Run, engine: Engine, judge_name: str, progress: Progress | None = None) -> Judgement:
    """A judge's run is judged by way of its original. A judge that fails a gate is stored, and moves no score."""
    run = _original(store, run)
    manifest = run.manifest
    assignment = Assignment.load(store, Suites(store).get(manifest.suite_key), manifest.split, manifest.mode)
    path = Runs(store).rows_path(run)
    with reading_table(path):
        records = pq.read_table(path).to_pylist()
    items = [assignment.items[record["position"]] for record in records]
    task = assignment.benchmark.judge_task(manifest, items, [row_from(record) for record in records])

    judge = Judge(store.holding(run.private), engine, judge_name)
    replies = judge.ask(task.prompts, progress)
    # With the replies in the ID, a later attempt that fills in failed requests is a judgement of its own.
    judgement_id = digest([run.id, task.name, task.version, judge.identity, *task.prompts, *replies])[:16]
    judgements = Judgements(store)
    if stored := next((known for known in judgements.of_run(run.id) if known.id == judgement_id), None):
        return stored

    ruling = task.rule(replies)
    judgement = Judgement(
        id=judgement_id,
        run=run.id,
        task=task.name,
        judge=judge_name,
        settings=dict(engine.settings),
        n_verdicts=len(ruling.verdicts),
        gates=ruling.gates,
        notes=ruling.notes,
        funnel=ruling.funnel,
        funnel_where=ruling.funnel_where,
    )
    if judgement.passed and ruling.rows is not None:
        # First, so that no stored judgement names a run that is missing.
        derived = manifest.model_copy(update={"derived_from": run.id, "judgement": judgement_id})
        judgement.derived_run = publish(assignment, derived, rows_table(ruling.rows), run.provenance, run.usage).id
    judgements.publish(judgement, ruling.verdicts)
    return judgement


def _original(store: Store, run: Run) -> Run:
    source = run.manifest.derived_from if run.manifest.judgement else None
    original = Runs(store).get(source) if source else run
    if original is None:
        raise NotFoundError(f"Run {run.id} was derived from {source}, which this store lacks. Judge another run.")
    return original
