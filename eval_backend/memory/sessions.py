"""A user's past: what was said and which calls were made."""

from collections.abc import Sequence
from dataclasses import dataclass

from submissions.errors import InputError


@dataclass(frozen=True)
class Session:
    """One conversation. A turn is (role, message); a call is text, such as `BookFerry(seat="deck bench")`."""

    turns: Sequence[tuple[str, str]]
    calls: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.turns, list | tuple) or not all(_is_text(t) and len(t) == 2 for t in self.turns):
            raise InputError('A session\'s turns must be a list of pairs of text, such as [("User", "Hello")].')
        if not _is_text(self.calls):
            raise InputError("A session's calls must be a list of text, such as ['BookFerry(seat=\"lounge\")'].")
        # As tuples, equal histories are one key of a dictionary.
        object.__setattr__(self, "turns", tuple(map(tuple, self.turns)))
        object.__setattr__(self, "calls", tuple(self.calls))


def _is_text(values: object) -> bool:
    return isinstance(values, list | tuple) and all(isinstance(value, str) for value in values)


def spell_history(sessions: Sequence[Session]) -> str:
    """Every dialogue, then every call."""
    dialogues = [
        "\n".join([f"Session {number}", *(f"{role}: {message}" for role, message in session.turns)])
        for number, session in enumerate(sessions, 1)
    ]
    return "\n\n".join([*dialogues, spell_calls(sessions)])


def spell_calls(sessions: Sequence[Session]) -> str:
    calls = [f"Session {number}: {call}" for number, session in enumerate(sessions, 1) for call in session.calls]
    return "\n".join(["Past calls, oldest first:", *(calls or ["none"])])
