"""Small tools for text. None of them moves a character, so a place in their result is a place in the reply."""

import re
import string
import unicodedata
from collections.abc import Iterable

DECORATION = string.punctuation + string.whitespace + "“”«»–—•…✅✔👉→"
TAG = re.compile(r"<answer>((?:(?!</?answer>).)*+)(</answer>)?", re.IGNORECASE | re.DOTALL)
# A letter or digit of a script that puts spaces between its words.
LETTER = r"[^\W_\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"

_LINE = re.compile(r"\S[^\n]*+")
_PLAIN_FORMS = str.maketrans("。、【】「」‘’", ".,[]\"\"''")
_WRAPPING = re.compile(r"\\(?:text\w{0,2}|math\w{2,4}|bf|left|right)\b|\\[()\[\],;]|</?(?:b|i|u|em|strong|code|p)>")
_SENTENCE_END = re.compile(r"[.!?](?![a-z\d])|\n")
_REACH = 160


def plain(text: str) -> str:
    """With full-width and other variant characters as their plain ones, and without LaTeX or HTML emphasis."""
    if not text.isascii():
        forms = (unicodedata.normalize("NFKC", character) for character in text)
        text = "".join(f if len(f) == 1 else c for f, c in zip(forms, text, strict=True)).translate(_PLAIN_FORMS)
    return blank(text, (found.span() for found in _WRAPPING.finditer(text)))


def tidy(candidate: str) -> str:
    return candidate.lower().strip(DECORATION)


def lines(text: str) -> list[re.Match[str]]:
    return list(_LINE.finditer(text))


def blank(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Spans come in order, and may overlap."""
    parts, done = [], 0
    for start, end in spans:
        parts += [text[done:start], " " * max(0, end - max(start, done))]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def sentence_before(text: str, at: int) -> str:
    return _SENTENCE_END.split(text[max(0, at - _REACH) : at])[-1]


def sentence_after(text: str, at: int) -> str:
    """With the mark that ends it."""
    end = _SENTENCE_END.search(text, at, at + _REACH)
    return text[at : end.end() if end else at + _REACH]
