"""Scores labels and generates through an OpenAI-compatible server."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version

from eval_backend.engines.openai_api.connection import Body, Connection, Server
from eval_backend.engines.openai_api.dialect import prefill_as_sent
from eval_backend.engines.openai_api.endpoint import Endpoint
from eval_backend.engines.openai_api.handshake import ONE_TOKEN_PREFILL, QUESTION, learn_habits
from eval_backend.engines.openai_api.labels import read_labels
from eval_backend.engines.openai_api.pool import run_jobs
from eval_backend.engines.openai_api.replies import Reply
from eval_backend.engines.openai_api.thoughts import read_generation
from eval_backend.engines.protocol import (
    Batch,
    Chat,
    Decoding,
    Failure,
    Generation,
    GenerationRequest,
    LabelRequest,
    LabelScores,
    Progress,
    Result,
)
from submissions.errors import ServerError

USE_GENERATION = "Use a mode that generates, such as `generate`, or the transformers engine."
FOLDERS = re.compile(r"^(?:[/~.]|[A-Za-z]:\\).*[/\\](?=.)")


class OpenAIEngine:
    """Making one sends a few short requests, which fix `settings`. It holds no connection between batches."""

    def __init__(
        self,
        model: str,
        base_url: str,
        *,
        api_key: str | None = None,
        concurrency: int = 8,
        timeout_seconds: float = 300,
        max_retries: int = 5,
    ) -> None:
        if concurrency < 1 or not timeout_seconds > 0 or max_retries < 0:
            raise ServerError("The concurrency and the timeout must be above 0, and the retries 0 or more.")
        self._endpoint = Endpoint(base_url, api_key)
        self._server = Server(self._endpoint, model, timeout_seconds, max_retries)
        self._concurrency = concurrency
        self._tally: Counter[str] = Counter()
        (self._habits,) = run_jobs(self._server, [learn_habits], concurrency=1)

    @property
    def settings(self) -> Mapping[str, str]:
        habits = self._habits
        return {
            "engine": "openai",
            "server": self._endpoint.fingerprint,
            # llama-server answers to any name with whatever it has loaded, so its own name for that counts too.
            "served_model": FOLDERS.sub("", self._endpoint.clean_reply(habits.served_model)) or "unnamed",
            "token_limit": habits.dialect.token_limit,
            "refused_parameters": ", ".join(sorted(habits.dialect.refused)) or "none",
            "prefill": habits.prefill,
            "thought_when_off": habits.thought_when_off,
            "thought_when_on": habits.thought_when_on,
            "scoring": f"top-{habits.top_logprobs}-logprobs" if habits.top_logprobs else "none",
        }

    @property
    def diagnostics(self) -> Mapping[str, str]:
        return {"openai": version("openai"), **{name: str(count) for name, count in self._tally.items()}}

    @property
    def parameters(self) -> int | None:
        return None

    def score_labels(self, requests: Sequence[LabelRequest], progress: Progress | None = None) -> Batch[LabelScores]:
        habits = self._habits
        if not habits.top_logprobs:
            raise ServerError(f"The server gives no log-probabilities, so it cannot score labels. {USE_GENERATION}")
        if habits.thought_when_off != "none":
            raise ServerError(
                f"The model thinks even with thinking off, so labels would be read inside a thought. {USE_GENERATION}"
            )
        self._check_prefills([request.messages for request in requests])
        bodies = [habits.dialect.scoring_body(request.messages, habits.top_logprobs) for request in requests]
        replies = self._send_all(bodies, progress)
        results = [
            self._score(reply, request) if isinstance(reply, Reply) else reply
            for request, reply in zip(requests, replies, strict=True)
        ]
        return _batch(results, replies)

    def generate(
        self, requests: Sequence[GenerationRequest], decoding: Decoding, progress: Progress | None = None
    ) -> Batch[Generation]:
        chats = [request.messages for request in requests]
        if decoding.thinking and self._habits.thought_when_on == "none":
            raise ServerError(
                "The server's model shows no thought when asked to think, so it has no thinking switch that can be "
                "used here. Use a mode without thinking, such as `cot-neutral`."
            )
        if decoding.thinking and any(map(prefill_as_sent, chats)):
            raise ServerError("A server cannot think before a prefilled reply. Use a mode without thinking.")
        self._check_prefills(chats)
        bodies = [self._habits.dialect.body(request.messages, decoding, request.seed) for request in requests]
        replies = self._send_all(bodies, progress)
        results = [
            self._generation(reply, chat, decoding) if isinstance(reply, Reply) else reply
            for chat, reply in zip(chats, replies, strict=True)
        ]
        return _batch(results, replies)

    def _check_prefills(self, chats: Sequence[Chat]) -> None:
        problem = {
            "not-continued": "does not continue a prefilled reply",
            "unverifiable": "counts no prompt tokens, so nothing shows that it continues a prefilled reply",
        }.get(self._habits.prefill)
        if problem and any(map(prefill_as_sent, chats)):
            raise ServerError(
                f"The server {problem}, which this mode needs. Use a mode with no prefill, or the transformers engine."
            )

    def _send_all(self, bodies: Sequence[Body], progress: Progress | None) -> list[Reply | Failure]:
        return run_jobs(self._server, [partial(_ask, body) for body in bodies], self._concurrency, progress)

    def _score(self, reply: Reply, request: LabelRequest) -> LabelScores | Failure:
        result, unlisted = read_labels(reply.choice.candidates, request.labels)
        self._tally.update(
            label_requests=1,
            some_labels_unlisted=int(0 < unlisted < len(request.labels)),
            all_labels_unlisted=int(unlisted == len(request.labels)),
        )
        return result

    def _generation(self, reply: Reply, chat: Chat, decoding: Decoding) -> Generation | Failure:
        if reply.choice.finish_reason == "content_filter":
            return Failure("error", "The server's content filter withheld the reply.")
        habits = self._habits
        style = habits.thought_when_on if decoding.thinking else habits.thought_when_off
        echo = prefill_as_sent(chat) if habits.prefill == "continued-and-echoed" else ""
        generation = read_generation(reply, style, decoding.stop, echo)
        return replace(generation, text=self._endpoint.clean_reply(generation.text), prompt_tokens=reply.prompt_tokens)


async def _ask(body: Body, connection: Connection) -> Reply | Failure:
    """An item is blamed for a refusal only if the server answers the same request about a short, harmless text."""
    if isinstance(outcome := await connection.send(body), Reply):
        return outcome
    harmless = [
        {**message, "content": ONE_TOKEN_PREFILL if message["role"] == "assistant" else QUESTION[0].content}
        for message in body["messages"]
    ]
    if not isinstance(control := await connection.send({**body, "messages": harmless}), Reply):
        raise ServerError(
            f"The server refuses this mode's requests, whatever the item ({control.reason}). "
            "Check its log and its context length, then run again to resume."
        )
    # It may have recovered just in time for the control.
    if not outcome.too_long and isinstance(outcome := await connection.send(body), Reply):
        return outcome
    return Failure("too_long" if outcome.too_long else "error", f"The server refused this item ({outcome.reason}).")


def _batch(results: Sequence[Result | Failure], replies: Sequence[Reply | Failure]) -> Batch[Result]:
    answered = [reply for reply in replies if isinstance(reply, Reply)]
    return Batch(
        results, sum(reply.prompt_tokens for reply in answered), sum(reply.computed_tokens for reply in answered)
    )
