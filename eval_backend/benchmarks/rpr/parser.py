"""Reads a rating or a verdict from the visible part of a reply. Where it is unsure, it reads nothing."""

import re

VERSION = 1  # raised with any change to what is read

_PAD = r"[\s*_]{0,4}"
_NUMBER = r"(\d{1,2}(?:\.\d{1,2})?)"
_OF_TEN = r" ?(?:/|out of) ?10"
_IN_BRACKETS = re.compile(rf"\[\[{_PAD}(?:rating:? ?)?{_NUMBER}(?:{_OF_TEN})?{_PAD}\]\]", re.IGNORECASE)
# Alone on its line or out of ten, unlike the first number of a list.
_OPENING = re.compile(
    rf"[\s*_#\[]{{0,8}}(?:(?:rating|score)[\s*_:\[\]]{{1,8}})?{_NUMBER}(?:{_OF_TEN}(?!\d)|[\]*_. ]{{0,6}}(?:\n|\Z))",
    re.IGNORECASE,
)
_BOTH = re.compile(r"\[\[[AB]\]\] ?(?:or|and|/|,|vs\.?) ?\[\[[AB]\]\]", re.IGNORECASE)
_LETTER_IN_BRACKETS = re.compile(rf"\[\[{_PAD}(?:response )?([AB]){_PAD}\]\]", re.IGNORECASE)
_LAST_LINE = re.compile(
    r"(?:^|\[result\]|(?:verdict|answer|winner)[*_]{0,2}:)[\s*_(\[]{0,6}(?:response )?([AB])"
    r"(?: is better)?[\s*_.)\]]{0,6}\Z",
    re.IGNORECASE,
)


def read_rating(reply: str, cut_off: bool) -> float | None:
    """From 1 to 10: the first in double square brackets, or else a number that opens the reply."""
    # A reply that is cut off after "1" may have been on its way to "10".
    found = _IN_BRACKETS.search(reply) or _OPENING.match(f"{reply}…" if cut_off else reply)
    return float(found[1]) if found and 1 <= float(found[1]) <= 10 else None


def read_verdict(reply: str, cut_off: bool) -> str | None:
    """A or B: the last in double square brackets, or else a verdict on the last line of a finished reply."""
    if letters := _LETTER_IN_BRACKETS.findall(_BOTH.sub("", reply)):
        return str(letters[-1]).upper()
    found = None if cut_off else _LAST_LINE.search(reply.strip().rpartition("\n")[2])
    return found[1].upper() if found else None
