"""Scores labels and generates through an OpenAI-compatible server."""

import logging
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

from eval_backend.engines.openai_api.asking import ask
from eval_backend.engines.openai_api.connection import Body, Connection, Refusal, Server
from eval_backend.engines.openai_api.dialect import prefill_as_sent
from eval_backend.engines.openai_api.endpoint import Endpoint
from eval_backend.engines.openai_api.handshake import learn_habits
from eval_backend.engines.openai_api.labels import read_labels
from eval_backend.engines.openai_api.pool import run_jobs
from eval_backend.engines.openai_api.replies import Reply
from eval_backend.engines.openai_api.thoughts import read_generation, thought_style
from eval_backend.engines.openai_api.truncation import TruncationCheck
from eval_backend.engines.protocol import (
    Batch,
    BatchUnfinished,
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

USE_GENERATION = "Use `--mode generate`, in which the model writes its answer, or the transformers engine."
FOLDERS = re.compile(r"^(?:[/~.]|[A-Za-z]:\\).*[/\\](?=.)")
LONGEST_NAME = 100
SMALLEST_THOUGHT = 256
log = logging.getLogger(__name__)

# Asks about one request. It gives a batch of one, or the crash that kept the server from answering.
Job = Callable[[Connection], Awaitable[Batch[Result] | Refusal]]


class OpenAIEngine:
    """A model behind a server. Making one sends a few short requests, which fix `settings`.

    A fault of the server is never a result: the batch raises BatchUnfinished. With `crash_is_error`, an item on which
    the server keeps crashing, while it answers others, is a Failure instead.
    """

    def __init__(
        self,
        model: str,
        base_url: str,
        *,
        api_key: str | None = None,
        concurrency: int = 8,
        timeout_seconds: float = 300,
        max_retries: int = 5,
        crash_is_error: bool = False,
    ) -> None:
        if concurrency < 1 or not timeout_seconds > 0 or max_retries < 0:
            raise ServerError("The concurrency and the timeout must be above 0, and the retries 0 or more.")
        self._endpoint = Endpoint(base_url, api_key)
        self._server = Server(self._endpoint, model, timeout_seconds, max_retries)
        self._concurrency, self._crash_is_error = concurrency, crash_is_error
        self._tally: Counter[str] = Counter()
        (self._habits,) = run_jobs(self._server, [learn_habits], concurrency=1)
        self._truncation = TruncationCheck(self._habits)

    @property
    def settings(self) -> Mapping[str, str]:
        habits = self._habits
        efforts = {"reasoning_effort_off": habits.dialect.effort_off, "reasoning_effort_on": habits.dialect.effort_on}
        return {
            "engine": "openai",
            "server": self._endpoint.fingerprint,
            # llama-server answers to any name with whatever it has loaded, so its own name for that counts too.
            "served_model": _short_name(habits.served_model),
            "token_limit": habits.dialect.token_limit,
            "refused_parameters": ", ".join(sorted(habits.dialect.refused)) or "none",
            "prefill": habits.prefill,
            "thought_when_off": habits.thought_when_off,
            "thought_when_on": habits.thought_when_on,
            "scoring": f"top-{habits.top_logprobs}-logprobs" if habits.top_logprobs else "none",
            **{name: effort for name, effort in efforts.items() if effort},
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
        chats = [request.messages for request in requests]
        self._check_prefills(chats, USE_GENERATION)
        return self._run(chats, [partial(self._score, request) for request in requests], progress)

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
        self._check_prefills(chats, "Use a mode with no prefill, or the transformers engine.")
        return self._run(chats, [partial(self._write, request, decoding) for request in requests], progress)

    def _check_prefills(self, chats: Sequence[Chat], cure: str) -> None:
        problem = {
            "not-continued": "does not continue a prefilled reply",
            "unverifiable": "counts no prompt tokens, so nothing shows that it continues a prefilled reply",
        }.get(self._habits.prefill)
        if problem and any(map(prefill_as_sent, chats)):
            raise ServerError(f"The server {problem}, which this mode needs. {cure}")

    def _run(self, chats: Sequence[Chat], jobs: Sequence[Job[Result]], progress: Progress | None) -> Batch[Result]:
        if not self._truncation.knows_enough(chats):
            run_jobs(self._server, [partial(self._truncation.learn, chats)], concurrency=1)
        answered: dict[int, Batch[Result]] = {}
        crashes: list[Refusal] = []

        async def keep(at: int, connection: Connection) -> None:
            if isinstance(outcome := await jobs[at](connection), Refusal):
                crashes.append(outcome)
            else:
                answered[at] = outcome

        try:
            run_jobs(self._server, [partial(keep, at) for at in range(len(jobs))], self._concurrency, progress)
        except ServerError as outage:
            stop = BatchUnfinished(str(outage), answered)
        else:
            if not crashes:
                return Batch.joined([answered[at] for at in range(len(jobs))])
            stop = BatchUnfinished(
                f"The server failed on some requests ({crashes[0].reason}), so the run is unfinished. Run it again to "
                "ask for only those. If it fails on the same ones every time, PREFBOARD_SERVER_CRASH_IS_ERROR=true "
                "counts them as errors.",
                answered,
                server_is_up=True,
            )
        raise stop

    async def _score(self, request: LabelRequest, connection: Connection) -> Batch[LabelScores] | Refusal:
        body = self._habits.dialect.scoring_body(request.messages, self._habits.top_logprobs)
        if not isinstance(reply := await self._ask(connection, request.messages, [body]), Reply):
            return reply
        result, unlisted = read_labels(reply.choice.candidates, request.labels)
        self._tally.update(
            label_requests=1,
            some_labels_unlisted=int(0 < unlisted < len(request.labels)),
            all_labels_unlisted=int(unlisted == len(request.labels)),
        )
        return _batch_of(result, reply)

    async def _write(
        self, request: GenerationRequest, decoding: Decoding, connection: Connection
    ) -> Batch[Generation] | Refusal:
        habits, chat = self._habits, request.messages
        style = habits.thought_when_on if decoding.thinking else habits.thought_when_off
        echo = prefill_as_sent(chat) if habits.prefill == "continued-and-echoed" else ""
        bodies = [
            habits.dialect.body(chat, replace(decoding, max_new_tokens=limit), request.seed)
            for limit in _token_limits(decoding)
        ]
        reply = await self._ask(connection, chat, bodies[-1:] if style == "none" else bodies)
        # Some models think only about harder questions than the handshake's.
        if style == "none" and isinstance(reply, Reply) and _thought_took_the_room(reply, decoding, echo):
            reply = await self._ask(connection, chat, bodies)
        if not isinstance(reply, Reply):
            return reply
        if reply.choice.finish_reason == "content_filter":
            return _batch_of(Failure("error", "The server's content filter withheld the reply."), reply)
        return _batch_of(read_generation(reply, style, decoding, echo), reply)

    async def _ask(self, connection: Connection, chat: Chat, bodies: Sequence[Body]) -> Reply | Batch[Any] | Refusal:
        """A reply to the whole chat, or else what a job gives for a request that has none."""
        outcome = await ask(connection, bodies)
        if isinstance(outcome, Reply) and outcome.prompt_tokens and self._truncation.suspects(chat):
            longer = await ask(connection, [self._truncation.lengthened(bodies[-1])])
            if isinstance(longer, Refusal):
                outcome = longer if longer.crashed else outcome
            elif 0 < longer.prompt_tokens <= outcome.prompt_tokens:
                return _batch_of(self._cut_prompt(outcome), outcome)
        if isinstance(outcome, Reply) or (outcome.crashed and not self._crash_is_error):
            return outcome
        did = "keeps crashing on" if outcome.crashed else "refused"
        failure = Failure(
            "too_long" if outcome.too_long else "error", f"The server {did} this item ({outcome.reason})."
        )
        return Batch([failure], 0, 0)

    def _cut_prompt(self, reply: Reply) -> Failure:
        if not self._tally["prompts_cut_by_server"]:
            log.warning(
                "The server cuts long prompts without saying so, and those items count as too long. Raise its context "
                "length (for Ollama, OLLAMA_CONTEXT_LENGTH), then run with --again."
            )
        self._tally.update(prompts_cut_by_server=1)
        return Failure("too_long", f"The server cut the prompt to {reply.prompt_tokens:,} tokens to fit its window.")


def _token_limits(decoding: Decoding) -> list[int]:
    """A server has one limit for thought and answer. From the highest down, to the answer's alone."""
    halved = (decoding.thought_tokens >> times for times in range(1, decoding.thought_tokens.bit_length()))
    thoughts = [decoding.thought_tokens, *(tokens for tokens in halved if tokens >= SMALLEST_THOUGHT), 0]
    return [decoding.max_new_tokens + tokens for tokens in dict.fromkeys(thoughts)]


def _thought_took_the_room(reply: Reply, decoding: Decoding, echo: str) -> bool:
    return read_generation(reply, "none", decoding, echo).cut_off and thought_style(reply) != "none"


def _batch_of(result: Result | Failure, reply: Reply) -> Batch[Result]:
    provider = f" at {str(reply.provider)[:LONGEST_NAME]}" if reply.provider else ""
    served_by = {_short_name(reply.model or "")[:LONGEST_NAME] + provider: 1} if reply.model or provider else {}
    return Batch([result], reply.prompt_tokens, reply.computed_tokens, served_by)


def _short_name(model: str) -> str:
    return FOLDERS.sub("", model) or "unnamed"
