"""Reads back what an import put into a store."""

import pyarrow.parquet as pq

from eval_backend.suites.imported_versions import runs_of
from submissions.store.judgements import Judgements
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from submissions.store.tables import row_from


def shown_runs(store, suite="event-published"):
    return {(run.manifest.model, run.manifest.mode): run for run in runs_of(store, Suites(store).get(suite))}


def rows_of(store, run):
    return {record["id"]: row_from(record) for record in pq.read_table(Runs(store).rows_path(run)).to_pylist()}


def verdicts_of(store, run):
    judgements = Judgements(store)
    return [verdict for judgement in judgements.of_run(run.id) for verdict in judgements.verdicts(judgement)]


def everything_shown(store):
    runs = shown_runs(store).items()
    return {key: (run.id, run.summary, rows_of(store, run), verdicts_of(store, run)) for key, run in runs}
