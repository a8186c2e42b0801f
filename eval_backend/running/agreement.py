"""Compares stored rows with the same items run again, and tells rounding from a real difference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from submissions.store.tables import Row

Kind = Literal["same", "near_tie", "diverged", "mismatch"]

# How far a log-probability, rating or reward may move. bfloat16 keeps a logit of 20 only to the nearest 0.125.
SAME_SETUP_TOLERANCE = 1e-3
TOLERANCES = {"float32": 1e-2, "float16": 0.1, "bfloat16": 0.5}
# Even in float32 another batch rounds differently, and very rarely picks another token. The rest then differs too.
TOKENS_PER_DIVERGENCE = 1000
MOST_DIVERGED = 0.25


class Finding(NamedTuple):
    id: str
    kind: Kind
    detail: str = ""


@dataclass(frozen=True)
class Standard:
    """How closely two runs must agree. A `strict` one leaves little room for text to diverge."""

    tolerance: float
    strict: bool

    @classmethod
    def between(cls, stored: Mapping[str, str], now: Mapping[str, str]) -> "Standard":
        if stored == now and stored.get("dtype") == "float32":
            return cls(SAME_SETUP_TOLERANCE, strict=True)
        # A server does not say its precision.
        return cls(max(TOLERANCES.get(side.get("dtype", ""), TOLERANCES["bfloat16"]) for side in (stored, now)), False)


EXACT = Standard(1e-9, strict=True)


def compare_rows(stored: Sequence[Row], again: Sequence[Row], standard: Standard, written: int) -> list[Finding]:
    """`written` counts the tokens generated for `again`, in all rounds."""
    findings = [_compare(old, new, standard) for old, new in zip(stored, again, strict=True)]
    allowed = min(written // TOKENS_PER_DIVERGENCE, max(1, int(MOST_DIVERGED * len(again))))
    if standard.strict and sum(finding.kind == "diverged" for finding in findings) > allowed:
        return [
            Finding(found.id, "mismatch", f"{found.detail} Rounding does not explain that in this much text.")
            if found.kind == "diverged"
            else found
            for found in findings
        ]
    return findings


def largest_gap(old: Row, new: Row) -> float | None:
    """Between their log-probabilities, ratings or rewards. None unless both have them, for the same chat."""
    first, second = _scores(old), _scores(new)
    if not first or len(first) != len(second) or _text(old) != _text(new):
        return None
    return max(abs(a - b) for a, b in zip(first, second, strict=True))


def _compare(old: Row, new: Row, standard: Standard) -> Finding:
    change = f"Stored: {_describe(old)}. Now: {_describe(new)}."
    same_result = _result(old) == _result(new)
    # A server's error may be a passing one.
    if not standard.strict and not same_result and "error" in (old.outcome, new.outcome):
        return Finding(old.id, "diverged", change)
    if _text(old) != _text(new):
        return Finding(old.id, "diverged", f"The text differs. {'The result is the same.' if same_result else change}")
    first, second = _numbers(old), _numbers(new)
    if len(first) != len(second):
        return Finding(old.id, "mismatch", f"Only one of the two has scores. {change}")
    gaps = [abs(a - b) for a, b in zip(first, second, strict=True)]
    if not all(gap <= standard.tolerance for gap in gaps):
        return Finding(old.id, "mismatch", f"A score moved by {max(gaps):.3g}. {change}")
    if same_result:
        return Finding(old.id, "same")
    if old.answer != new.answer and _leaders(old) != _leaders(new):
        return Finding(old.id, "near_tie", f"The scores are too close to order. {change}")
    return Finding(old.id, "mismatch", change)


def _result(row: Row) -> tuple[object, ...]:
    return row.answer, row.outcome, row.num, row.den


def _describe(row: Row) -> str:
    return f"{(row.answer or 'no answer')[:80]} ({row.outcome}, {row.num:g} of {row.den:g})"


def _text(row: Row) -> tuple[object, ...]:
    """The chat as sent holds what earlier rounds wrote, such as a profile."""
    return row.reply, row.reasoning, row.extra.get("messages")


def _scores(row: Row) -> list[float]:
    """Those from which the answer was picked."""
    return [score for score in row.logprobs or row.extra.get("scores", ()) if score is not None]


def _numbers(row: Row) -> list[float]:
    return [*_scores(row), *(row.probs or ()), *([] if row.confidence is None else [row.confidence])]


def _leaders(row: Row) -> list[bool]:
    scores = _scores(row)
    return [score == max(scores) for score in scores]
