"""Reads a written reply: which option it picks, by which rule, and which part of it is the trace."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from eval_backend.benchmarks.choices import Reading
from eval_backend.benchmarks.event.prompts import LETTERS
from eval_backend.benchmarks.reading import Ballot, read_choice
from eval_backend.benchmarks.reading.words import TAG
from eval_backend.engines.protocol import Generation

TAIL = 120

# `tagged` and `stepwise` were asked for an answer tag, and `stepwise` for a chain of thought before it.
Style = Literal["tagged", "stepwise", "natural"]


def read(reply: Generation, options: Sequence[str], *, style: Style = "tagged", quoted: Sequence[str] = ()) -> Reading:
    """`quoted` holds sentences of the prompt. A reply that repeats one has not chosen the option in it."""
    text, natural = reply.text.strip(), style == "natural"
    ballot = _ballot(tuple(options), lettered=not natural)
    trace = reply.thought or _written_reasoning(text, style)
    choice = read_choice(text, ballot, reply.cut_off, quoted)
    if choice is None:
        return Reading(text, trace, "cut_off" if reply.cut_off else "no_option_named" if natural else "unparsed")
    method = "tag_volunteered" if natural and choice.method == "tag" else choice.method + "_letter" * choice.by_label
    ends_on_both = natural and choice.method != "tag" and _both_in_tail(text, ballot)
    return Reading(text, trace, method, choice.option, (choice.start, choice.end), ends_on_both)


@lru_cache(maxsize=256)
def _ballot(options: tuple[str, ...], lettered: bool) -> Ballot:
    return Ballot(options, LETTERS if lettered else (), telling_names=True)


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


def _both_in_tail(text: str, ballot: Ballot) -> bool:
    last = {mention.option: mention.start for mention in ballot.mentions(text)}
    return len(last) > 1 and max(last.values()) - min(last.values()) <= TAIL
