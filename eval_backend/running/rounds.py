"""What a benchmark works with while it evaluates: the model under test, asked in as many rounds as it needs."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

from eval_backend.engines.protocol import (
    Batch,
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
from submissions.store.shards import Shards

log = logging.getLogger(__name__)


class Rounds:
    """An engine that also remembers replies. With `shards`, they outlive the process until the run is published."""

    def __init__(
        self,
        engine: Engine,
        shards: Shards | None = None,
        open_embedder: Callable[[ModelSource], Embedder] | None = None,
    ) -> None:
        self._engine = engine
        self._shards = shards
        self._open_embedder = open_embedder
        self._embedders: dict[ModelSource, Embedder] = {}
        self._replies: dict[str, Generation | Failure] = {}
        self._usage = Usage()
        self.completion_tokens = 0  # written in all rounds so far, thoughts included

    def score_labels(self, requests: Sequence[LabelRequest], progress: Progress | None = None) -> Batch[LabelScores]:
        return self._counted(self._engine.score_labels(requests, progress))

    def generate(
        self, requests: Sequence[GenerationRequest], decoding: Decoding, progress: Progress | None = None
    ) -> Batch[Generation]:
        return self._counted(self._engine.generate(requests, decoding, progress))

    def generate_once(
        self, requests: Sequence[GenerationRequest], decoding: Decoding, progress: Progress | None = None
    ) -> Batch[Generation]:
        """For a step that later rounds build on. The token counts are of the requests that were new."""
        keys = [digest([request.messages, request.seed, asdict(decoding)]) for request in requests]
        self._recall({key for key in keys if key not in self._replies})
        new = {key: request for key, request in zip(keys, requests, strict=True) if key not in self._replies}
        spent: Batch[Generation] = Batch([], 0, 0)
        if new:
            spent = self.generate(list(new.values()), decoding, progress)
            self._remember(dict(zip(new, spent.results, strict=True)))
        return replace(spent, results=[self._replies[key] for key in keys])

    def reward(self, chats: Sequence[Chat], progress: Progress | None = None) -> Batch[float]:
        if not isinstance(self._engine, GivesRewards):
            raise ModelError("This mode needs a model with a sequence-classification head. Choose another mode.")
        return self._counted(self._engine.reward(chats, progress))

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
        """For a chat whose prefill is only a help: without it, if the engine is a server that cannot continue one."""
        continues = self._engine.settings.get("prefill") not in ("not-continued", "unverifiable")
        return chat if continues or chat[-1].role != "assistant" else chat[:-1]

    def take_usage(self) -> Usage:
        """What the engine has read, in all rounds, since this was last called."""
        usage, self._usage = self._usage, Usage()
        return usage

    def _counted(self, batch: Batch[Result]) -> Batch[Result]:
        self._usage += Usage(prompt_tokens=batch.prompt_tokens, computed_tokens=batch.computed_tokens)
        self.completion_tokens += sum(reply.n_tokens for reply in batch.results if isinstance(reply, Generation))
        return batch

    def _recall(self, keys: set[str]) -> None:
        for key, reply in self._shards.load_steps().items() if keys and self._shards else ():
            self._replies.setdefault(key, Failure(**reply) if "kind" in reply else Generation(**reply))

    def _remember(self, replies: dict[str, Generation | Failure]) -> None:
        self._replies |= replies
        # An error may be a passing one, so a resumed run asks again.
        lasting = {key: asdict(reply) for key, reply in replies.items() if getattr(reply, "kind", None) != "error"}
        if self._shards and lasting:
            try:
                self._shards.save_steps(lasting)
            except OSError as error:
                log.warning("The store refused a round's replies (%s). A resumed run would ask for them again.", error)


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Reports one round as this stretch of the whole."""
    return lambda share: progress(start + share * (end - start))
