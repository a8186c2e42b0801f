"""PRefine on your own sessions, with no store and no benchmark."""

from collections.abc import Sequence

from eval_backend.engines.selection import open_engine
from eval_backend.memory.prefine.loop import build_memories
from eval_backend.memory.prefine.records import Memory
from eval_backend.memory.sessions import Session
from eval_backend.running.rounds import Rounds
from eval_backend.running.subjects import resolve_subject
from submissions.errors import InputError, ModelError
from submissions.settings import load_settings


class PRefine:
    """Loads a Hub model or a local checkpoint once, for any number of users."""

    def __init__(self, model: str, revision: str | None = None) -> None:
        settings = load_settings()
        self._rounds = Rounds(open_engine(resolve_subject(str(model), revision, settings).source, settings))

    def build(self, sessions: Sequence[Session]) -> Memory:
        """One user's memory, from their sessions, oldest first. With more added later, only those cost anything."""
        if not isinstance(sessions, list | tuple) or not all(isinstance(each, Session) for each in sessions):
            raise InputError("PRefine builds from a list of sessions. Give it [Session(turns, calls), ...].")
        (memory,) = build_memories([sessions], self._rounds, lambda share: None)
        if memory.failure:
            cure = "Give fewer sessions, or use" if memory.failure.kind == "too_long" else "Use"
            raise ModelError(f"{memory.failure.reason} {cure} another model.")
        return memory
