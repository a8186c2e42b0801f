"""The model under test, as a method sees it while it serves one user."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from eval_backend.benchmarks.choices import seed_from
from eval_backend.engines.protocol import (
    Batch,
    Chat,
    Decoding,
    Embedder,
    Failure,
    Generation,
    GenerationRequest,
    ModelSource,
    Progress,
)
from eval_backend.memory.methods.rag import EMBEDDER
from eval_backend.methods.question import Messages, Question, as_chat
from eval_backend.methods.turns import Turn
from eval_backend.running.rounds import Rounds
from submissions.store.tables import Panel

# Of a prompt, in a step. A library's instructions run to pages, and would be stored with every item.
CHARACTERS_SHOWN = 1200


class Unanswered(Exception):
    """The model could not answer a method's call. Left uncaught, it marks this user's items and the run goes on."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.reason)
        self.failure = failure


class Step(NamedTuple):
    label: str
    text: str
    question: Question | None  # or else it is shown with all the user's questions


@dataclass
class Journal:
    """What a method did for one user."""

    steps: list[Step] = field(default_factory=list)
    panels: dict[Question, Sequence[Panel]] = field(default_factory=dict)
    extractions: Counter[bool] = field(default_factory=Counter)  # by whether they failed

    def panels_for(self, question: Question) -> list[Panel]:
        rows = [[step.label, step.text] for step in self.steps if step.question in (None, question)]
        steps = [Panel("What the method did", ["Step", "Text"], rows)] if rows else []
        return [*steps, *self.panels.get(question, ())]


class Model:
    """`generate`, `embed` and `note` are for authors. The built-in methods also use `rounds` and `journal`."""

    def __init__(self, turn: Turn, shared: Rounds) -> None:
        self.rounds: Rounds = _Relayed(turn, shared)
        self.journal = Journal()

    def generate(
        self,
        chats: Sequence[Messages],
        max_new_tokens: int = 128,
        temperature: float = 0.0,
        stop: str | Sequence[str] = (),
    ) -> list[str]:
        """A reply to each chat. The same chat gets the same reply, at any temperature."""
        if type(max_new_tokens) is not int or max_new_tokens < 1 or not temperature >= 0:
            raise ValueError("max_new_tokens must be a whole number, 1 or more, and temperature 0 or more")
        stops = (stop,) if isinstance(stop, str) else tuple(stop)
        decoding = Decoding(max_new_tokens, float(temperature), stop=stops)
        try:
            checked = [self.rounds.sendable(as_chat(chat)) for chat in chats]
        except ValueError as error:
            raise ValueError(f"model.generate takes a list of chats: {error}") from None
        return [reply.text for reply in self.write(checked, decoding)]

    def write(self, chats: Sequence[Chat], decoding: Decoding) -> list[Generation]:
        requests = [GenerationRequest(chat, seed_from(chat)) for chat in chats]
        results = self.rounds.generate_once(requests, decoding).results
        for chat, result in dict(zip(chats, results, strict=True)).items():
            self.note("It asked", _shortened("\n\n".join(message.content for message in chat)))
            if isinstance(result, Failure):
                self.note("No reply", result.reason)
                raise Unanswered(result)
            self.note("The model wrote, until cut off" if result.cut_off else "The model wrote", result.text)
        return [result for result in results if isinstance(result, Generation)]

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Vectors of length 1, from the embedder that `rag` uses."""
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise ValueError("model.embed takes a list of texts")
        return self.rounds.embedder(EMBEDDER).embed(texts) if texts else []

    def note(self, label: str, text: object, question: Question | None = None) -> None:
        """Adds a step to the item's page, such as what was stored or retrieved."""
        label, text = (str(part).encode(errors="replace").decode() for part in (label, text))
        self.journal.steps.append(Step(label, text, question))


class _Relayed(Rounds):
    """Hands each call to the thread that batches those of all users."""

    def __init__(self, turn: Turn, shared: Rounds) -> None:
        self._turn, self._shared = turn, shared

    def generate_once(
        self, requests: Sequence[GenerationRequest], decoding: Decoding, progress: Progress | None = None
    ) -> Batch[Generation]:
        return self._turn.ask(requests, decoding) if requests else Batch([], 0, 0)

    generate = generate_once

    def embedder(self, source: ModelSource) -> Embedder:
        return _RelayedEmbedder(self._turn, self._turn.off_the_clock(lambda: self._shared.embedder(source)))

    def count_tokens(self, texts: Sequence[str]) -> list[int] | None:
        return self._turn.off_the_clock(lambda: self._shared.count_tokens(texts))

    def sendable(self, chat: Chat) -> Chat:
        return self._shared.sendable(chat)


class _RelayedEmbedder(NamedTuple):
    turn: Turn
    embedder: Embedder

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        return self.turn.off_the_clock(lambda: self.embedder.embed(texts))


def _shortened(text: str) -> str:
    left_out, half = len(text) - CHARACTERS_SHOWN, CHARACTERS_SHOWN // 2
    return f"{text[:half]}\n[{left_out:,} characters left out]\n{text[-half:]}" if left_out > half else text
