"""Reads the arguments of a call. Every repeat is bounded or possessive, so that no reply can make a search slow."""

import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import json_repair

Arguments = tuple[tuple[str, str], ...]

# Gemma quotes with tokens of its own.
_TOKEN_QUOTED = r"""(?:<\|"\|>|<escape>)((?:(?!<\|"\|>|<escape>).)*+)(?:<\|"\|>|<escape>|\Z)"""
# A quote opens a string only where a value may start, so the apostrophe in O'Hare opens none. One that directly
# follows `=` or `:` and is never closed runs to the end, since the reply may still be inside it.
_STRING = r"""(?<![\w\\])(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.|'(?=[^\W\d]))*+'|“[^”]*+”)"""
_UNCLOSED = r"""(?:(?<=[=:])|(?<=[=:] ))["'“].*+"""
_TOKEN = re.compile(rf"{_TOKEN_QUOTED}|{_STRING}|{_UNCLOSED}|[()\[\]{{}},]", re.DOTALL)
_QUOTED = re.compile(_STRING, re.DOTALL)
_ARGUMENT = re.compile(r"""\s*+(?:#[^\n]*+\s*+)?["']?(\w++)["']?\s*+[=:](.*)""", re.DOTALL)
_COMMENT = re.compile(r"\s#(?: [^\n]*+)?\Z")
_ESCAPE = re.compile(r"""\\(["'\\])""")
_XML_ARGUMENT = re.compile(
    r"""<[^<>/]{0,20}param(?:eter)?(?:=|\s++name=)["']?(\w++)[^<>]{0,80}>((?:(?!</?[^<>]{0,20}param).)*+)"""
    r"|<\w{0,12}arg_key>\s*+(\w++)\s*+</\w{0,12}arg_key>\s*+<\w{0,12}arg_value>((?:(?!</\w{0,12}arg_value>).)*+)"
    r"""|<(\w++)>([^<]*+)</\5>|\b(\w++)=("[^"]*+")""",
    re.DOTALL,
)


def split_brackets(text: str, start: int) -> tuple[list[str], int | None]:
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


def keyword_arguments(parts: Iterable[str]) -> Arguments:
    named = filter(None, map(_ARGUMENT.fullmatch, parts))
    return tuple((match[1], value) for match in named if (value := _keyword_value(match[2].strip())) is not None)


def json_arguments(arguments: Any) -> Arguments:
    """From an object, or from one inside a string, as OpenAI's format has it. Of a list of values, the first counts."""
    if isinstance(arguments, str):
        whole = arguments.lstrip().startswith("{") and arguments.rstrip().endswith("}")
        arguments = load_json(arguments) if whole else None
    if not isinstance(arguments, Mapping):
        return ()
    firsts = {slot: next(iter(value), None) if isinstance(value, list) else value for slot, value in arguments.items()}
    return tuple((storable(slot), _truth(storable(value))) for slot, value in firsts.items() if value is not None)


def xml_arguments(body: str) -> Arguments:
    pairs = ([group for group in found.groups() if group is not None] for found in _XML_ARGUMENT.finditer(body))
    values = ((slot, _xml_value(written.strip())) for slot, written in pairs)
    return tuple((slot, value) for slot, value in values if value is not None)


def load_json(text: str) -> Any:
    """Mends quotes and commas. Give it only text whose brackets close: it would also complete what was cut off."""
    quoted = re.sub(_TOKEN_QUOTED, lambda string: json.dumps(string[1]), text, flags=re.DOTALL)
    try:
        return json_repair.loads(quoted)
    except (ValueError, RecursionError):
        return None


def written_calls(entries: Iterable[Any]) -> Iterator[str]:
    """Calls that came as objects, in a spelling that a stored reply can hold. Other entries are passed over."""
    for entry in entries:
        call = entry.get("function", entry) if isinstance(entry, Mapping) else None
        if isinstance(call, Mapping) and isinstance(call.get("name"), str):
            given = call.get("arguments", call.get("input")) or {}
            # A string is left as it is, so that a call which was cut off stays unfinished.
            arguments = given.strip() if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
            yield f"<function={call['name']}>{arguments}</function>"


def storable(value: object) -> str:
    """A reply cut inside a character, or JSON, can hold half of a surrogate pair, which no file can store."""
    return str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _keyword_value(written: str) -> str | None:
    if written.startswith("["):
        written = next(iter(split_brackets(written, 1)[0]), "").strip()
    if not _QUOTED.fullmatch(written):
        written = _COMMENT.sub("", written).rstrip()
    return _truth(_ESCAPE.sub(r"\1", written[1:-1])) if _QUOTED.fullmatch(written) else _unquoted_value(written)


def _xml_value(written: str) -> str | None:
    """Values stand bare, but for lists, which are JSON."""
    text = html.unescape(written) if re.search(r"&(?:amp|lt|gt|quot|apos);", written) else written
    return _keyword_value(text) if text.startswith(('["', '"')) else _unquoted_value(text)


def _unquoted_value(written: str) -> str | None:
    return None if written.lower() in ("", "none", "null") else _truth(written)


def _truth(value: str) -> str:
    return value.capitalize() if value.lower() in ("true", "false") else value
