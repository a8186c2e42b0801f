"""The form on the Submit tab for people who ran their own model and bring its predictions."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from leaderboard.queries.board import Board
from leaderboard.web.rendering import templates
from leaderboard.web.sign_in import caller
from submissions.errors import PrefboardError
from submissions.queue.fair_share import check_quota
from submissions.space import needs_sign_in

# Takes a suite's name, the files, the model's name and the visitor's. Returns the IDs of the runs.
ImportUpload = Callable[[str, Sequence[Path], str, str], list[str]]
LIMIT_SCRIPT = Path(__file__).parents[1] / "assets" / "upload_limit.js"


def add_upload_form(board: Board, page: gr.HTML, import_upload: ImportUpload) -> None:
    with gr.Accordion("Ran it yourself? Upload its predictions", open=False, elem_id="pb-upload") as panel:
        suite = gr.Dropdown(label="Suite of the predictions", choices=[])
        guide = gr.HTML(js_on_load=None, apply_default_css=False)
        limits = templates().get_template("upload.html").render(settings=board.settings)
        gr.HTML(limits, js_on_load=LIMIT_SCRIPT.read_text(encoding="utf-8"))
        with gr.Row():
            model = gr.Textbox(label="Name of the model", max_lines=1)
            visitor = gr.Textbox(label="Your name", max_lines=1, visible=not needs_sign_in())
        files = gr.File(label="Predictions", file_count="multiple", height=140)
        button = gr.Button("Upload predictions")
        outcome = gr.HTML(js_on_load=None, apply_default_css=False)

    def fill(chosen: str | None) -> list[Any]:
        cards = sorted(board.suites.runnable(), key=lambda card: card.private)  # first one whose questions are offered
        names = [card.name for card in cards if card.upload_format]
        chosen = chosen if chosen in names else next(iter(names), None)
        return [gr.update(visible=bool(names)), gr.update(choices=names, value=chosen), explain(chosen)]

    def explain(chosen: str | None) -> str:
        card = next((card for card in board.suites.runnable() if card.name == chosen and card.upload_format), None)
        return templates().get_template("upload_files.html").render(card=card)

    def send(
        suite: str | None,
        model: str | None,
        visitor: str | None,
        uploaded: list[str] | None,
        profile: gr.OAuthProfile | None,
    ) -> list[Any]:
        paths, runs, refusal = [Path(path) for path in uploaded or []], [], None
        try:
            if user := caller(board.settings, profile):
                _check_quota(board, visitor := user)
            if not (suite and paths and (model or "").strip() and (visitor or "").strip()):
                names = "the model's name" if user else "the model's name and yours"
                return [gr.skip(), _outcome([], f"Choose a suite and a file, and give {names}.")]
            runs = import_upload(suite, paths, str(model), str(visitor))
            if not all(map(board.run_with_id, runs)):
                runs, refusal = [], "These predictions were uploaded before, and an operator has hidden them."
        except PrefboardError as error:
            refusal = str(error)
        # Gradio serves what was uploaded to anyone with its address, and predictions quote a gated suite's options.
        for path in paths:
            path.unlink(missing_ok=True)
        return [None, _outcome(runs, refusal)]

    quietly = {"preprocess": False, "queue": False, "api_visibility": "private", "show_progress": "hidden"}
    page.select(fill, suite, [panel, suite, guide], **quietly)
    suite.input(explain, suite, guide, **quietly)
    button.click(send, [suite, model, visitor, files], [files, outcome], api_visibility="private", concurrency_limit=1)


def _check_quota(board: Board, user: str) -> None:
    """Each file that was scored is a run. Uploads are taken one at a time, so two cannot pass this together."""
    if not board.settings.is_operator(user):
        own = (run for run in board.runs.all() if (run.manifest.uploaded_by or "").casefold() == user.casefold())
        check_quota(user, (run.created_at for run in own), board.settings.submissions_per_day, "uploaded files")


def _outcome(runs: list[str], refusal: str | None) -> str:
    return templates().get_template("uploaded.html").render(runs=runs, refusal=refusal)
