"""Commands that change an entry of the queue. Whoever can write to the store is an operator."""

from typing import Annotated

import typer

from leaderboard.queue_answers import changed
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
    session.answer(changed(request), f"Queued {request.id} ({request.model.id}) again.")


def hide(
    context: typer.Context,
    request_id: EntryId,
    undo: Annotated[bool, typer.Option("--undo", help="Show it again.")] = False,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Take a request and its runs off the board, and cancel what is left of it. Nothing is deleted."""
    session = Session(context, json, store)
    request = moderation.hide(session.queue, request_id, hidden=not undo)
    state = f"{request.status} and {'shown' if undo else 'hidden'}"
    session.answer(changed(request), f"{request.id} ({request.model.id}) is now {state}.")
