"""What a memory method is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from eval_backend.engines.protocol import Failure, Progress
from eval_backend.memory.sessions import Session
from eval_backend.running.rounds import Rounds
from submissions.store.tables import Panel


class Request(NamedTuple):
    """All that a method ever sees, so none can see an answer key."""

    sessions: tuple[Session, ...]  # oldest first
    query: str


class Recalled(NamedTuple):
    context: str  # what the answering model reads about the user
    panels: Sequence[Panel] = ()  # how it came about
    build_tokens: int | None = 0  # read and written by the model for this user's memory; None if unknown
    failure: Failure | None = None  # why there is no memory, and so no answer


@dataclass(frozen=True)
class Method:
    """A method that needs no model has only a `context`. One that does also has a `recall`, which is then used."""

    description: str
    # With a `recall`, this only shows the prompt's shape: a blank stands for what the model supplies.
    context: Callable[[Request], str]
    recall: Callable[[Sequence[Request], Rounds, Progress], list[Recalled]] | None = None
    # All that shapes what `recall` returns. A run's ID hashes it.
    settings: Mapping[str, str] = field(default_factory=dict)
