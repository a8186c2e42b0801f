"""Commands that run the board and its queue."""

import signal
import threading
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from leaderboard.cli.session import Json, Session, StoreOption, tell
from leaderboard.queue_answers import queue_entries, submitted


def serve(
    context: typer.Context,
    port: Annotated[int | None, typer.Option(help="By default 7860.")] = None,
    worker: Annotated[bool, typer.Option(help="Run a worker beside the board.")] = True,
    store: StoreOption = None,
) -> None:
    """Serve the board on this machine, with a worker beside it."""
    from eval_backend.engines.selection import HOW_TO_ADD_A_WORKER, can_run_models
    from eval_backend.worker.loop import worker_process
    from leaderboard.cli.serving import start_serving

    session = Session(context, False, store, port=port)
    start_serving(session.settings)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as children:
        if worker and can_run_models():
            children.enter_context(worker_process(session.settings))
        elif worker:
            tell(f"Serving without a worker. {HOW_TO_ADD_A_WORKER}")
        tell(f"Prefboard is at {session.settings.board_url} (store: {session.store.root}). Ctrl-C stops it.")
        threading.Event().wait()


def submit(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help="A Hub model ID, or its URL.")],
    revision: Annotated[str | None, typer.Option(help="A branch, tag or commit. By default main.")] = None,
    suite: Annotated[list[str] | None, typer.Option(help="Repeat for several. By default every suite.")] = None,
    mode: Annotated[list[str] | None, typer.Option(help="Repeat for several. By default each suite's own.")] = None,
    trained_on: Annotated[list[str] | None, typer.Option(help="A benchmark that it was trained on.")] = None,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Check a model on the Hub, pin its commit and queue it."""
    from submissions.model_ids import parse_model_id
    from submissions.submit import submit as submit_model

    session = Session(context, json, store)
    parse_model_id(model, revision)  # refuses a malformed ID before a new store's suites are generated
    session.prepare(*suite or ())
    choices = {"suites": suite or [], "modes": mode or [], "trained_on": trained_on or []}
    request = submit_model(session.queue, model, revision=revision, **choices)
    runs = ", ".join(task.label for task in request.tasks)
    session.answer(
        submitted(request), f"Queued {request.model.id} at {request.model.revision[:7]} as {request.id}: {runs}."
    )


def queue(context: typer.Context, json: Json = False, store: StoreOption = None) -> None:
    """List every request, oldest first."""
    session = Session(context, json, store)
    entries = queue_entries(session.queue)
    rows = (
        [
            *(entry["id"], entry["model"], entry["revision"][:7], entry["status"]),
            *(f"{entry['done']:,} / {entry['total']:,}", str(entry["attempts"]), ", ".join(entry["trained_on"])),
            entry["activity"] or entry["reason"] or "",
        ]
        for entry in entries
    )
    header = ["ID", "Model", "Commit", "Status", "Items", "Attempts", "Trained on", "Note"]
    session.answer_table(entries, header, rows, "The queue is empty. Add a model with `prefboard submit MODEL`.")


def cancel(
    context: typer.Context,
    request_id: Annotated[str, typer.Argument(metavar="ID", help="As `prefboard queue` lists it.")],
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Stop a pending or running request. It stays in the queue, marked as cancelled."""
    session = Session(context, json, store)
    request = session.queue.cancel(request_id.strip())
    session.answer(submitted(request), f"Cancelled {request.id} ({request.model.id}).")


def worker(
    context: typer.Context,
    once: Annotated[bool, typer.Option("--once", help="Empty the queue, then exit.")] = False,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Run queued models, on CUDA where there is one."""
    from eval_backend.worker.loop import run_worker

    session = Session(context, json, store)
    run_worker(session.settings, once)
    if session.json:
        session.answer(queue_entries(session.queue))
