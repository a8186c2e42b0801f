"""Serves the files from which a visitor makes predictions: a split's questions, and an upload that works."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import anyio
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from leaderboard.queries.board import Board
from leaderboard.web.routes import HEADERS
from submissions.errors import NotFoundError, PrefboardError
from submissions.records.suite import SuiteCard

KINDS = ("questions", "example")
# Takes a card, a split and one of KINDS. Gives the lines of that file.
UploadLines = Callable[[SuiteCard, str, str], Iterable[dict[str, Any]]]


def upload_file_routes(board: Board, lines: UploadLines) -> list[Route]:
    one_at_a_time = anyio.CapacityLimiter(1)

    async def download(kind: str, request: Request) -> Response:
        suite, split = (request.query_params.get(name, "") for name in ("suite", "split"))
        write = partial(upload_file, board, lines, suite, split, kind)
        try:
            name, content = await anyio.to_thread.run_sync(write, limiter=one_at_a_time)
        except PrefboardError as error:
            return PlainTextResponse(str(error), status_code=400, headers=HEADERS)
        disposition = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(content, media_type="application/jsonl", headers={**HEADERS, **disposition})

    compressed = [Middleware(GZipMiddleware, compresslevel=1)]
    return [Route(f"/board/{kind}", partial(download, kind), middleware=compressed) for kind in KINDS]


def upload_file(board: Board, lines: UploadLines, suite: str, split: str, kind: str) -> tuple[str, bytes]:
    """Its name and content. A private suite has none, even for the operator, since such a file gets passed around."""
    card = board.suites.get(suite, split)
    if card.private:
        raise NotFoundError(f"These questions of {card.name} are gated or secret, so the board does not give them out.")
    if card.upload_format is None:
        raise NotFoundError(f"{card.name} takes no uploads. Submit a model ID instead.")
    card.check_runnable()
    split = card.split(split).name

    def write() -> bytes:
        return "".join(f"{json.dumps(line)}\n" for line in lines(card, split, kind)).encode()

    return f"{card.name}-{split}-{kind}.jsonl", board.large.get(("upload file", card.key, split, kind), write)
