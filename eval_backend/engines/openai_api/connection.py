"""Sends one request, with retries, and sorts its faults into those of the server and those of the request."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import openai

from eval_backend.engines.openai_api.backoff import seconds_to_wait
from eval_backend.engines.openai_api.endpoint import Endpoint
from eval_backend.engines.openai_api.replies import Reply
from submissions.errors import ServerError

Body = dict[str, Any]

REQUEST_REFUSED = (400, 413, 422)
BUSY = (408, 409, 425, 429)
LONGEST_COMPLAINT = 4000
TOO_LONG = re.compile(
    r"context[ _](length|size|window)|maximum (model|sequence) length|(prompt|input) is too long"
    r"|model takes at most|`inputs` (tokens|must have)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Refusal:
    """No reply, for a reason that may lie in the request. `crashed` says that the server broke on it."""

    reason: str
    too_long: bool = False
    crashed: bool = False


@dataclass(frozen=True)
class _Setback:
    """A fault worth a retry. One with a `cure` is the server's, whatever the request."""

    reason: str
    cure: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Server:
    endpoint: Endpoint
    model: str
    timeout_seconds: float
    max_retries: int

    @asynccontextmanager
    async def connect(self) -> AsyncIterator["Connection"]:
        with self.endpoint.cleaning_logs():
            async with openai.AsyncOpenAI(
                base_url=self.endpoint.url,
                # Given none, the client would read OPENAI_API_KEY, which may be meant for another server.
                api_key="replaced-in-each-request",
                default_query=self.endpoint.query,
                timeout=None,
                max_retries=0,
                http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
            ) as client:
                yield Connection(self, client)


class Connection:
    def __init__(self, server: Server, client: openai.AsyncOpenAI) -> None:
        self._server = server
        self._client = client

    async def send(self, body: Body) -> Reply | Refusal:
        """Raises where no request could succeed: a bad key, an unknown model, a server that stays away."""
        retries = 0
        while isinstance(outcome := await self._attempt(body), _Setback):
            if retries == self._server.max_retries:
                if outcome.cure is None:
                    return Refusal(outcome.reason, crashed=True)
                raise ServerError(f"The server failed after {retries} retries ({outcome.reason}). {outcome.cure}")
            await asyncio.sleep(seconds_to_wait(outcome.headers, retries, datetime.now(UTC)))
            retries += 1
        return outcome

    async def _attempt(self, body: Body) -> Reply | Refusal | _Setback:
        server = self._server
        try:
            # The client's timeout is per read, so a server that trickles bytes would never reach it.
            async with asyncio.timeout(server.timeout_seconds):
                response = await self._client.chat.completions.with_raw_response.create(
                    model=server.model,
                    messages=body["messages"],
                    extra_body=body,
                    extra_headers={
                        "Authorization": server.endpoint.authorization or openai.omit,
                        "OpenAI-Organization": openai.omit,
                        "OpenAI-Project": openai.omit,
                    },
                )
        except TimeoutError:
            return _Setback(f"no reply in {server.timeout_seconds:g} s", "Lower the concurrency or raise the timeout.")
        except openai.APIConnectionError as error:
            cause = server.endpoint.clean_message(str(error.__cause__ or "")) or "connection lost"
            return _Setback(cause, "Check that it is running at the base URL, then run again to resume.")
        except openai.APIStatusError as error:
            failed = error.response
        else:
            return self._read(response.http_response.text)
        # Outside the handler, so that the client's error, which quotes the server, is chained to none of ours.
        return self._sort(failed.status_code, failed.text, failed.headers)

    def _read(self, text: str) -> Reply | _Setback:
        try:
            reply = Reply.model_validate(json.loads(text))
        except (ValueError, RecursionError):
            return _Setback(f"not a chat completion: {self._complaint(text)}")
        if reply.choice.finish_reason in ("abort", "error"):
            return _Setback("the reply was aborted")
        return reply

    def _sort(self, status: int, text: str, headers: Mapping[str, str]) -> Refusal | _Setback:
        if status in (401, 403):
            # Its words are left out: they tend to quote the key.
            raise ServerError(f"The server refused the credentials (HTTP {status}). Check the API key.")
        reason = f"HTTP {status}: {self._complaint(text)}"
        if status in REQUEST_REFUSED:
            return Refusal(reason, too_long=bool(TOO_LONG.search(text)))
        if status == 500:
            return _Setback(reason, headers=headers)
        if status in BUSY or status > 500:
            return _Setback(reason, "Run again later to resume, or lower the concurrency.", headers)
        raise ServerError(
            f"The server does not serve '{self._server.model}' at this address ({reason}). "
            "Check the model's name, and the base URL, which usually ends in /v1."
        )

    def _complaint(self, text: str) -> str:
        try:
            said = json.loads(text)
        except (ValueError, RecursionError):
            said = text
        for key in ("error", "detail", "message"):
            if isinstance(said, dict):
                said = said.get(key, said)
        return self._server.endpoint.clean_message(str(said)[:LONGEST_COMPLAINT])[:300] or "no message"
