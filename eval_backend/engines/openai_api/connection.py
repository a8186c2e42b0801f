"""Sends one request, with retries, and sorts its faults into those of the server and those of the request."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, cast

import openai
from tenacity import AsyncRetrying, RetryCallState, retry_if_result, stop_after_attempt

from eval_backend.engines.openai_api.backoff import seconds_to_wait
from eval_backend.engines.openai_api.endpoint import Endpoint
from eval_backend.engines.openai_api.replies import Choice, Reply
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
# OpenAI's refusal where a hidden thought has used up the token limit.
OUT_OF_TOKENS = "max_tokens or model output limit was reached"
PROVIDER_HEADER = "x-inference-provider"  # Hugging Face's router. OpenRouter names the provider in the body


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
        # Loading the certificates takes longer than a short batch on a local server, and plain HTTP reads none.
        uses_tls = self.endpoint.url.startswith("https:")
        with self.endpoint.cleaning_logs():
            async with openai.AsyncOpenAI(
                base_url=self.endpoint.url,
                # Given none, the client would read OPENAI_API_KEY, which may be meant for another server.
                api_key="replaced-in-each-request",
                default_query=self.endpoint.query,
                timeout=None,
                max_retries=0,
                http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False, verify=uses_tls),
            ) as client:
                yield Connection(self, client)


class Connection:
    def __init__(self, server: Server, client: openai.AsyncOpenAI) -> None:
        self._server = server
        self._client = client

    async def send(self, body: Body) -> Reply | Refusal:
        """Raises where no request could succeed: a bad key, an unknown model, a server that stays away."""
        retries = self._server.max_retries
        retrying = AsyncRetrying(
            retry=retry_if_result(lambda outcome: isinstance(outcome, _Setback)),
            wait=lambda state: seconds_to_wait(_last(state).headers, state.attempt_number - 1, datetime.now(UTC)),
            stop=stop_after_attempt(retries + 1),
            retry_error_callback=_last,
        )
        outcome: Reply | Refusal | _Setback = await retrying(self._attempt, body)
        if not isinstance(outcome, _Setback):
            return outcome
        if outcome.cure is None:
            return Refusal(outcome.reason, crashed=True)
        raise ServerError(f"The server failed after {retries} retries ({outcome.reason}). {outcome.cure}")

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
            return self._read(response.http_response.text, response.headers)
        # Outside the handler, so that the client's error, which quotes the server, is chained to none of ours.
        return self._sort(failed.status_code, failed.text, failed.headers)

    def _read(self, text: str, headers: Mapping[str, str]) -> Reply | Refusal | _Setback:
        said = reply = None
        with suppress(ValueError, RecursionError):
            said = json.loads(text)
            reply = Reply.model_validate(self._server.endpoint.clean_json(said))
        if reply is None:
            match said:
                # A router has sent its 200 by the time that its provider fails.
                case {"error": {"code": int(status)}} if 400 <= status < 600:
                    return self._sort(status, text, headers)
            return _Setback(f"not a chat completion: {self._complaint(text)}")
        if reply.choice.aborted:
            return _Setback("the reply was aborted")
        reply.provider = reply.provider or self._server.endpoint.clean_reply(headers.get(PROVIDER_HEADER, ""))
        return reply

    def _sort(self, status: int, text: str, headers: Mapping[str, str]) -> Reply | Refusal | _Setback:
        if status in (401, 403):
            # Its words are left out: they tend to quote the key.
            raise ServerError(f"The server refused the credentials (HTTP {status}). Check the API key.")
        reason = f"HTTP {status}: {self._complaint(text)}"
        if status == 402 or (status == 429 and "insufficient_quota" in text):
            raise ServerError(
                f"The server asks for payment ({reason}). Add credit or raise the key's limit, and run again to resume."
            )
        if status in REQUEST_REFUSED:
            if OUT_OF_TOKENS in text:
                return Reply(choices=[Choice(message={}, finish_reason="length")])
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


def _last(state: RetryCallState) -> _Setback:
    return cast(_Setback, state.outcome and state.outcome.result())
