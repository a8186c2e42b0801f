"""The operator's form on the Queue tab."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gradio as gr

from leaderboard.queries.board import Board
from leaderboard.web.rendering import templates
from leaderboard.web.sign_in import check_operator
from submissions.errors import PrefboardError
from submissions.queue.moderation import hide, retry
from submissions.queue.requests import Queue
from submissions.records.request import Request
from submissions.space import has_sign_in

Change = Callable[[Queue, str], Request]
CHANGES: dict[str, Change] = {
    "Cancel": Queue.cancel,
    "Retry": retry,
    "Hide": hide,
    "Show again": partial(hide, hidden=False),
}
MOST_LISTED = 500


def add_operator_form(board: Board, blocks: gr.Blocks) -> None:
    with gr.Accordion("Cancel, retry or hide", open=False, visible=not has_sign_in(), elem_id="pb-operate") as panel:
        entry = gr.Dropdown(label="Entry", info="Choose one, or paste its ID.", choices=[], allow_custom_value=True)
        with gr.Row():
            buttons = {label: gr.Button(label, scale=0) for label in CHANGES}
        outcome = gr.HTML(js_on_load=None, apply_default_css=False)

    def is_operator(profile: gr.OAuthProfile | None) -> bool:
        try:
            check_operator(board, profile)
        except PrefboardError:
            return False
        return True

    def reveal(profile: gr.OAuthProfile | None) -> Any:
        return gr.update(visible=is_operator(profile))

    def fill(profile: gr.OAuthProfile | None) -> Any:
        """The list has hidden entries too, so it is for operators alone."""
        newest = board.queue.all()[::-1][:MOST_LISTED] if is_operator(profile) else []
        return gr.update(choices=[(f"{r.model.id} · {r.id}{' · hidden' if r.hidden else ''}", r.id) for r in newest])

    def sender(change: Change) -> Callable[..., list[Any]]:
        def send(chosen: str | None, profile: gr.OAuthProfile | None) -> list[Any]:
            request, refusal = None, None
            try:
                check_operator(board, profile)
                if not chosen:
                    raise PrefboardError("Choose an entry.")
                request = change(board.queue, str(chosen))
            except PrefboardError as error:
                refusal = str(error)
            return [fill(profile), templates().get_template("changed.html").render(request=request, refusal=refusal)]

        return send

    hidden = {"api_visibility": "private", "show_progress": "hidden"}
    if has_sign_in():
        blocks.load(reveal, None, panel, **hidden)
    panel.expand(fill, None, entry, **hidden)
    for label, button in buttons.items():
        button.click(sender(CHANGES[label]), entry, [entry, outcome], **hidden)
