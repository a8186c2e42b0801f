"""Checks that a state holds the evidence for each question, and none of what was hidden."""

import re

_TO_ASCII = str.maketrans("‘’“”‐‑‒–—−", "''\"\"------")
_WORD = re.compile(r"\w\w")
_NUMBER = re.compile(r"\d[.,]\d")


def _normalised(text: str) -> str:
    return " ".join(text.translate(_TO_ASCII).split())


def _splits_token(text: str, cut: int) -> bool:
    return any(
        start >= 0 and pattern.match(text, start)
        for pattern, start in ((_WORD, cut - 1), (_NUMBER, cut - 1), (_NUMBER, cut - 2))
    )


def _occurs(anchor: str, text: str) -> bool:
    start = text.find(anchor)
    while start >= 0:
        if not _splits_token(text, start) and not _splits_token(text, start + len(anchor)):
            return True
        start = text.find(anchor, start + 1)
    return False


def check_anchors(state: str, anchors: dict[str, dict[str, list[str]]]) -> None:
    """Matching keeps case, ignores spacing and typographic marks, and never ends inside a word or number."""
    text = _normalised(state)
    for qid, groups in anchors.items():
        for group, expected in (("required", True), ("forbidden", False)):
            for anchor in groups[group]:
                if _occurs(_normalised(anchor), text) != expected:
                    raise RuntimeError(f"The generated state breaks a {group} anchor of {qid}: {anchor!r}.")
