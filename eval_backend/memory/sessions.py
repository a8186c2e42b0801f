"""A user's past: what was said and which calls were made."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Session:
    """One conversation. A turn is (role, message); a call is text, such as `BookStay(room="dorm bed")`."""

    turns: Sequence[tuple[str, str]]
    calls: Sequence[str] = ()
