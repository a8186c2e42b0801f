"""What a visitor's search matches: the text as typed, whatever its case, accents, spacing and kind of quote or dash."""

import re
import unicodedata
from collections import defaultdict
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

from submissions.errors import InputError

MAX_LENGTH = 1000
SNIPPET_REACH = 60
_LOOKALIKES = {"'": "‘’‚‛ʼ′´", '"': "“”„‟″«»", "-": "‐‑‒–—―−"}
_ACCENTS = "[\u0300-\u036f]"
_SPACE = "[\\s\u00a0\u2000-\u200a\u202f\u3000]+"
# Latin, Greek and Cyrillic, then more Latin and Greek, then the full-width forms.
_CODE_POINTS = range(0x21, 0x500), range(0x1E00, 0x2000), range(0xFF01, 0xFF5F)


class Snippet(NamedTuple):
    source: str | None  # where it was found, such as "Trace"
    before: str
    match: str
    after: str


@lru_cache(maxsize=256)
def pattern_for(text: str) -> re.Pattern[str]:
    """Its source means the same to RE2, so DuckDB and Arrow find the items in which Python then marks the match."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"A search can be {MAX_LENGTH:,} characters at most. Give a part of it.")
    typed = unicodedata.normalize("NFC", text.encode(errors="replace").decode()).replace("…", "...")
    tokens = re.findall(r"\.{3,}|\s+|.", typed)
    return re.compile("(?i)" + "".join(map(_token_pattern, tokens)))


def snippet_of(source: str | None, text: str | None, pattern: re.Pattern[str]) -> Snippet | None:
    """The first match, with a few words on each side. With no `source` it stands in for the text, and is whole."""
    if not (text and (found := pattern.search(text))):
        return None
    reach = SNIPPET_REACH if source else len(text)
    start, end = max(0, found.start() - reach), found.end() + reach
    before, after = text[start : found.start()], text[found.end() : end]
    if start:
        before = "…" + re.sub(r"^\S{0,20}\s", "", before)
    if end < len(text):
        after = re.sub(r"\s\S{0,20}\Z", "", after) + "…"
    return Snippet(source, before, found[0], after)


def _token_pattern(token: str) -> str:
    if token.isspace():
        return _SPACE
    if token.startswith("..."):
        return r"\.{0,2}(?:\.\.\.|…)[.…]*"
    alike = _alike().get(_plain(token), token)
    return f"[{re.escape(alike)}]" + (f"{_ACCENTS}*" if token.isalpha() else "")


def _plain(letter: str) -> str:
    bare = re.sub(_ACCENTS, "", unicodedata.normalize("NFKD", letter)).lower()
    return next((plain for plain, others in _LOOKALIKES.items() if letter in others), bare)


@cache
def _alike() -> dict[str, str]:
    """For each plain character, all that stand for it."""
    groups: dict[str, str] = defaultdict(str)
    for letter in {*map(chr, chain(*_CODE_POINTS)), *"".join(_LOOKALIKES.values())}:
        if letter.isprintable() and len(plain := _plain(letter)) == 1:
            groups[plain] += letter
    return {plain: "".join(sorted(letters)) for plain, letters in groups.items()}
