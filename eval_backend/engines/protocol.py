"""What a benchmark may ask of an engine, and what it gets back."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar, runtime_checkable

from submissions.errors import ServerError

Result = TypeVar("Result")

# Called with the share of one batch that is done, from 0 to 1. It may raise to abandon the batch.
Progress = Callable[[float], None]


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


# A last assistant message is a prefill: the model continues it.
Chat = tuple[Message, ...]


@dataclass(frozen=True)
class LabelRequest:
    """Asks how likely each label is to come next. Labels are bare ("A"); the engine adds a space where one is due."""

    messages: Chat
    labels: tuple[str, ...]


@dataclass(frozen=True)
class LabelScores:
    """Finite log-probabilities over the whole vocabulary, in the order of the request's labels."""

    logprobs: tuple[float, ...]


@dataclass(frozen=True)
class Decoding:
    """Every setting that shapes a reply. A checkpoint's or a server's own defaults never apply."""

    max_new_tokens: int  # for the answer. A thought takes none of these
    temperature: float = 0.0  # 0 is greedy
    top_p: float = 1.0
    top_k: int = 0  # 0 is off
    thinking: bool = False
    # An engine may cut a reply off once this many of its last tokens only repeat its earlier ones. 0 is never.
    loop_tokens: int = 0
    stop: tuple[str, ...] = ()  # looked for only after any thought has ended, and kept in the text
    stop_after_call: tuple[str, ...] = ()  # the reply ends with its first whole call to one of these functions
    thought_tokens: int = 4096  # also with `thinking` off, since some models always think

    @property
    def most_tokens(self) -> int:
        """The one limit to set for a model that thinks, where a thought cannot be watched as it is written."""
        return self.thought_tokens + self.max_new_tokens

    def is_spent(self, n_tokens: int, n_thought_tokens: int) -> bool:
        """Whether a reply of `n_tokens`, so many of them in its thought, has used up either budget."""
        return n_thought_tokens > self.thought_tokens or n_tokens - n_thought_tokens >= self.max_new_tokens

    def for_manifest(self) -> dict[str, str]:
        """Run IDs hash this, so a new field here changes the ID of every run that writes."""
        return {name: json.dumps(value) for name, value in asdict(self).items()}


@dataclass(frozen=True)
class GenerationRequest:
    """The reply depends on the seed, and not on what else is in the batch."""

    messages: Chat
    seed: int


class ToolCall(NamedTuple):
    """A call in a reply's text, the same however the model spelled it."""

    name: str
    arguments: tuple[tuple[str, str], ...]  # (slot, value) as written, so a slot may repeat
    spelling: str = "call"  # "call", "json" or "xml"
    start: int = 0
    end: int = 0


@dataclass(frozen=True)
class Generation:
    """A reply, split into thought, text and tool calls by `eval_backend.engines.text`."""

    text: str  # all that is outside the thought. Of the model's markup it keeps only that of its calls
    n_tokens: int  # the thought's included
    cut_off: bool
    prompt_tokens: int = field(default=0, compare=False)  # 0 where a server does not say
    thought: str = ""
    ends_in_thought: bool = False
    calls: tuple[ToolCall, ...] = field(default=(), compare=False)  # those in `text`
    read_from: str = ""  # where a server put the reply, if not in a string under `content`

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Generation":
        """From what `asdict` gave, after JSON has turned its tuples into lists."""
        calls = [ToolCall(name, tuple(map(tuple, pairs)), *rest) for name, pairs, *rest in fields.get("calls", ())]
        return cls(**{**fields, "calls": tuple(calls)})


@dataclass(frozen=True)
class Failure:
    """One request that has no answer. The rest of its batch is unaffected."""

    kind: Literal["too_long", "error"]
    reason: str


@dataclass(frozen=True)
class Batch(Generic[Result]):
    """Results in request order. `prompt_tokens` is what plain passes would read, `computed_tokens` what was read."""

    results: Sequence[Result | Failure]
    prompt_tokens: int
    computed_tokens: int
    served_by: Mapping[str, int] = field(default_factory=dict)  # requests, by a server's model and provider

    @classmethod
    def joined(cls, batches: Sequence["Batch[Result]"]) -> "Batch[Result]":
        return cls(
            [result for batch in batches for result in batch.results],
            sum(batch.prompt_tokens for batch in batches),
            sum(batch.computed_tokens for batch in batches),
            dict(sum((Counter(batch.served_by) for batch in batches), Counter[str]())),
        )


class BatchUnfinished(ServerError):
    """A server's fault left some requests without an answer. That is no result, so they must be asked again."""

    def __init__(self, message: str, answered: Mapping[int, Batch[Any]], server_is_up: bool = False) -> None:
        super().__init__(message)
        self.answered = answered  # each a batch of one, by its request's position
        self.server_is_up = server_is_up


@dataclass(frozen=True)
class ModelSource:
    """Where weights come from: a Hub ID at a commit, or a local folder. An adapter also names its base."""

    name: str
    revision: str | None = None
    base: "ModelSource | None" = None


class LanguageModel(Protocol):
    """The model under test, as a benchmark sees it: it scores labels and writes replies."""

    def score_labels(
        self, requests: Sequence[LabelRequest], progress: Progress | None = None
    ) -> Batch[LabelScores]: ...

    def generate(
        self, requests: Sequence[GenerationRequest], decoding: Decoding, progress: Progress | None = None
    ) -> Batch[Generation]:
        """Raises PrefboardError if `decoding` asks for thinking and the model has no switch for it."""


class Engine(LanguageModel, Protocol):
    @property
    def settings(self) -> Mapping[str, str]:
        """All about this engine that can change a result, and nothing that varies between loads: run IDs hash it."""

    @property
    def diagnostics(self) -> Mapping[str, str]:
        """Measurements worth keeping with a run, such as the fast path's error."""

    @property
    def parameters(self) -> int | None:
        """The model's size, where the engine can count it."""


@runtime_checkable
class GivesRewards(Protocol):
    def reward(self, chats: Sequence[Chat], progress: Progress | None = None) -> Batch[float]:
        """A finite score for each chat's last message, which here is a whole reply. Higher is better."""


@runtime_checkable
class CountsTokens(Protocol):
    def count_tokens(self, texts: Sequence[str]) -> list[int]: ...


class Gauge(Protocol):
    """What a model would cost on this machine, known without loading its weights."""

    def count(self, chats: Sequence[Chat]) -> tuple[int, int]:
        """The tokens of these prompts, and how many of them would be computed."""

    @property
    def tokens_per_second(self) -> float: ...


class Embedder(Protocol):
    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Vectors of length 1. Each depends on its own text alone, within rounding."""
