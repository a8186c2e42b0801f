"""Commands that change an entry of the queue, or hide a run. Whoever can write to the store is an operator."""

from typing import Annotated

import typer

from leaderboard.queue_answers import changed, describe_change
from prefboard.cli.session import Json, Session, StoreOption
from submissions.queue import moderation

EntryId = Annotated[str, typer.Argument(metavar="ID", help="As `prefboard queue` lists it.")]


def cancel(context: typer.Context, request_id: EntryId, json: Json = False, store: StoreOption = None) -> None:
    """Stop a pending or running request. It stays in the queue, marked as cancelled."""
    session = Session(context, json, store)
    request = session.queue.cancel(request_id)
    session.answer(changed(request), f"Cancelled {request.id} ({request.model.id}).")


def retry(context: typer.Context, request_id: EntryId, json: Json = False, store: StoreOption = None) -> None:
    """Queue again what a failed or cancelled request did not finish."""
    session = Session(context, json, store)
    request = moderation.retry(session.queue, request_id)
    session.answer(changed(request), f"Queued {request.id} ({request.model.id}) again.", *request.notes)


def hide(
    context: typer.Context,
    entry_or_run: Annotated[str, typer.Argument(metavar="ID", help="As `prefboard queue` or `scores` lists it.")],
    undo: Annotated[bool, typer.Option("--undo", help="Show it again.")] = False,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Take a run off the board, or a request with its runs, cancelling what is left of it. Nothing is deleted."""
    session = Session(context, json, store)
    subject = moderation.hide(session.queue, entry_or_run, hidden=not undo)
    session.answer(changed(subject), describe_change(subject))
