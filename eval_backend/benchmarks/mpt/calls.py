"""Calls as MPT's data spells them, and which of a reply's calls is its answer."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from eval_backend.engines.protocol import Generation, ToolCall
from eval_backend.engines.text.arguments import Arguments, keyword_arguments, split_brackets
from eval_backend.engines.text.messages import REASONING_FIELD


class Call(NamedTuple):
    name: str
    arguments: Arguments  # (slot, value) as written, so a slot may repeat

    def first_values(self) -> dict[str, str]:
        values: dict[str, str] = {}
        for slot, value in self.arguments:
            values.setdefault(slot, value)
        return values


def write_call(name: str, arguments: Iterable[tuple[str, str]]) -> str:
    escaped = ((slot, value.replace("\\", "\\\\").replace('"', '\\"')) for slot, value in arguments)
    return name + "(" + ", ".join(f'{slot}="{value}"' for slot, value in escaped) + ")"


def answering_call(reply: Generation, tools: Collection[str]) -> ToolCall | None:
    """The first call with arguments to one of `tools`, else the first to one of them, else the first with arguments."""
    known = [call for call in reply.calls if call.name in tools]
    filled = [call for call in known if call.arguments]
    # Nothing marks where the thought ends in such a reply, so of two calls either may be a draft.
    if reply.read_from == REASONING_FIELD and len({(call.name, frozenset(call.arguments)) for call in filled}) > 1:
        return None
    return next(iter(filled or known or [call for call in reply.calls if call.arguments]), None)


@lru_cache(maxsize=16384)
def stored_call(text: str) -> Call:
    """A call in a data file. Its name or a bracket may be missing."""
    head, bracket, rest = text.partition("(")
    name, inside = ("", text) if "=" in head or not bracket else (head.strip(), rest)
    return Call(name, keyword_arguments(split_brackets(inside + ")", 0)[0]))
