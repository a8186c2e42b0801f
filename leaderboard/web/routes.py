"""The routes beside Gradio's own: a page's HTML, exports, health, and the script that draws plots."""

import hashlib
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import anyio
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from leaderboard.downloads import export_table
from leaderboard.health import health_of
from leaderboard.queries.board import Board
from leaderboard.tabs.page import ManyRows
from leaderboard.web.rendering import render_page
from submissions.errors import PrefboardError

# More threads than this only queue for the interpreter, while each holds its own memory.
PAGE_THREADS = 4
# Longer exports are made one at a time, in a line of their own.
SMALL_EXPORT_ROWS = 60
HEADERS = {"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "default-src 'none'"}


def board_routes(board: Board, notices: Callable[[], list[str]]) -> list[Route]:
    page_threads, small_exports, large_exports = map(anyio.CapacityLimiter, (PAGE_THREADS, PAGE_THREADS, 1))

    async def page(request: Request) -> Response:
        render = partial(render_page, board, request.url.query, notices)
        html = await anyio.to_thread.run_sync(render, limiter=page_threads)
        # An open page asks again every few seconds, and has seldom changed.
        version = f'W/"{hashlib.sha256(html.encode()).hexdigest()[:32]}"'
        headers = {**HEADERS, "Cache-Control": "private, no-cache", "ETag": version}
        if request.headers.get("if-none-match") == version:
            return Response(status_code=304, headers=headers)
        return HTMLResponse(html, headers=headers)

    async def export(request: Request) -> Response:
        board_url = (board.settings.public_url or str(request.base_url)).rstrip("/")
        write = partial(export_table, board, request.url.query, board_url)
        try:
            try:
                file = await anyio.to_thread.run_sync(write, SMALL_EXPORT_ROWS, limiter=small_exports)
            except ManyRows:
                file = await anyio.to_thread.run_sync(write, limiter=large_exports)
        except PrefboardError as error:
            return PlainTextResponse(str(error), status_code=400, headers=HEADERS)
        disposition = {"Content-Disposition": f'attachment; filename="{file.name}"'}
        return Response(file.text, media_type=file.media_type, headers={**HEADERS, **disposition})

    def health(request: Request) -> Response:
        """200 even when degraded: a restart would not bring the Hub back, and would lose the last good copy."""
        return JSONResponse(health_of(board.queue), headers={**HEADERS, "Cache-Control": "no-store"})

    return [
        Route("/health", health),
        Route("/board/page", page, middleware=[Middleware(GZipMiddleware, compresslevel=1)]),
        Route("/board/export", export),
        Route(
            "/board/plotly.js",
            lambda request: FileResponse(_plotly_script(), headers={"Cache-Control": "max-age=86400"}),
        ),
    ]


def _plotly_script() -> Path:
    """The copy inside the plotly package, so that no page asks another host for it."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"
