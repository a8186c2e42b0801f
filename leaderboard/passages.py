"""Cuts a text into pieces for display: marked, plain, or folded away. Joined again, they are the text."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from submissions.store.tables import Mark

Style = Literal["context", "evidence", "judge", "answer", "match", "differs"]

# A plain stretch longer than this is folded, but for some characters at each end.
FOLD_OVER = 1100
KEEP_START, KEEP_END = 250, 450


class Span(NamedTuple):
    start: int
    end: int
    style: Style
    label: str


class Piece(NamedTuple):
    text: str
    styles: tuple[Style, ...] = ()
    labels: tuple[str, ...] = ()  # of the spans that begin here
    folded: bool = False


def spans_of(text: str, marks: Iterable[Mark], style: Style) -> Iterator[Span]:
    for mark in marks:
        start = text.find(mark.text) if mark.text else -1
        if start >= 0:
            yield Span(start, start + len(mark.text), style, mark.label)


def differing_lines(text: str, other: str) -> Iterator[Span]:
    lines = text.splitlines(keepends=True)
    starts = [0, *accumulate(map(len, lines))]
    matcher = SequenceMatcher(None, lines, other.splitlines(keepends=True), autojunk=False)
    for change, first, last, _, _ in matcher.get_opcodes():
        if change != "equal" and last > first:
            yield Span(starts[first], starts[last - 1] + len(lines[last - 1].rstrip("\r\n")), "differs", "")


def cut(text: str, spans: Iterable[Span]) -> list[Piece]:
    """Spans may overlap."""
    inside = [span for span in spans if 0 <= span.start < span.end <= len(text)]
    edges = sorted({0, len(text), *(edge for span in inside for edge in (span.start, span.end))})
    pieces: list[Piece] = []
    for start, end in pairwise(edges):
        covering = [span for span in inside if span.start <= start and end <= span.end]
        if covering:
            labels = dict.fromkeys(span.label for span in covering if span.start == start and span.label)
            pieces.append(Piece(text[start:end], tuple(sorted({span.style for span in covering})), tuple(labels)))
        else:
            pieces += _folded(text[start:end])
    return pieces


def _folded(text: str) -> list[Piece]:
    if len(text) <= FOLD_OVER:
        return [Piece(text)]
    start, end = _break_near(text, KEEP_START), _break_near(text, len(text) - KEEP_END)
    return [Piece(text[:start]), Piece(text[start:end], folded=True), Piece(text[end:])]


def _break_near(text: str, at: int) -> int:
    """Just after a paragraph, line or word that ends nearby."""
    for gap in ("\n\n", "\n", " "):
        found = text.find(gap, at - 100, at + 100)
        if found >= 0:
            return found + len(gap)
    return at
