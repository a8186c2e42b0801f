"""What a benchmark works with while it evaluates: the model under test, asked in as many rounds as it needs."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from typing import Any, TypeVar

from eval_backend.engines.protocol import (
    Batch,
    BatchUnfinished,
    Chat,
    CountsTokens,
    Decoding,
    Embedder,
    Engine,
    Failure,
    Generation,
    GenerationRequest,
    GivesRewards,
    LabelRequest,
    LabelScores,
    ModelSource,
    Progress,
    Result,
)
from submissions.errors import ModelError
from submissions.hashing import digest
from submissions.records.run import Usage
from submissions.store.replies import ReplyCache

Request = TypeVar("Request")
# Gives what to send in place of each chat, and what is left of the progress for answering them.
Preparing = Callable[[Sequence[Chat], Progress], tuple[list[Chat | Failure], Progress]]


class Rounds:
    """An engine that counts what it is asked, and remembers replies. With a `cache`, they outlive the process."""

    def __init__(
        self,
        engine: Engine,
        cache: ReplyCache | None = None,
        open_embedder: Callable[[ModelSource], Embedder] | None = None,
    ) -> None:
        self._engine = engine
        self._cache = cache
        self._open_embedder = open_embedder
        self._embedders: dict[ModelSource, Embedder] = {}
        # Each is a batch of one, by the hash of its request.
        self._known: dict[str, Batch[Any]] = {
            key: _decoded(saved) for key, saved in (cache.load() if cache else {}).items()
        }
        self._usage = Usage()
        self._written = Usage()
        self._prepare: Preparing | None = None

    @contextmanager
    def preparing_with(self, prepare: Preparing) -> Iterator[None]:
        """Passes every question through a method first. A step that later rounds build on is left as it is."""
        self._prepare = prepare
        try:
            yield
        finally:
            self._prepare = None

    def aside(self) -> "Rounds":
        """The same model and memory of replies, with counts of its own."""
        other = copy.copy(self)
        other._usage, other._written, other._prepare = Usage(), Usage(), None
        return other

    def score_labels(self, requests: Sequence[LabelRequest], progress: Progress | None = None) -> Batch[LabelScores]:
        def ask(chats: dict[int, Chat], report: Progress | None) -> Batch[LabelScores]:
            asked = [LabelRequest(chat, requests[at].labels) for at, chat in chats.items()]
            return self._resuming(asked, _label_key, lambda new: self._engine.score_labels(new, report))

        return self._prepared([request.messages for request in requests], ask, progress)

    def generate(
        self, requests: Sequence[GenerationRequest], decoding: Decoding, progress: Progress | None = None
    ) -> Batch[Generation]:
        def ask(chats: dict[int, Chat], report: Progress | None) -> Batch[Generation]:
            asked = [GenerationRequest(chat, requests[at].seed) for at, chat in chats.items()]
            return self._generate(asked, decoding, report)

        return self._prepared([request.messages for request in requests], ask, progress)

    def generate_once(
        self, requests: Sequence[GenerationRequest], decoding: Decoding, progress: Progress | None = None
    ) -> Batch[Generation]:
        """For a step that later rounds build on. The token counts are of the requests that were new."""
        keys = list(map(partial(_generation_key, asdict(decoding)), requests))
        new = {key: request for key, request in zip(keys, requests, strict=True) if key not in self._known}
        spent: Batch[Generation] = Batch([], 0, 0)
        if new:
            spent = self._generate(list(new.values()), decoding, progress)
            self._remember({key: Batch([result], 0, 0) for key, result in zip(new, spent.results, strict=True)})
        return replace(spent, results=[self._known[key].results[0] for key in keys])

    def reward(self, chats: Sequence[Chat], progress: Progress | None = None) -> Batch[float]:
        if not isinstance(engine := self._engine, GivesRewards):
            raise ModelError("This mode needs a model with a sequence-classification head. Choose another mode.")
        return self._counted(self._prepared(chats, lambda sent, to: engine.reward([*sent.values()], to), progress))

    def embedder(self, source: ModelSource) -> Embedder:
        """A model other than the one under test. Name it in the mode's `decoding`, since it shapes the rows."""
        if self._open_embedder is None:
            raise ModelError(f"This mode needs the embedding model {source.name}, which cannot be loaded here.")
        if source not in self._embedders:
            self._embedders[source] = self._open_embedder(source)
        return self._embedders[source]

    def count_tokens(self, texts: Sequence[str]) -> list[int] | None:
        """In the vocabulary of the model under test. None for a server, which keeps its tokenizer to itself."""
        return self._engine.count_tokens(texts) if isinstance(self._engine, CountsTokens) else None

    def sendable(self, chat: Chat) -> Chat:
        """A chat whose prefill is only a help, without it if the model must think first or cannot continue one."""
        settings = self._engine.settings
        thinks = settings.get("thinking") == "always" or settings.get("thought_when_off", "none") != "none"
        continues = not thinks and settings.get("prefill") not in ("not-continued", "unverifiable")
        return chat if continues or chat[-1].role != "assistant" else chat[:-1]

    def take_usage(self) -> Usage:
        """What the engine has read, in all rounds, since this was last called."""
        usage, self._usage = self._usage, Usage()
        return usage

    def take_written(self) -> Usage:
        """What it has written since this was last called, and who served that. A benchmark need not report either."""
        written, self._written = self._written, Usage()
        return written

    def _generate(
        self, requests: Sequence[GenerationRequest], decoding: Decoding, progress: Progress | None
    ) -> Batch[Generation]:
        key_of = partial(_generation_key, asdict(decoding))
        return self._resuming(requests, key_of, lambda new: self._engine.generate(new, decoding, progress))

    def _prepared(
        self,
        chats: Sequence[Chat],
        ask: Callable[[dict[int, Chat], Progress | None], Batch[Result]],
        progress: Progress | None,
    ) -> Batch[Result]:
        """`ask` gets the chats to send, by position. One that a method could not make keeps its failure."""
        if self._prepare is None:
            return ask(dict(enumerate(chats)), progress)
        sent, progress = self._prepare(chats, progress or (lambda share: None))
        batch = ask({at: chat for at, chat in enumerate(sent) if not isinstance(chat, Failure)}, progress)
        answers = iter(batch.results)
        return replace(batch, results=[chat if isinstance(chat, Failure) else next(answers) for chat in sent])

    def _counted(self, batch: Batch[Result]) -> Batch[Result]:
        tokens = sum(reply.n_tokens for reply in batch.results if isinstance(reply, Generation))
        self._usage += Usage(prompt_tokens=batch.prompt_tokens, computed_tokens=batch.computed_tokens)
        self._written += Usage(completion_tokens=tokens, served_by=dict(batch.served_by))
        return batch

    def _resuming(
        self,
        requests: Sequence[Request],
        key_of: Callable[[Request], str],
        ask: Callable[[Sequence[Request]], Batch[Result]],
    ) -> Batch[Result]:
        """Asks for what is not known. Of a batch that a server breaks off, the answers so far are kept."""
        keys = list(map(key_of, requests)) if self._known else [""] * len(requests)
        new = [request for key, request in zip(keys, requests, strict=True) if key not in self._known]
        try:
            asked = ask(new) if new else Batch([], 0, 0)
        except BatchUnfinished as unfinished:
            self._remember({key_of(new[at]): answer for at, answer in unfinished.answered.items()})
            raise
        answers = iter(asked.results)
        results = [self._known[key].results[0] if key in self._known else next(answers) for key in keys]
        spent = Batch.joined([asked, *(self._known[key] for key in keys if key in self._known)])
        return self._counted(replace(spent, results=results))

    def _remember(self, answers: dict[str, Batch[Any]]) -> None:
        self._known |= answers
        # Whoever resumes may have mended the cause of a failure.
        lasting = {key: asdict(answer) for key, answer in answers.items() if not isinstance(answer.results[0], Failure)}
        if self._cache and lasting:
            self._cache.save(lasting)


def _label_key(request: LabelRequest) -> str:
    return digest([request.messages, request.labels])


def _generation_key(decoding: dict[str, Any], request: GenerationRequest) -> str:
    return digest([request.messages, request.seed, decoding])


def _decoded(saved: dict[str, Any]) -> Batch[Any]:
    (fields,) = saved["results"]
    result = LabelScores(tuple(fields["logprobs"])) if "logprobs" in fields else Generation.from_json(fields)
    return Batch(**{**saved, "results": [result]})


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Reports one round as this stretch of the whole."""
    return lambda share: progress(start + share * (end - start))
