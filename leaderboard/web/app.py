"""Assembles the Gradio app.

A view's whole state is its address, and its controls depend on a suite's card. So the tabs are HTML that the server
renders from the address, inside one Gradio component. Gradio supplies the theme, the submission form and the API.
"""

import threading
from collections.abc import Callable
from pathlib import Path

import gradio as gr
from starlette.middleware import Middleware

from leaderboard.queries.board import Board
from leaderboard.web.api import add_api
from leaderboard.web.note_form import add_note_form
from leaderboard.web.operator_form import add_operator_form
from leaderboard.web.own_query import OwnQuery
from leaderboard.web.routes import board_routes
from leaderboard.web.sign_in import may_have_operator
from leaderboard.web.submit_form import add_submit_form
from leaderboard.web.upload_files import UploadLines, upload_file_routes
from leaderboard.web.upload_form import ImportUpload, add_upload_form
from leaderboard.web.warming import keep_warm, warm_first_pages
from submissions.errors import PrefboardError
from submissions.settings import Settings
from submissions.space import has_sign_in
from submissions.store.folder import Store

ASSETS = Path(__file__).parents[1] / "assets"
SCRIPTS = ("patch.js", "plots.js", "fit.js", "frame.js", "ticks.js", "notes.js", "board.js")
API_CONCURRENCY = 4
UPLOAD_SWEEP = (600, 1800)  # how often uploads that were never sent are removed, and at what age, in seconds
FONTS = ["-apple-system", "Segoe UI", "Roboto", "Helvetica Neue", "Liberation Sans", "Arial", "sans-serif"]


def start_board(
    store: Store,
    settings: Settings,
    notices: Callable[[], list[str]] = list,
    import_upload: ImportUpload | None = None,
    upload_lines: UploadLines | None = None,
) -> gr.Blocks:
    """Serves in the background. `notices` says what the store still lacks, and how to add it."""
    board = Board(store, settings, for_visitors=settings.has_visitors)
    warm_first_pages(board)  # before the port opens, so that no visitor waits for them
    with gr.Blocks(title="Prefboard", analytics_enabled=False, fill_width=True, delete_cache=UPLOAD_SWEEP) as blocks:
        script = "".join((ASSETS / name).read_text(encoding="utf-8") for name in SCRIPTS)
        page = gr.HTML(
            '<div class="pb" id="pb-root"></div>', js_on_load=script, apply_default_css=False, elem_id="pb-main"
        )
        if has_sign_in():
            with gr.Row(elem_id="pb-sign-in"):
                gr.LoginButton(logout_value="Sign out ({})", size="md", scale=0, min_width=280)
        add_submit_form(board, page)
        add_note_form(board, page)
        if import_upload:
            add_upload_form(board, page, import_upload)
        if may_have_operator(board):
            add_operator_form(board, blocks)
        add_api(board)
    for handler in blocks.fns.values():
        if handler.name == "_check_login_status":  # the sign-in button's own, which Gradio would list as a call
            handler.api_visibility = "private"
    routes = board_routes(board, notices) + (upload_file_routes(board, upload_lines) if upload_lines else [])
    blocks.queue(default_concurrency_limit=API_CONCURRENCY)
    try:
        blocks.launch(
            server_name=settings.host,
            server_port=settings.port,
            app_kwargs={"routes": routes, "middleware": [Middleware(OwnQuery)]},
            theme=gr.themes.Default(primary_hue="sky", neutral_hue="slate", font=FONTS),
            # In the head, since Gradio rewrites the selectors of a style sheet that it is handed.
            head=f"<style>{(ASSETS / 'board.css').read_text(encoding='utf-8')}</style>",
            footer_links=["api"],
            run_history=False,
            ssr_mode=False,
            mcp_server=False,
            share=False,
            enable_monitoring=False,
            max_file_size=int(settings.max_upload_megabytes * 1e6),
            quiet=True,
            prevent_thread_lock=True,
        )
    except OSError:
        raise PrefboardError(
            f"Nothing can be served at {settings.host}:{settings.port}. If the port is in use, choose another "
            "with --port or PREFBOARD_PORT."
        ) from None
    threading.Thread(target=keep_warm, args=(board, lambda: blocks.is_running), name="warm-up", daemon=True).start()
    return blocks
