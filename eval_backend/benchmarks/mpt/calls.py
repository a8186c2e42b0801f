"""Reads tool calls from text. Every repeat is bounded or possessive, so that no reply can make a search slow."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

# Only so many openings are tried, since each may be read to the end of the reply.
MOST_OPENINGS = 200
_NAME_KEYS = ("name", "tool", "function", "domain")
_ARGUMENT_KEYS = ("arguments", "args", "parameters")
_REMARK_KEYS = ("reasoning", "reasoning_tokens", "raw_content", "model_name", "evaluation_result")

# A quote opens a string only where a value may start, so the apostrophe in O'Hare opens none.
_STRING = r"""(?<!\w)(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
_OPENING = re.compile(r"\{(?P<braced>[A-Za-z_]\w*+)\}\s*+\(|\b(?P<name>[A-Za-z_]\w*+)[ \t]*+\(|\{(?=\s*+\")")
_TOKEN = re.compile(rf"{_STRING}|[()\[\]{{}},]", re.DOTALL)
_QUOTED = re.compile(_STRING, re.DOTALL)
_ARGUMENT = re.compile(r"""\s*+["']?(\w++)["']?\s*+=(.*)""", re.DOTALL)
_ESCAPE = re.compile(r"""\\(["'\\])""")


class Call(NamedTuple):
    name: str
    arguments: tuple[tuple[str, str], ...]  # (slot, value) as written, so a slot may repeat

    def first_values(self) -> dict[str, str]:
        values: dict[str, str] = {}
        for slot, value in self.arguments:
            values.setdefault(slot, value)
        return values


class Found(NamedTuple):
    call: Call
    method: str  # "call" or "json"
    start: int
    end: int


def write_call(name: str, arguments: Iterable[tuple[str, str]]) -> str:
    escaped = ((slot, value.replace("\\", "\\\\").replace('"', '\\"')) for slot, value in arguments)
    return name + "(" + ", ".join(f'{slot}="{value}"' for slot, value in escaped) + ")"


def first_call(text: str, tools: Collection[str]) -> Found | None:
    """The first call to one of `tools`, or else the first that has arguments."""
    other = None
    for found in _all_calls(text):
        if found.call.name in tools:
            return found
        if other is None and found.call.arguments:
            other = found
    return other


@lru_cache(maxsize=16384)
def stored_call(text: str) -> Call:
    """A call in a data file. Its name or a bracket may be missing."""
    head, bracket, rest = text.partition("(")
    name, inside = ("", text) if "=" in head or not bracket else (head.strip(), rest)
    return Call(name, _arguments(_split(inside + ")", 0)[0]))


def json_calls(value: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each name and its arguments, in any of the shapes that models write."""
    if isinstance(value, list):
        for entry in value:
            yield from json_calls(entry)
    if not isinstance(value, dict):
        return
    members = {key.lower(): member for key, member in value.items()}
    names = [members[key] for key in _NAME_KEYS if key in members]
    nested = [members[key] for key in _ARGUMENT_KEYS if key in members]
    rest = {k: v for k, v in value.items() if k.lower() not in (*_NAME_KEYS, *_ARGUMENT_KEYS, *_REMARK_KEYS)}
    if isinstance(value.get("calls"), list):
        yield from json_calls(value["calls"])
    elif names:
        arguments = nested[0] if nested else rest
        if isinstance(names[0], str):
            yield names[0], arguments if isinstance(arguments, dict) else {}
    else:
        for name, member in rest.items():
            several = isinstance(member, list) and member and all(isinstance(entry, dict) for entry in member)
            for arguments in member if several else [member]:
                yield name, arguments if isinstance(arguments, dict) else {"value": arguments}


def as_text(value: object) -> str:
    """JSON can spell half of a surrogate pair, which no file can store."""
    return str(value).encode(errors="replace").decode()


def _all_calls(text: str) -> Iterator[Found]:
    for opening in islice(_OPENING.finditer(text), MOST_OPENINGS):
        if name := opening["name"] or opening["braced"]:
            parts, end = _split(text, opening.end())
            arguments = _arguments(parts)
            is_aside = opening[0][-2].isspace() and not arguments  # as in "BookInn (for rooms)"
            if end is not None and not is_aside:
                yield Found(Call(name, arguments), "call", opening.start(), end)
            continue
        try:
            value, end = json.JSONDecoder(object_hook=_open_arguments).raw_decode(text, opening.start())
            calls = [Call(as_text(name), _json_arguments(arguments)) for name, arguments in json_calls(value)]
        except (ValueError, RecursionError):
            continue
        yield from (Found(call, "json", opening.start(), end) for call in calls)


def _split(text: str, start: int) -> tuple[list[str], int | None]:
    """The parts between commas from `start` on, and where their bracket closes, if it does."""
    parts, depth = [], 0
    for token in _TOKEN.finditer(text, start):
        mark = token[0]
        if depth == 0 and mark in (",", ")", "]", "}"):
            parts.append(text[start : token.start()])
            start = token.end()
            if mark != ",":
                return parts, start
        depth += (mark in ("(", "[", "{")) - (mark in (")", "]", "}"))
    return parts, None


def _arguments(parts: Iterable[str]) -> tuple[tuple[str, str], ...]:
    named = filter(None, map(_ARGUMENT.fullmatch, parts))
    return tuple((match[1], value) for match in named if (value := _value(match[2].strip())) is not None)


def _value(written: str) -> str | None:
    if written.startswith("["):
        written = next(iter(_split(written, 1)[0]), "").strip()
    if _QUOTED.fullmatch(written):
        return _truth(_ESCAPE.sub(r"\1", written[1:-1]))
    return None if written.lower() in ("", "none", "null") else _truth(written)


def _json_arguments(arguments: dict[str, Any]) -> tuple[tuple[str, str], ...]:
    firsts = {slot: next(iter(value), None) if isinstance(value, list) else value for slot, value in arguments.items()}
    return tuple((as_text(slot), _truth(as_text(value))) for slot, value in firsts.items() if value is not None)


def _open_arguments(members: dict[str, Any]) -> dict[str, Any]:
    """OpenAI's format holds the arguments as JSON inside a string."""
    given = members.get("arguments")
    return members | {"arguments": json.loads(given)} if isinstance(given, str) and given.startswith("{") else members


def _truth(value: str) -> str:
    return value.capitalize() if value.lower() in ("true", "false") else value
