"""Reads a written reply: its trace, the option that it picks, and by which rule."""

import re
from collections.abc import Iterator
from itertools import pairwise

from eval_backend.benchmarks.pev.prompts import labels_of
from eval_backend.benchmarks.pev.records import SCORE
from eval_backend.benchmarks.replies import TAG, Reading, Span, blank, lines, split_thought, tidy
from submissions.store.tables import Item

# Raise this with any change to how replies are read. It is part of every written run's ID.
VERSION = 1

_LEAD = re.compile(r"\banswer(?: is[*_ ]{0,4}:?|[*_ ]{0,4}:)[*_\s]{0,20}+(?=([^\n]{1,300}))", re.IGNORECASE)
_LABELLED = re.compile(
    r"(?:(?:option|level) )?(\w+)(?:[*_]{0,2}(?:[.:,)]| [-–—]| (?=\())[*_]{0,2}(?!\w)(.*))?", re.DOTALL
)
_ALTERNATIVE = re.compile(r"[\W_]{0,6}(?:or|and|/)[\W_]{0,6}", re.IGNORECASE)
_OPENING = re.compile(
    r"[*_ ]{0,4}(yes|no)[*_]{0,2}[,.](?!.*\b(?:yes|no)[*_]{0,2}(?:[,.:]|$))", re.IGNORECASE | re.DOTALL
)
_LISTED = re.compile(r"(?:(?:or|and) )?(\w+)(?:$|[,.:)]| (?:or|and) )")


def read(text: str, item: Item, cut_off: bool = False) -> Reading:
    """Only the visible reply can answer, and a reply that was cut off only in a closed tag."""
    thought, reply, _ = split_thought(text)
    for method, offered, start, end in _candidates(reply, cut_off):
        if (pick := _match(offered, item, whole=method == "last_line")) is not None:
            return Reading(
                reply,
                thought or reply[:start].strip() or reply[end:].strip(" ,.*\n") or None,
                method,
                pick,
                Span("reply", start, end),
            )
    return Reading(reply, thought or TAG.sub("", reply).strip() or None, "cut_off" if cut_off else "unparsed")


def _candidates(reply: str, cut_off: bool) -> Iterator[tuple[str, str, int, int]]:
    """In order of trust: the rule, the text that it takes for the answer, and where that stands."""
    pairs = pairwise(TAG.finditer(reply))
    echoes = [(a.start(), b.end()) for a, b in pairs if _ALTERNATIVE.fullmatch(reply, a.end(), b.start())]
    reply = blank(reply, echoes)
    tags = [tag for tag in TAG.finditer(reply) if tidy(tag[1])]
    if tags and (tags[-1][2] or not cut_off):
        # A last tag that holds something else is an answer off the ballot, and no weaker rule may overrule it.
        yield "tag" if tags[-1][2] else "tag_unclosed", tags[-1][1], *tags[-1].span()
    elif not cut_off:
        if leads := list(_LEAD.finditer(reply)):
            yield "loose", leads[-1][1], leads[-1].start(), leads[-1].end(1)
        # A last line that follows another of its kind may only end a copy of the list of options.
        if last := lines(reply)[-2:]:
            short = len(last) == 2 and len(tidy(last[0][0])) <= len("yes")
            if not short:
                yield "last_line", last[-1][0], *last[-1].span()
        if (opening := _OPENING.match(reply)) and not leads:
            yield "opening", opening[1], *opening.span(1)


def _match(offered: str, item: Item, whole: bool) -> str | None:
    """A label, an option's name, or, unless the text must be `whole`, a label that leads more words."""
    text = tidy(offered)
    labels = {label.lower(): option for label, option in zip(labels_of(item), item.options, strict=True)}
    if re.search(r"[-.]\d", offered[: offered.find(text) + 1]):
        return None
    if text in labels:
        return labels[text]
    if named := _named(text, item):
        return named
    found = _LABELLED.fullmatch(text)
    if not found or found[1] not in labels:
        return None
    rest, pick = tidy(found[2] or ""), labels[found[1]]
    listed = _LISTED.match(rest)
    other = _named(tidy(rest.partition(":")[0]), item) or (labels.get(listed[1]) if listed else None)
    return pick if other == pick or not (other or (whole and rest)) else None


def _named(text: str, item: Item) -> str | None:
    """A level goes by the first words of its description."""
    levels = [description.partition(":")[0] for description in item.data["descriptions"]]
    names = levels if item.facets["type"] == SCORE else item.options
    found = [option for option, name in zip(item.options, names, strict=True) if text and text == tidy(name)]
    return found[0] if len(found) == 1 else None
