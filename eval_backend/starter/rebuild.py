"""Makes the starter runs that are missing or outdated, with the product's own worker: `make starter`.

It resumes if run again. Where its work store holds the runs of an earlier edition, only new chats are asked.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import cache

from eval_backend.logs import configure_logs
from eval_backend.running.evaluation import Evaluation, Options
from eval_backend.running.publishing import Assignment
from eval_backend.starter.plan import COMMITS, PLAN, TRAINED, Work
from eval_backend.starter.shipped import FOLDER, shipped_runs
from eval_backend.suites.catalog import prepare_suites
from eval_backend.worker.loop import run_worker
from submissions.errors import PrefboardError
from submissions.models.checks import check_model
from submissions.queue.planning import plan_tasks
from submissions.queue.requests import Queue
from submissions.records.run import Run
from submissions.records.suite import SuiteCard
from submissions.settings import Settings, load_settings
from submissions.store.folder import Store, write_record
from submissions.store.judgements import Judgements
from submissions.store.opening import open_store
from submissions.store.runs import RUN, Runs
from submissions.store.suites import Suites

WORK_STORE = "prefboard-store-starter"
DESCRIPTION = "A starter run: Prefboard's worker made it on a CPU, and it ships with the package."


def rebuild() -> Iterator[Run]:
    """Ships each run as it ends, and yields it."""
    settings = load_settings(store=WORK_STORE, device="cpu", dtype="float32", engine="transformers")
    runs = Runs(store := open_store(settings))
    prepare_suites(store)
    for work in missing(store):
        card = Suites(store).get(work.suite)
        made = (_train_and_run if work.model in TRAINED else _run)(work, card, Queue(store, settings), settings)
        replaced = (work, work._replace(split=card.fit_split or work.split))
        others = [run for run in shipped_runs() if _work_of(run) not in replaced]
        ship(runs, [*(run.id for run in others), *made])
        yield from filter(None, map(runs.get, made))


def missing(store: Store) -> list[Work]:
    """What is planned, and has no shipped run on today's edition with today's prompts."""

    @cache
    def today(suite: str, mode: str, split: str) -> tuple[str, str]:
        assignment = Assignment.load(store, Suites(store).get(suite), split, mode)
        return assignment.card.hash, assignment.prompt_hash

    shipped = {_work_of(run): (run.manifest.suite_hash, run.manifest.prompt_hash) for run in shipped_runs()}
    planned = [Work(name, *work) for name, works in PLAN.items() for work in works]
    return [work for work in planned if shipped.get(work) != today(work.suite, work.mode, work.split)]


def _work_of(run: Run) -> Work:
    made = run.manifest
    return Work(made.model, made.suite, made.mode, made.split, made.method)


def _run(work: Work, card: SuiteCard, queue: Queue, settings: Settings) -> list[str]:
    model = check_model(work.model, COMMITS[work.model], settings.hub_timeout_seconds)
    planned = [task for task in plan_tasks([card], [work.mode], model) if task.split == work.split or task.fits]
    tasks = [task.model_copy(update={"never_left_out": True, "method": work.method}) for task in planned]
    # An old entry would stand for a run whose prompts have since changed. Finished shards are found by the run's ID.
    shutil.rmtree(queue.store.root / "requests", ignore_errors=True)
    queue.add(model, tasks, [])
    run_worker(settings, once=True)
    done = {task.key: task.run for request in queue.all() for task in request.tasks if task.run}
    if failed := [task.label for task in tasks if task.key not in done]:
        raise PrefboardError(f"Not made: {work.model} on {failed[0]}. `prefboard queue --store {WORK_STORE}` says why.")
    return [done[task.key] for task in tasks]


def _train_and_run(work: Work, card: SuiteCard, queue: Queue, settings: Settings) -> list[str]:
    """The command does nothing for a folder that it has finished."""
    (base, flags), folder = TRAINED[work.model], queue.store.root / "trained" / work.model
    fixed = ["--revision", COMMITS[base], "--dtype", settings.dtype, "--out", str(folder), "--store", WORK_STORE]
    if subprocess.run([sys.executable, "-m", "prefboard", "train", base, *flags.split(), *fixed]).returncode:
        raise PrefboardError(f"Not trained: {work.model}.")
    options = Options(str(folder), [card.name], work.split, work.mode, method=work.method)
    finished = Evaluation(options, queue.store, settings, print).run(lambda label: nullcontext(lambda pace: None))
    return [each.run.id for each in finished]


def ship(runs: Runs, run_ids: Sequence[str]) -> None:
    """Makes these the package's runs. One that is among them stays as it is, and gains its newest judgement."""
    for folder in FOLDER.glob("*/"):
        if folder.name not in run_ids:
            shutil.rmtree(folder)
    for run in filter(None, map(runs.get, run_ids)):
        if not (FOLDER / run.id).exists():
            shutil.copytree(runs.folder / run.id, FOLDER / run.id)
            # Its queue entry stays behind in the work store.
            description = " ".join(filter(None, [run.provenance.description, DESCRIPTION]))
            provenance = run.provenance.model_copy(update={"request": None, "description": description})
            write_record(FOLDER / run.id / RUN, run.model_copy(update={"provenance": provenance}))
        judgements = Judgements(runs.store)
        for judgement in judgements.of_run(run.id)[:1]:
            shutil.copytree(judgements.folder / run.id / judgement.id, FOLDER / run.id, dirs_exist_ok=True)


if __name__ == "__main__":
    configure_logs()
    try:
        for made in rebuild():
            print("Shipped", *_work_of(made), made.summary.score, flush=True)
    except PrefboardError as failure:
        raise SystemExit(f"Error: {failure}") from None
