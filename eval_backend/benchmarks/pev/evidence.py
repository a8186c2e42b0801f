"""Finds a question's anchors and its pending item in a state."""

import re
from bisect import bisect_right

PENDING_LENGTH = 160

# One character for one, so that offsets stay as they are.
_ASCII = dict.fromkeys("‘’‚‛′", "'") | dict.fromkeys("“”„‟″", '"') | dict.fromkeys("‐‑‒–—―−", "-")
_TYPOGRAPHIC = re.compile(f"[{''.join(_ASCII)}]")
# Chinese has no spaces, so a character beside an anchor does not make a longer word of it.
_WORD = r"[^\W_\u2e80-\u9fff\uf900-\ufaff]"
_INSIDE = re.compile(rf"(?<={_WORD}){_WORD}|(?<=\d)[.,]\d|(?<=\d[.,])\d")
_PENDING = re.compile(r"(?:Request|Proposed action|Incoming event) [A-Z](?![A-Za-z])")
_NEXT_ITEM = re.compile(rf"\n\s*\n|\n\d+[.)] |(?:\n[^\n]{{0,40}}?)?{_PENDING.pattern}")


class Passage:
    """A state, searched with its whitespace collapsed and its quotes and dashes made ASCII."""

    def __init__(self, state: str) -> None:
        self._state = state
        self._plain = _plain(state)
        # From each of these offsets in the plain text on, the state is longer by so much.
        self._offsets, self._shifts = [0], [0]
        for gap in re.finditer(r"\s\s+", state):
            self._shifts.append(self._shifts[-1] + len(gap[0]) - 1)
            self._offsets.append(gap.end() - self._shifts[-1])

    def find(self, anchor: str) -> str | None:
        """The anchor as the state spells it, unless it only occurs inside a longer word or number."""
        wanted = _plain(anchor).strip()
        start = self._plain.find(wanted) if wanted else -1
        while start >= 0:
            end = start + len(wanted)
            if not (_INSIDE.match(self._plain, start) or _INSIDE.match(self._plain, end)):
                return self._state[self._original(start) : self._original(end)]
            start = self._plain.find(wanted, start + 1)
        return None

    def pending_item(self, instructions: str) -> str:
        """The beginning of the item that the instructions name, or else of the state."""
        name = _PENDING.search(instructions)
        at = self._state.rfind(name[0]) if name else -1
        text = self._state
        if name and at >= 0:
            text = _NEXT_ITEM.split(text[at + len(name[0]) :].lstrip(' \t\n:：,.-*)]】|"'), maxsplit=1)[0]
        text = " ".join(text.split()).rstrip(" -*")
        return text if len(text) <= PENDING_LENGTH else text[:PENDING_LENGTH].rstrip() + "…"

    def _original(self, offset: int) -> int:
        return offset + self._shifts[bisect_right(self._offsets, offset) - 1]


def _plain(text: str) -> str:
    return re.sub(r"\s\s+|[^\S ]", " ", _TYPOGRAPHIC.sub(lambda found: _ASCII[found[0]], text))
