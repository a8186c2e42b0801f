"""What every parser of written replies needs: thoughts, answer tags, and the result of a reading."""

import re
import string
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

DECORATION = string.punctuation + string.whitespace + "“”‘’«»–—•…。"

# Every repeat is bounded or possessive, so that no reply can make a search slow.
TAG = re.compile(r"<answer>((?:(?!</?answer>).)*+)(</answer>)?", re.IGNORECASE | re.DOTALL)
_LINE = re.compile(r"\S[^\n]*+")
_THINK = re.compile(r"(</?think>)", re.IGNORECASE)


class Span(NamedTuple):
    field: Literal["reply", "reasoning"]
    start: int
    end: int


@dataclass(frozen=True)
class Reading:
    reply: str
    reasoning: str | None
    method: str
    pick: str | None = None
    span: Span | None = None
    both_in_tail: bool = False  # a natural reply ends by naming both options, so its last mention says little


def split_thought(text: str) -> tuple[str, str, bool]:
    """The thought, the visible text, and whether the text ends inside a thought."""
    thoughts: list[str] = []
    visible: list[str] = []
    thinking = False
    for piece in _THINK.split(text):
        if piece.lower() == "<think>":
            thinking = True
        elif piece.lower() == "</think>":
            if not thinking:  # the chat template opened this thought
                thoughts += visible
                visible = []
            thinking = False
        elif piece.strip():
            (thoughts if thinking else visible).append(piece.strip())
    return "\n\n".join(thoughts), "\n\n".join(visible), thinking


def tidy(candidate: str) -> str:
    return candidate.lower().strip(DECORATION)


def lines(text: str) -> list[re.Match[str]]:
    return list(_LINE.finditer(text))


def blank(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Spans come in order, and may overlap."""
    parts, done = [], 0
    for start, end in spans:
        parts += [text[done:start], " " * (end - max(start, done))]
        done = end
    return "".join([*parts, text[done:]])
