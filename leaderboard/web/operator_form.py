"""The operator's form on the Queue tab."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gradio as gr

from leaderboard.queries.board import Board
from leaderboard.queue_answers import describe_change, describe_run
from leaderboard.web.rendering import templates
from leaderboard.web.sign_in import check_operator
from submissions.errors import PrefboardError
from submissions.queue.moderation import RunState, hidden_runs, hide, retry
from submissions.queue.requests import Queue
from submissions.records.request import Request
from submissions.space import has_sign_in

Change = Callable[[Queue, str], Request | RunState]
CHANGES: dict[str, Change] = {
    "Cancel": Queue.cancel,
    "Retry": retry,
    "Hide": hide,
    "Show again": partial(hide, hidden=False),
}
MOST_LISTED = 500


def add_operator_form(board: Board, blocks: gr.Blocks) -> None:
    with gr.Accordion("Cancel, retry or hide", open=False, visible=not has_sign_in(), elem_id="pb-operate") as panel:
        advice = "Choose one, or paste its ID. A run's ID is on its page."
        entry = gr.Dropdown(label="Entry or run", info=advice, choices=[], allow_custom_value=True)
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
        """The list has what is hidden too, so it is for operators alone."""
        return gr.update(choices=_choices(board) if is_operator(profile) else [])

    def sender(change: Change) -> Callable[..., list[Any]]:
        def send(chosen: str | None, profile: gr.OAuthProfile | None) -> list[Any]:
            done, refusal = None, None
            try:
                check_operator(board, profile)
                if not chosen:
                    raise PrefboardError("Choose an entry or a run.")
                done = describe_change(change(board.queue, str(chosen)))
            except PrefboardError as error:
                refusal = str(error)
            return [fill(profile), templates().get_template("changed.html").render(done=done, refusal=refusal)]

        return send

    hidden = {"api_visibility": "private", "show_progress": "hidden"}
    if has_sign_in():
        blocks.load(reveal, None, panel, **hidden)
    panel.expand(fill, None, entry, **hidden)
    for label, button in buttons.items():
        button.click(sender(CHANGES[label]), entry, [entry, outcome], **hidden)


def _choices(board: Board) -> list[tuple[str, str]]:
    """The newest entries, then the hidden runs, then the newest of the others."""
    entries = [(r.model.id, r.id, r.hidden) for r in board.queue.all()[::-1][:MOST_LISTED]]
    hidden = [(describe_run(run), run.id, True) for run in hidden_runs(board.queue)[:MOST_LISTED]]
    shown = [(describe_run(run), run.id, False) for run in board.shown_runs() if run.manifest.kind != "baseline"]
    listed = [*entries, *hidden, *shown[:MOST_LISTED]]
    return [(f"{name} · {id}{' · hidden' if is_hidden else ''}", id) for name, id, is_hidden in listed]
