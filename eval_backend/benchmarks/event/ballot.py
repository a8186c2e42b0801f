"""Tells which of two options a piece of text names, and blanks out text that only repeats both."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from eval_backend.benchmarks.event.prompts import LETTERS
from eval_backend.benchmarks.replies import TAG, blank, lines, tidy

MIN_PREFIX = 3

# Every repeat is bounded or possessive, so that no reply can make a search slow.
_LETTER = re.compile(r"(?:option |boxed\{)?([ab])(?:[.):](?!.*\b[ab](?:[.):]|$)).*)?")
_LETTER_BEFORE = re.compile(r"\b[ab][.):][*_ ]{0,4}$", re.IGNORECASE)
_LIST_MARKER = re.compile(r"[*_#( ]{0,6}(?:[-•*] |(?:option )?[ab12][*_]{0,2}[.):])[*_ ]{0,6}", re.IGNORECASE)
_JOINT = re.compile(
    r"[\W_]{0,6}(?:\b(?:or|and|vs|versus)\b|[/|])[\W_]{0,6}(?:(?:as|the|an?|b)\b[\W_]{1,4})?", re.IGNORECASE
)
_LIST_GAP = re.compile(r"[\W_]*+(?:(?:option )?[ab12][.):][\W_]*+)?", re.IGNORECASE)
_SETTLED = re.compile(r"[*_\"' ]{0,4}(?:[,.;:!(–—-] ?)?(?:not|over|because|since|as|rather|instead)\b|[*_]{0,2}[.!]")


class Pick(NamedTuple):
    option: str
    by_letter: bool = False


class Mention(NamedTuple):
    option: str
    start: int
    end: int


class Ballot:
    """Two options, in the order shown."""

    def __init__(self, options: Sequence[str]) -> None:
        self.options = tuple(options)
        self._longest_first = sorted(options, key=len, reverse=True)
        words = "|".join(f"({re.escape(option)})" for option in self._longest_first)
        self._word = re.compile(rf"(?<![^\W_])(?:{words})(?![^\W_])", re.IGNORECASE)
        self._substring = re.compile(words, re.IGNORECASE)

    def mentions(self, text: str, whole_words: bool = True) -> list[Mention]:
        pattern = self._word if whole_words else self._substring
        return [Mention(self._longest_first[(m.lastindex or 1) - 1], *m.span()) for m in pattern.finditer(text)]

    def bare(self, candidate: str) -> Pick | None:
        """An option or its letter, with nothing but decoration around it."""
        text = tidy(candidate)
        for option in self.options:
            if text == tidy(option):
                return Pick(option)
        return self._lettered(text) if len(text.removeprefix("option ")) == 1 else None

    def match(self, candidate: str) -> Pick | None:
        """Reads text that was offered as the answer."""
        if pick := self.bare(candidate):
            return pick
        text = tidy(candidate)
        found = self.mentions(text)
        named = {mention.option for mention in found}
        if len(named) > 1:
            # "Ferry, not bus" is an answer. "Bus is out, so ferry" must not be read by its first word.
            return Pick(found[0].option) if found[0].start == 0 and _SETTLED.match(text, found[0].end) else None
        if not named and len(text) >= MIN_PREFIX:
            named = {o for o in self.options if o.lower().startswith(text) or text.startswith(o.lower())}
        return Pick(named.pop()) if len(named) == 1 else self._lettered(text)

    def without_echoes(self, text: str) -> str:
        """Blanks each place that offers both options, as a prompt does. Offsets stay as they were."""
        # Tags joined by "or" go first, so that a choice which follows them is not paired with the second.
        for gap in (_JOINT, _LIST_GAP):
            text = blank(text, self._paired_tags(text, gap))
        for find in (self._listed_lines, self._joined_words):
            text = blank(text, find(text))
        return text

    def _lettered(self, text: str) -> Pick | None:
        letter = _LETTER.fullmatch(text)
        return Pick(self.options[LETTERS.index(letter[1].upper())], by_letter=True) if letter else None

    def _paired_tags(self, text: str, gap: re.Pattern[str]) -> Iterator[tuple[int, int]]:
        for first, second in pairwise(TAG.finditer(text)):
            if first[2] and gap.fullmatch(text[first.end() : second.start()]):
                picks = self.match(first[1]), self.match(second[1])
                # An echo can be cut off inside its second tag, before that names anything.
                differ = picks[0].option != picks[1].option if picks[0] and picks[1] else not second[2]
                if differ:
                    yield _with_its_letter(text, first.start()), second.end()

    def _listed_lines(self, text: str) -> Iterator[tuple[int, int]]:
        entries = [(line, self._entry(line[0])) for line in lines(text)]
        paired_until = 0
        for (first, one), (second, other) in pairwise(entries):
            # A line is in one pair at most: a choice that follows the list is not part of it.
            if one and other and one != other and first.start() >= paired_until:
                paired_until = second.end()
                yield first.start(), second.end()

    def _entry(self, line: str) -> str | None:
        if pick := self.bare(line):
            return pick.option
        marker = _LIST_MARKER.match(line)
        found = self.mentions(line[marker.end() :]) if marker else []
        return found[0].option if found and found[0].start == 0 else None

    def _joined_words(self, text: str) -> Iterator[tuple[int, int]]:
        for first, second in pairwise(self.mentions(text)):
            between = text[first.end : second.start]
            if first.option != second.option and "\n" not in between and _JOINT.fullmatch(between):
                yield _with_its_letter(text, first.start), second.end


def _with_its_letter(text: str, start: int) -> int:
    """An "A." left behind by a blanked echo would be read as the answer."""
    letter = _LETTER_BEFORE.search(text, max(0, start - 6), start)
    return letter.start() if letter else start
