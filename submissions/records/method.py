"""An installed method, as a board that runs no code of it knows it."""

from collections.abc import Mapping

from submissions.hashing import digest
from submissions.records.base import Record

NO_HISTORY = "it works on a user's history, and these questions have none"


class MethodCard(Record):
    name: str
    description: str
    version: str  # changes with its code or settings
    needs_history: bool = False
    refusals: dict[str, dict[str, str]] = {}  # by benchmark and mode: why it cannot take those questions


def version_of(settings: Mapping[str, str]) -> str:
    return digest(sorted(settings.items()))


def refusal(method: str, suite: str, why: str) -> str:
    return f"The method '{method}' cannot run on {suite}: {why}."
