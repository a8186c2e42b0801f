"""Makes the starter runs again with the product's own worker: `make starter`.

It resumes if run again, and replaces the shipped files only once every run is there.
"""

import shutil
from collections.abc import Sequence

from eval_backend.logs import configure_logs
from eval_backend.starter.shipped import FOLDER
from eval_backend.suites.catalog import prepare_suites
from eval_backend.worker.loop import run_worker
from submissions.errors import PrefboardError
from submissions.models.checks import check_model
from submissions.queue.planning import plan_tasks
from submissions.queue.requests import Queue
from submissions.records.suite import LITE
from submissions.settings import load_settings
from submissions.store.folder import write_record
from submissions.store.opening import open_store
from submissions.store.runs import RUN, Runs
from submissions.store.suites import Suites

WORK_STORE = "prefboard-store-starter"
DESCRIPTION = "A starter run: Prefboard's worker made it on a CPU, and it ships with the package."

_PROBES = [(suite, "probe") for suite in ("event-open", "pev-open", "rpr-open")]
_MEMORIES = [("mpt-open", mode) for mode in ("none", "full", "rag", "prefine")]
# For each model, the suites and modes that it is run on.
PLAN = {
    "google/flan-t5-small": _PROBES,
    "google/flan-t5-base": _PROBES,
    "HuggingFaceTB/SmolLM2-135M-Instruct": [*_PROBES, ("event-open", "cot"), *_MEMORIES],
    "HuggingFaceTB/SmolLM2-360M-Instruct": _PROBES,
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": [("event-open", "probe")],
}


def rebuild() -> list[str]:
    """Returns the IDs of the runs that are now shipped."""
    settings = load_settings(store=WORK_STORE, device="cpu", dtype="float32", engine="transformers")
    queue = Queue(store := open_store(settings), settings)
    prepare_suites(store)
    # An old entry would stand for a run whose prompts have since changed. Unchanged runs are found by their IDs.
    shutil.rmtree(store.root / "requests", ignore_errors=True)
    wanted = []
    for name, work in PLAN.items():
        model = check_model(name, None, settings.hub_timeout_seconds)
        planned = (task for suite, mode in work for task in plan_tasks([Suites(store).get(suite)], [mode], model))
        tasks = [
            task.model_copy(update={"never_left_out": True}) for task in planned if task.split == LITE or task.fits
        ]
        wanted += [(model, task) for task in tasks]
        queue.add(model, tasks, [])
    run_worker(settings, once=True)

    done = {(r.model.revision, task.key): task.run for r in queue.all() for task in r.tasks if task.run}
    if missing := [f"{model.id} on {task.label}" for model, task in wanted if (model.revision, task.key) not in done]:
        raise PrefboardError(f"Not made: {'; '.join(missing)}. `prefboard queue --store {store.root}` says why.")
    run_ids = [done[model.revision, task.key] for model, task in wanted]
    ship(Runs(store), run_ids)
    return run_ids


def ship(runs: Runs, run_ids: Sequence[str]) -> None:
    """Makes these the package's runs. One that is among them already stays as it is."""
    for folder in FOLDER.glob("*/"):
        if folder.name not in run_ids:
            shutil.rmtree(folder)
    for run in filter(None, map(runs.get, run_ids)):
        if not (FOLDER / run.id).exists():
            shutil.copytree(runs.folder / run.id, FOLDER / run.id)
            # Its queue entry stays behind in the work store.
            provenance = run.provenance.model_copy(update={"request": None, "description": DESCRIPTION})
            write_record(FOLDER / run.id / RUN, run.model_copy(update={"provenance": provenance}))


if __name__ == "__main__":
    configure_logs()
    try:
        made = rebuild()
    except PrefboardError as failure:
        raise SystemExit(f"Error: {failure}") from None
    print(f"{FOLDER} holds {len(made)} runs.")
