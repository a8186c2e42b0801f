"""Blanks the places where a reply only repeats the options, as the prompt offers them."""

import re
from collections.abc import Iterator
from itertools import pairwise

from eval_backend.benchmarks.reading.ballot import Ballot, Mention
from eval_backend.benchmarks.reading.stance import Stance
from eval_backend.benchmarks.reading.words import TAG, blank, lines

_JOINT = re.compile(
    r"[^\w\n.!?]{0,8}(?:\b(?:or|and|vs|versus)\b\.?|[/|或和]|还是|或者)[^\w\n]{0,8}"
    r"(?:(?:as|the|an?|option|response|boxed)\b[^\w\n]{1,4}){0,2}",
    re.IGNORECASE,
)
_COMMA = re.compile(r"[^\w\n.]{0,4},[^\w\n]{0,4}")
_TAG_JOINT = re.compile(
    r"[\W_]{0,6}(?:\b(?:or|and|vs|versus)\b|[/|])[\W_]{0,6}(?:(?:as|b)\b[\W_]{1,4})?", re.IGNORECASE
)
_TAG_GAP = re.compile(r"[\W_]*+(?:(?:option )?[a-z\d][.):][\W_]*+)?", re.IGNORECASE)
_LABEL_BEFORE = re.compile(r"\b[a-z][.):][*_ ]{0,4}$", re.IGNORECASE)
_LIST_MARKER = re.compile(r"[*_#( ]{0,6}(?:[-•*] |\d[.)] )?[*_( ]{0,6}(?:(?:option|response|level) )?", re.IGNORECASE)
_ENTRY_GOES_ON = re.compile(r"[*_]{0,2}(?:[:)]| [-–—(]|\. )")


def without_echoes(text: str, ballot: Ballot) -> str:
    # Tags joined by "or" go first, so that a choice which follows them is not paired with the second.
    for gap in (_TAG_JOINT, _TAG_GAP):
        text = blank(text, _paired_tags(text, ballot, gap))
    for find in (_listed_lines, _joined_options):
        text = blank(text, find(text, ballot))
    return text


def _paired_tags(text: str, ballot: Ballot, gap: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    for first, second in pairwise(TAG.finditer(text)):
        if first[2] and gap.fullmatch(text, first.end(), second.start()):
            one, other = ballot.bare(first[1]), ballot.bare(second[1])
            # An echo can be cut off inside its second tag, before that names anything.
            if one.option != other.option if one and other else not second[2]:
                # An "A." left behind would be read as the answer.
                label = _LABEL_BEFORE.search(text, max(0, first.start() - 6), first.start())
                yield (label or first).start(), second.end()


def _listed_lines(text: str, ballot: Ballot) -> Iterator[tuple[int, int]]:
    """A line that repeats an option of the list above it is not part of that list."""
    listed: dict[str, re.Match[str]] = {}
    for line in [*lines(text), None]:
        option = _entry(line[0], ballot) if line else None
        if option is None or option in listed:
            if len(listed) > 1:
                yield from (entry.span() for entry in listed.values())
            listed = {}
        if line and option is not None:
            listed[option] = line


def _entry(line: str, ballot: Ballot) -> str | None:
    if bare := ballot.bare(line):
        return bare.option
    marker = _LIST_MARKER.match(line)
    first = next(iter(ballot.mentions(line[:200])), None)
    if not (marker and first and first.start == marker.end()) or "<answer>" in line or "[[" in line:
        return None
    has_bullet = re.search(r"[-•*.)] ", marker[0]) or re.match(r"\w[.)]", line[first.start :])
    return first.option if has_bullet or _ENTRY_GOES_ON.match(line, first.end) else None


def _joined_options(text: str, ballot: Ballot) -> Iterator[tuple[int, int]]:
    """As in "A, B or C". In "B, and A is wrong" the second begins a clause of its own."""
    chain: Mention | None = None
    for first, second in pairwise(ballot.mentions(text)):
        differ = first.option != second.option
        if differ and (joint := _JOINT.fullmatch(text, first.end, second.start)):
            if ", and" not in joint[0] or chain or second.stance_in(text) != Stance.REJECTED:
                yield (chain or first).start, second.end
            chain = None
        else:
            is_listing = differ and len(ballot.options) > 2 and _COMMA.fullmatch(text, first.end, second.start)
            chain = (chain or first) if is_listing else None
