"""Reads the rating that a reply gives, in the same spellings and by the same precedence as a choice."""

import re
from collections.abc import Iterator

from eval_backend.benchmarks.reading.stance import is_supposed
from eval_backend.benchmarks.reading.statements import (
    Stated,
    is_withdrawn,
    last_word,
    second_thought,
    stated,
    statements,
)
from eval_backend.benchmarks.reading.words import blank, plain, sentence_before

_NUMBER = r"(?P<number>-?\d{1,3}+(?:[.,]\d{1,2}+)?+)(?!\d)"
_OUT_OF = r"[*_\]}$ ]{0,4}(?:/|out of|of)[*_\[ ]{0,4}(?P<top>\d{1,3}+)"
_LEADING = r"""(?:[\s*_#"'`$()\[\]{:=]|\b(?:rating|score|an?)\b){0,24}+"""
_OFFERED = re.compile(rf"{_LEADING}{_NUMBER}(?:{_OUT_OF})?", re.IGNORECASE)
_ONLY_DECORATION = re.compile(r"""[\s*_"'`$)\]}.分]*+""")
# Unlike the first number of a list, or of "3 things".
_ENDS = re.compile(r"""[*_"'`$)\]}分 ]{0,6}(?:\.?[*_ ]{0,4}(?:\r?\n|\Z)|[,;(]|(?<= )[-–—] (?!\d)|because|since)|\]""")
_ENDS_SENTENCE = re.compile(r"[*_ ]{0,3}[.!]|[*_]{0,2} [A-Z]")
_IN_BRACKETS = re.compile(r"[*_ ]{0,4}\] ?\]")
_IN_WORDS = re.compile(
    r"\b(?:I(?:'d|'ll| would| will)? (?:rate|give|score)|deserves|earns|gets)\b(?:[a-z' ]{1,40}?)(?=[*_]{0,2}\d)",
    re.IGNORECASE,
)
_SCALE = re.compile(
    r"(?:\[\[)?\b\d{1,2}(?:\]\])? ?(?:to|or|[-–~]) ?(?:\[\[)?\d{1,2}\b(?:\]\])?|(?:(?<=/)|(?<=out of ))\[\[\d+\]\]"
)
_DENOMINATOR = re.compile(_OUT_OF)
# "Clarity: [[9]]" rates one part of the response.
_OF_A_PART = re.compile(
    r"[\W\d]*+(?!.*\b(?:rat|scor|final|overall|answer|verdict|total|actually|wait|no|correction))"
    r"[a-z ]{3,30}[*_]{0,2}:[*_ ]*\Z",
    re.IGNORECASE,
)


def read_rating(reply: str, cut_off: bool = False, top: int = 10) -> float | None:
    """From 1 to `top`. A rating on another scale is none."""
    whole = plain(reply)
    text = blank(whole, (scale.span() for scale in _SCALE.finditer(whole)))
    # A reply that is cut off after "1" may have been on its way to "10".
    text += "…" if cut_off else ""
    last_line = text.rstrip().rfind("\n") + 1
    ratings = sorted(_ratings(text, whole, top), key=lambda rating: rating.start) or [*_number_at(text, last_line, top)]
    rating = last_word(ratings, cut_off)
    if rating is None:
        return None
    doubt = second_thought(text, rating)
    disputed = doubt is not None and any(each.start >= doubt and each.value != rating.value for each in ratings)
    return None if doubt is not None and (disputed or is_withdrawn(text, rating, doubt, cut_off)) else rating.value


def _ratings(text: str, whole: str, top: int) -> Iterator[Stated[float]]:
    for statement in statements(text):
        start, end = statement.offered
        found = _OFFERED.match(text, start, end if statement.closed else len(text))
        if found and (
            _ONLY_DECORATION.fullmatch(text, found.end(), end) if statement.closed else _is_whole(found, True)
        ):
            beyond = _DENOMINATOR.match(whole, statement.end if statement.closed else found.end("number"))
            rating = stated(text, statement, _value(found, top, beyond), found.end())
            if not text[: statement.start].strip(" \n*#") and not rating.supposed:
                rating = rating._replace(in_passing=False, rejected=False)  # where the prompt asks for it
            elif statement.closed and _OF_A_PART.match(sentence_before(text, statement.start)):
                rating = rating._replace(in_passing=True)
            yield rating
    yield from _number_at(text, 0, top)
    for words in _IN_WORDS.finditer(text):
        yield from _number_at(text, words.end(), top, introduced=True)


def _number_at(text: str, start: int, top: int, introduced: bool = False) -> Iterator[Stated[float]]:
    found = _OFFERED.match(text, start)
    if found and not _IN_BRACKETS.match(text, found.end()) and _is_whole(found, introduced):
        supposed = is_supposed(text, found.start("number"), found.end())
        yield Stated(_value(found, top), "number", *found.span(), supposed)


def _is_whole(found: re.Match[str], introduced: bool) -> bool:
    text, end = found.string, found.end()
    if found["top"]:
        return not text.startswith("…", end) or found["top"] == "10"
    return bool(_ENDS.match(text, end) or (introduced and _ENDS_SENTENCE.match(text, end) and text[end + 1 :] != "…"))


def _value(found: re.Match[str], top: int, beyond: re.Match[str] | None = None) -> float | None:
    value = float(found["number"].replace(",", "."))
    scale = found["top"] or (beyond["top"] if beyond else top)
    return value if int(scale) == top and 1 <= value <= top else None
