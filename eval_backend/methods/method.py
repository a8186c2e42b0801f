"""A method as a run knows it: its name, all that shapes what it does, and what it needs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from submissions.errors import PrefboardError
from submissions.records.run import SYSTEM

# Takes one user's questions and a `Model`, and returns a chat for each question.
Prepare = Callable[[Any, Any], Any]


class MethodError(PrefboardError):
    """`place` says where it went wrong, and unlike the whole message quotes no item."""

    def __init__(self, place: str, detail: str) -> None:
        super().__init__(f"{place}, {detail}")
        self.place = place


@dataclass(frozen=True)
class Method:
    name: str
    description: str
    prepare: Prepare
    settings: Mapping[str, str] = field(default_factory=dict)  # a run's ID hashes them
    needs_history: bool = False
    needs_writing: bool = False  # which a reward model cannot do
    file: str | None = None  # where `prepare` begins, if it is not ours
    line: int = 0
    timeout_seconds: float = 120

    @property
    def system(self) -> str | None:
        return self.settings.get(SYSTEM)
