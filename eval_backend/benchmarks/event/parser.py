"""Reads a written reply: which part is the trace, which option it picks, and by which rule."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from eval_backend.benchmarks.event.ballot import Ballot, Pick
from eval_backend.benchmarks.replies import TAG, Reading, Span, blank, lines, split_thought, tidy

# Raise this with any change to how replies are read or tagged. It is part of every written run's ID.
VERSION = 2
MAX_AFTER_PLACEHOLDER = 40
MAX_UNCLOSED = 40
TAIL = 120

# `tagged` and `stepwise` were asked for an answer tag, and `stepwise` for a chain of thought before it.
Style = Literal["tagged", "stepwise", "natural"]

_SPECIAL_TOKEN = re.compile(r"<\|\w{1,30}\|>|<(?:pad|eos|/s|end_of_turn)>")
_PLACEHOLDER = re.compile(r"(?:(?:your|the|my|one) )?(?:final )?(?:option|answer|choice|suggestion)(?: here)?|x|")
_LOOSE = re.compile(r"\banswer(?: is)?[*_ ]{0,4}(?::|[-–—](?!\w))[*_\s]{0,20}+(?=([^\n]{1,200}))", re.IGNORECASE)


class _Found(NamedTuple):
    pick: Pick
    start: int
    end: int


_Rule = Callable[[str, Ballot], _Found | None]


def read(
    text: str, options: Sequence[str], *, cut_off: bool = False, style: Style = "tagged", quoted: Sequence[str] = ()
) -> Reading:
    """`quoted` holds sentences of the prompt. A reply that repeats one has not chosen the option in it."""
    thought, reply, still_thinking = split_thought(text)
    reasoning = thought or _written_reasoning(reply, style)
    ballot = Ballot(options)
    own = {"reply": _own_words(reply, ballot, quoted), "reasoning": _own_words(thought, ballot, quoted)}
    for method, rule in _rules(own["reply"], style, cut_off, still_thinking):
        field: Literal["reply", "reasoning"] = "reasoning" if method == "tag_anywhere" else "reply"
        if found := rule(own[field], ballot):
            return Reading(
                reply,
                reasoning,
                method + "_letter" * found.pick.by_letter,
                found.pick.option,
                Span(field, found.start, found.end),
                both_in_tail=method == "last_mention" and _both_in_tail(reply, ballot),
            )
    return Reading(reply, reasoning, "cut_off" if cut_off else "no_option_named" if style == "natural" else "unparsed")


def _written_reasoning(reply: str, style: Style) -> str | None:
    tags = list(TAG.finditer(reply))
    if tags and style != "natural":
        before = reply[: tags[-1].start()].rstrip()
        if before or style == "tagged":
            return before or None
    # A chain of thought that has no tag, or that follows its tag, is still a trace.
    return reply if style == "stepwise" and TAG.sub(_unless_closed, reply).strip() else None


def _unless_closed(tag: re.Match[str]) -> str:
    return "" if tag[2] else tag[1]


def _own_words(text: str, ballot: Ballot, quoted: Sequence[str]) -> str:
    for sentence in quoted:
        text = text.replace(sentence, " " * len(sentence))
    return ballot.without_echoes(blank(text, (token.span() for token in _SPECIAL_TOKEN.finditer(text))))


def _rules(reply: str, style: Style, cut_off: bool, still_thinking: bool) -> Iterator[tuple[str, _Rule]]:
    """In order of trust. An unfinished reply counts only where it gave its answer in a tag, outside any thought."""
    yield "tag_volunteered" if style == "natural" else "tag", _closed_tag
    if still_thinking:
        return
    if cut_off:
        yield "tag_unclosed", _cut_tag
    elif style == "natural":
        yield "last_mention", _last_mention
    elif not any(tag[2] and not _is_placeholder(tag) for tag in TAG.finditer(reply)):
        # A tag that holds something else is an answer off the ballot, and no weaker rule may overrule it.
        yield "placeholder_echo", _before_placeholder
        yield "tag_unclosed", _unclosed_tag
        yield "loose", _loose
        yield "tag_anywhere", _closed_tag
        yield "last_line", _last_line
        yield "sole_mention", _sole_mention


def _is_placeholder(tag: re.Match[str]) -> bool:
    return _PLACEHOLDER.fullmatch(tidy(tag[1])) is not None


def _closed_tag(text: str, ballot: Ballot) -> _Found | None:
    for tag in reversed(list(TAG.finditer(text))):
        if tag[2] and not _is_placeholder(tag) and (pick := ballot.match(tag[1])):
            return _Found(pick, *tag.span())
    return None


def _before_placeholder(text: str, ballot: Ballot) -> _Found | None:
    tags = list(TAG.finditer(text))
    if tags and all(tag[2] for tag in tags) and len(text[tags[-1].end() :].strip()) <= MAX_AFTER_PLACEHOLDER:
        return _last_line(blank(text, (tag.span() for tag in tags)), ballot)
    return None


def _unclosed_tag(text: str, ballot: Ballot) -> _Found | None:
    for tag in reversed(list(TAG.finditer(text))):
        first_line = next(iter(lines(tag[1].partition("<")[0])), None)
        if not tag[2] and first_line and len(first_line[0]) <= MAX_UNCLOSED and (pick := ballot.match(first_line[0])):
            return _Found(pick, tag.start(), tag.start(1) + first_line.end())
    return None


def _cut_tag(text: str, ballot: Ballot) -> _Found | None:
    """Where the text breaks off, "B" may be the start of "Bus", and "bus is" of "bus is out"."""
    found = _unclosed_tag(text, ballot)
    if found is None or found.end < len(text):
        return found
    written = tidy(text[found.start + len("<answer>") :])
    return found if not found.pick.by_letter and found.pick.option.lower().startswith(written) else None


def _loose(text: str, ballot: Ballot) -> _Found | None:
    for lead in reversed(list(_LOOSE.finditer(text))):
        if pick := ballot.match(lead[1]):
            return _Found(pick, lead.start(), lead.end(1))
    return None


def _last_line(text: str, ballot: Ballot) -> _Found | None:
    for line in reversed(lines(text)):
        found = ballot.mentions(line[0])
        if len({mention.option for mention in found}) == 1:
            return _Found(Pick(found[-1].option), line.start() + found[-1].start, line.start() + found[-1].end)
        if pick := ballot.bare(line[0]):
            return _Found(pick, *line.span())
    return None


def _sole_mention(text: str, ballot: Ballot) -> _Found | None:
    """The option may begin a longer word. Inside one it is an accident, like the cat in "vacation"."""
    found = [m for m in ballot.mentions(text, whole_words=False) if not text[m.start - 1 : m.start].isalpha()]
    if len({mention.option for mention in found}) != 1:
        return None
    return _Found(Pick(found[-1].option), found[-1].start, found[-1].end)


def _last_mention(text: str, ballot: Ballot) -> _Found | None:
    found = ballot.mentions(text)
    return _Found(Pick(found[-1].option), found[-1].start, found[-1].end) if found else None


def _both_in_tail(text: str, ballot: Ballot) -> bool:
    last = {mention.option: mention.start for mention in ballot.mentions(text)}
    return len(last) > 1 and max(last.values()) - min(last.values()) <= TAIL
