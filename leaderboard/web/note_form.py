"""Takes what a visitor writes under "Report this item". The form itself is part of the item's page."""

import gradio as gr

from leaderboard.queries.board import Board
from leaderboard.queries.item_reading import listing_of
from leaderboard.queries.scope import open_scope
from leaderboard.web.sign_in import caller
from submissions.errors import InputError, PrefboardError
from submissions.queue.item_notes import ItemNote, ItemNotes

_ANSWER = '(detail) => { document.dispatchEvent(new CustomEvent("pb-note-answer", { detail })); }'


def add_note_form(board: Board, page: gr.HTML) -> None:
    def send(event: gr.EventData, profile: gr.OAuthProfile | None) -> dict[str, object]:
        try:
            user = caller(board.settings, profile)
            report_item(board, *(getattr(event, name, None) for name in ("suite", "split", "item", "text")), user=user)
        except PrefboardError as error:
            return {"sent": False, "message": str(error)}
        return {"sent": True, "message": "Thank you. The operator has your note."}

    answer, hidden = gr.JSON(visible=False), {"api_visibility": "private", "show_progress": "hidden"}
    page.submit(send, None, answer, **hidden).then(None, answer, js=_ANSWER, **hidden)


def report_item(board: Board, *fields: object, user: str | None) -> None:
    """`fields` are the suite, the split, the item's ID and the note, as the browser sent them."""
    if not all(isinstance(field, str) for field in fields):
        raise InputError("A report needs a suite, a split, an item and a note.")
    suite, split, item, text = (str(field).encode(errors="replace").decode() for field in fields)
    scope = open_scope(board, suite, split)
    listing_of(scope).position_of(item)
    note = ItemNote(suite=scope.card.key, split=scope.split, item=item, text=text, user=user)
    ItemNotes(board.store).add(note, board.settings)
