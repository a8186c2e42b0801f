"""All that a method may know of an item. The answer key stays behind."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from eval_backend.memory import Session
from submissions.store.tables import Item


@dataclass(frozen=True)
class Question:
    user: str
    sessions: Sequence[Session]  # oldest first
    query: str  # one sentence, or a dialogue as "Role: message" lines
    tools: list[dict[str, Any]]  # shared between questions, so not to be changed


def question_of(item: Item) -> Question:
    return Question(item.cluster, _sessions(item.data["sessions"]), item.data["query"], _tools(item.data["tools"]))


# Many items share these two, so an item holds them as JSON text, which is far quicker to hash, store and read back.
@lru_cache(maxsize=512)
def _sessions(text: str) -> tuple[Session, ...]:
    return tuple(Session(tuple(map(tuple, turns)), tuple(calls)) for turns, calls in json.loads(text))


@lru_cache(maxsize=16)
def _tools(text: str) -> list[dict[str, Any]]:
    tools: list[dict[str, Any]] = json.loads(text)
    return tools
