"""Commands that run the board and its queue."""

import logging
import signal
import threading
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from eval_backend.logs import configure_logs
from leaderboard.health import describe_health, health_of, reporting_health
from leaderboard.queue_answers import describe_run, queue_entries, submitted
from prefboard.cli.session import Json, Session, StoreOption, tell
from submissions.errors import PrefboardError
from submissions.queue.moderation import hidden_runs

log = logging.getLogger(__name__)


def serve(
    context: typer.Context,
    port: Annotated[int | None, typer.Option(help="By default 7860.")] = None,
    worker: Annotated[bool, typer.Option(help="Run a worker beside the board.")] = True,
    store: StoreOption = None,
) -> None:
    """Serve the board on this machine, with a worker beside it."""
    from eval_backend.engines.devices import HOW_TO_ADD_A_WORKER, can_run_models
    from eval_backend.worker.loop import worker_process
    from prefboard.cli.serving import start_serving

    session = Session(context, False, store, port=port)
    configure_logs(session.settings.log_format, session.settings.fresh_seed)
    start_serving(session.settings, session.store)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), reporting_health(session.queue), ExitStack() as children:
        if session.store.read_only:
            log.warning("The store is read-only, so the board shows its results and takes no submissions.")
        elif worker and can_run_models():
            children.enter_context(worker_process(session.settings))
        elif worker:
            log.warning("Serving without a worker. %s", HOW_TO_ADD_A_WORKER)
        log.info("Prefboard is at %s (store: %s). Ctrl-C stops it.", session.settings.board_url, session.store.location)
        threading.Event().wait()


def submit(
    context: typer.Context,
    model: Annotated[str | None, typer.Argument(help="A Hub model ID, or its URL.")] = None,
    revision: Annotated[str | None, typer.Option(help="A branch, tag or commit. By default main.")] = None,
    suite: Annotated[list[str] | None, typer.Option(help="Repeat for several. By default every suite.")] = None,
    mode: Annotated[list[str] | None, typer.Option(help="Repeat for several. By default each suite's own.")] = None,
    method: Annotated[str | None, typer.Option(help="An installed method, as `prefboard methods` lists.")] = None,
    trained_on: Annotated[list[str] | None, typer.Option(help="A benchmark that it was trained on.")] = None,
    reference: Annotated[
        bool, typer.Option("--reference", help="In place of MODEL: the open-weight models of the four publications.")
    ] = False,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Check a model on the Hub, pin its commit and queue it."""
    from submissions.models.ids import parse_model_id
    from submissions.queue.submit import submit as submit_model

    session = Session(context, json, store)
    if reference:
        if model or revision or suite or mode or method or trained_on:
            raise typer.BadParameter("--reference chooses its own models, suites and modes. Give nothing with it.")
        return _submit_reference(session)
    if model is None:
        raise typer.BadParameter("Give a MODEL, or --reference.")
    parse_model_id(model, revision)  # refuses a malformed ID before a new store's suites are generated
    session.prepare(*suite or ())
    if method:
        from eval_backend.suites.preparing import offer_methods

        offer_methods(session.store, session.settings)
    lists = {"suites": suite or (), "modes": mode or (), "trained_on": trained_on or ()}
    request = submit_model(session.queue, model, revision=revision, method=method, **lists)  # type: ignore[arg-type]
    runs = ", ".join(task.label for task in request.tasks)
    queued = f"Queued {request.model.id} at {request.model.revision[:7]} as {request.id}: {runs}."
    session.answer(submitted(request), queued, *request.notes)


def _submit_reference(session: Session) -> None:
    from submissions.queue.submit import submit_reference

    session.prepare()
    entries = []
    for model, request, reason in submit_reference(session.queue):
        refused = {"id": None, "model": model, "revision": None, "status": "refused"}
        entries.append({**(submitted(request) if request else refused), "reason": reason})
        tell(reason or f"Queued {model}.")
    queued = sum(entry["reason"] is None for entry in entries)
    earlier = sum(entry["id"] is not None for entry in entries) - queued
    if not queued + earlier:
        raise PrefboardError("None of the reference models could be queued, for the reasons above.")
    summary = f"Queued: {queued}. Submitted before: {earlier}. Refused: {len(entries) - queued - earlier}."
    session.answer(entries, summary, "Run this again to add those refused, and official suites that arrive later.")


def queue(context: typer.Context, json: Json = False, store: StoreOption = None) -> None:
    """List every request, oldest first, and the runs that are hidden."""
    session = Session(context, json, store)
    entries = queue_entries(session.queue)
    rows = (
        [
            *(entry["id"], entry["model"], entry["revision"][:7]),
            *(entry["status"] + (", hidden" if entry["hidden"] else ""), entry["submitted_by"] or ""),
            *(f"{entry['done']:,} / {entry['total']:,}", str(entry["attempts"]), ", ".join(entry["trained_on"])),
            entry["activity"] or entry["reason"] or "",
        ]
        for entry in entries
    )
    header = ["ID", "Model", "Commit", "Status", "By", "Items", "Attempts", "Trained on", "Note"]
    session.answer_table(entries, header, rows, "The queue is empty. Add a model with `prefboard submit MODEL`.")
    for run in () if session.json else hidden_runs(session.queue):
        tell(f"Run {run.id} is hidden: {describe_run(run)}.")


def health(context: typer.Context, json: Json = False, store: StoreOption = None) -> None:
    """Show the depth of the queue, the oldest lease and the workers seen."""
    session = Session(context, json, store)
    figures = health_of(session.queue)
    session.answer(figures, describe_health(figures))


def worker(
    context: typer.Context,
    once: Annotated[bool, typer.Option("--once", help="Empty the queue, then exit.")] = False,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Run queued models, on CUDA where there is one."""
    from eval_backend.worker.loop import run_worker

    session = Session(context, json, store)
    configure_logs(session.settings.log_format, session.settings.fresh_seed)
    with reporting_health(session.queue):
        run_worker(session.settings, once)
    if session.json:
        session.answer(queue_entries(session.queue))
