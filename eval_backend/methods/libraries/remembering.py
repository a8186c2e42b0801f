"""What the two libraries share: feed each session in turn, count what fails, and retrieve for each question."""

from collections.abc import Sequence
from typing import Protocol

from eval_backend.memory import Session
from eval_backend.methods.model import Model
from eval_backend.methods.question import Messages, Question

HEADING = "What you remember of this user, most relevant first:"


class Memory(Protocol):
    def add(self, messages: Messages) -> list[str] | None:
        """What it stored, or None if the model's reply was of no use."""

    def search(self, query: str) -> list[str]: ...


def remember(memory: Memory, questions: Sequence[Question], model: Model) -> list[Messages]:
    for number, session in enumerate(questions[0].sessions, 1):
        why = "The library could use nothing in the reply."
        try:
            stored = memory.add(_messages(session))
        except Exception as error:  # each library trips in its own ways over what a model writes
            stored, why = None, f"{type(error).__name__}: {error}"
        model.journal.extractions[stored is None] += 1
        if stored is None:
            model.note(f"Extraction from session {number} failed", why)
        else:
            model.note(f"Stored from session {number}", "\n".join(stored) or "Nothing new.")
    chats = []
    for question in questions:
        found = [f"- {text}" for text in memory.search(question.query)]
        model.note("Retrieved", "\n".join(found) or "Nothing.", question)
        chats.append(question.with_context("\n".join([HEADING, *found]) if found else ""))
    return chats


def _messages(session: Session) -> Messages:
    turns = [*session.turns, *([("Assistant", "Calls: " + "; ".join(session.calls))] if session.calls else [])]
    return [{"role": "assistant" if who.lower() == "assistant" else "user", "content": text} for who, text in turns]
