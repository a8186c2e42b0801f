"""Reads a judge's replies strictly, and checks what it quotes."""

import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from submissions.records.judgement import Gate

MAX_UNREADABLE = 0.05
Form = TypeVar("Form", bound=BaseModel)

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


def read_form(reply: str | None, form: type[Form]) -> Form | None:
    """One JSON object with every field at its own type. Only a code fence may surround it."""
    text = (reply or "").strip()
    fenced = _FENCED.fullmatch(text)
    try:
        return form.model_validate_json(fenced[1] if fenced else text, strict=True)
    except ValidationError:
        return None


class Quotes:
    """Keeps the quotes that occur in their text, and counts the rest."""

    def __init__(self) -> None:
        self.given = self.dropped = 0

    def found_in(self, text: str, quotes: Iterable[str]) -> list[str]:
        """As the text has them, since a judge may write a line break as a space."""
        found = []
        for words in filter(None, map(str.split, quotes)):
            self.given += 1
            if match := re.search(r"\s++".join(map(re.escape, words)), text):
                found.append(match[0])
            else:
                self.dropped += 1
        return list(dict.fromkeys(found))

    def notes(self) -> list[str]:
        dropped = f"{self.dropped:,} of {self.given:,} quotes do not occur in the text, and were dropped."
        return [dropped] if self.dropped else []


def share_gate(name: str, checks: Sequence[bool], needed: float, what: str) -> Gate:
    """`what` ends the sentence "9 of 10 ...". With nothing to check, the gate fails."""
    if not checks:
        return Gate(name=name, passed=False, detail=f"There is nothing to check: 0 of 0 {what}.")
    share = sum(checks) / len(checks)
    detail = f"{sum(checks):,} of {len(checks):,} {what} ({share:.1%}). It needs {needed:.0%}."
    return Gate(name=name, passed=share >= needed, detail=detail)


def readable_gate(forms: Sequence[object | None]) -> Gate:
    readable = [form is not None for form in forms]
    return share_gate("Readable verdicts", readable, 1 - MAX_UNREADABLE, "requests got a verdict in the form asked for")
