"""LangMem's memory manager, keeping the structured notes of the MPT paper."""

import logging
from collections.abc import Sequence

import numpy as np
from langmem import create_memory_manager
from langsmith import tracing_context
from pydantic import BaseModel, Field

from eval_backend.memory.methods.rag import TOP
from eval_backend.methods.libraries.chat_model import ChatModel
from eval_backend.methods.libraries.remembering import remember
from eval_backend.methods.model import Model
from eval_backend.methods.question import Messages, Question

logging.getLogger("extraction").setLevel(logging.CRITICAL)  # trustcall's. Failures are counted, and shown by item


class Note(BaseModel):
    """One thing worth remembering about the user."""

    content: str = Field(description="The note, in one sentence.")
    category: str = Field(description="Its kind, such as preference, habit or event.")
    domain: str | None = None
    slot: str | None = None
    value: str | None = None
    context: str | None = None

    def __str__(self) -> str:
        details = self.model_dump(exclude={"content"}, exclude_none=True)
        return f"{self.content} ({', '.join(f'{name}: {value}' for name, value in details.items())})"


def prepare(questions: Sequence[Question], model: Model) -> list[Messages]:
    with tracing_context(enabled=False):
        return remember(_Memory(model), questions, model)


class _Memory:
    def __init__(self, model: Model) -> None:
        self._model, self._chat_model = model, ChatModel(model=model)
        self._manager = create_memory_manager(self._chat_model, schemas=[Note])
        self._notes: list[Note] = []

    def add(self, messages: Messages) -> list[str] | None:
        # Numbered here, since the library's own IDs are random and stand in its prompts.
        existing = [(f"note-{number}", note) for number, note in enumerate(self._notes, 1)]
        found = self._manager.invoke({"messages": messages, "existing": existing}, {"max_concurrency": 1})
        kept = dict(existing) | {name: note for name, note in found if isinstance(note, Note)}
        new = [str(note) for note in kept.values() if note not in self._notes]
        repeated = len(kept) > len(existing)
        self._notes = list({str(note): note for note in kept.values()}.values())
        calls = self._chat_model.replies[-1].tool_calls
        left_alone = bool(calls) and all(call["args"].get("patches") == [] for call in calls)
        return new if new or repeated or left_alone else None

    def search(self, query: str) -> list[str]:
        if not (texts := list(map(str, self._notes))):
            return []
        vectors = np.array(self._model.embed([query, *texts]))
        return [texts[at] for at in np.argsort(-(vectors[1:] @ vectors[0]).round(5), kind="stable")[:TOP]]
