"""Finds the tool calls in a text: as in Python, as JSON with the name inside or before it, or as XML."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from eval_backend.engines.protocol import ToolCall
from eval_backend.engines.text.arguments import (
    Arguments,
    json_arguments,
    keyword_arguments,
    load_json,
    split_brackets,
    storable,
    xml_arguments,
)

# Only so many openings are tried, since each may be read to the end of the reply.
MOST_OPENINGS = 200
MOST_NESTING = 8
_NAME_KEYS = ("name", "tool", "function", "domain", "tool_name", "function_name", "action", "api", "recipient_name")
_ARGUMENT_KEYS = ("arguments", "args", "parameters", "params", "input", "action_input", "tool_input", "kwargs")
_REMARK_KEYS = ("reasoning", "reasoning_tokens", "raw_content", "model_name", "evaluation_result", "thought")

_NAME = r"[A-Za-z_]\w{0,80}+"
_CAMEL_CASE = r"[A-Z][a-z\d]++(?:[A-Z_]\w*+)"
_OPENING = re.compile(
    rf"""<(?:function|[^<>/]{{0,20}}invoke)(?:=|\s++name=)["']?(?:functions\.)?(?P<xml>{_NAME})["']?\s*+>(?!\s*+\{{)"""
    rf"|(?:<\w{{0,12}}tool_call>\s*+|\b)(?P<keyed>{_NAME})(?=\s*+<\w{{0,12}}arg_key>)"
    rf"|<(?:tool_|function_)?name>(?P<labelled>{_NAME})</\w{{4,13}}>(?=\s*+<\w++>\s*+<)"
    rf"|<(?P<element>{_CAMEL_CASE})(?:>(?=\s*+<)|\s++(?=\w++=))"
    rf"|\{{(?P<braced>{_NAME})\}}\s*+\(|\b(?P<name>{_NAME})(?:\.call)?(?P<gap>[ \t]*+)\("
    r"""|\{(?=\s*+(?:\}|(?:"[^"\n]{0,80}+"|'[^'\n]{0,80}+'|\w++)\s*+[:=]))"""
)
_XML_END = re.compile(r"</(?:function|[^<>]{0,20}invoke|[^<>]{0,12}tool_call)>")
_STARTS_ARGUMENTS = re.compile(r"""\s*+(?:["']?\w++["']?\s*+=|(?:\*\*)?\{)""")
# Each ends where the arguments' object begins. The first group is the function's name.
_TOKEN = r"<[|｜][^<>]{1,40}[|｜]>"
_FENCE = r"\s*+(?:(?:```)?json\s*+|```\s*+)?"
_MARKED_HEADS = [
    re.compile(head + r"\Z")
    for head in (
        rf"""<function(?:=|\s++name=)["']?(?:functions\.)?({_NAME})["']?>?\s*+""",
        rf"({_NAME})(?:\[CALL_ID\]\w{{1,40}})?\[ARGS\]\s*+",
        rf"functions\.([A-Za-z_]\w{{0,80}}?)(?::\d{{1,3}}|commentary)?(?:\s|{_TOKEN}|commentary|json|code){{0,12}}",
        rf"(?:<[|｜]tool.sep[|｜]>|<tool_sep>|<\|?tool_call>(?:call:)?|\bcall:|\[TOOL_CALLS\])\s*+({_NAME}){_FENCE}",
        rf"({_NAME})(?:<[|｜]tool.sep[|｜]>|<tool_sep>){_FENCE}",
        rf"(?i:action|function|tool)\W?:\s*+({_NAME})\s*+\W?(?i:action input|arguments|args|parameters)\W?:{_FENCE}",
        rf"<(?:tool_|function_)?name>({_NAME})</\w{{4,13}}>\s*+<\w++>{_FENCE}",
        rf"\bfunction([A-Z]\w{{0,80}}+)\n{_FENCE}",
        rf"(?<![\\\w])({_NAME})",
    )
]
# With only words between them, a name must look like code.
_LOOSE_HEAD = re.compile(
    rf"(?:\b({_CAMEL_CASE}|[a-z]++(?:[A-Z]|_[a-z])\w*+)|`({_NAME})`)[^\w{{}}()]{{0,12}}"
    r"(?:(?:with|and|the|these|following|function|tool|arguments|args|parameters|input|json|python)\W{1,12}){0,6}\Z",
)


class Stretch(NamedTuple):
    """Text that has the shape of a call, or of its beginning."""

    spelling: str
    name: str | None  # None for JSON, whose name stands inside it or before it
    start: int
    body: int  # where its arguments begin
    end: int | None  # None until it closes


def stretches(text: str) -> Iterator[Stretch]:
    for opening in islice(_OPENING.finditer(text), MOST_OPENINGS):
        start, body = opening.span()
        if name := opening["xml"] or opening["keyed"] or opening["labelled"] or opening["element"]:
            closing = (re.compile(f"</{name}>|/>") if opening["element"] else _XML_END).search(text, body)
            yield Stretch("xml", name, start, body, closing.end() if closing else None)
        elif name := opening["name"] or opening["braced"]:
            end = split_brackets(text, body)[1]
            # Not an aside, as in "BookInn (for rooms)".
            if _STARTS_ARGUMENTS.match(text, body) or (end is not None and not opening["gap"]):
                yield Stretch("call", name, start, body, end)
        else:
            yield Stretch("json", None, start, start, split_brackets(text, body)[1])


def find_calls(text: str) -> Iterator[ToolCall]:
    """Every whole call, in order. What is quoted in a call's values is none, nor is a part of unfinished JSON."""
    done = 0
    for spelling, name, start, body, end in stretches(text):
        if start < done:
            continue
        if end is None and spelling == "json":
            end = _end_of_wrapping(text, start)
            if end is None:
                return
        if end is None:
            continue
        if name is None:
            calls = list(_json_calls(text, start, end))
        else:
            arguments = xml_arguments(text[body:end]) if spelling == "xml" else _bracketed_arguments(text, body)
            calls = [ToolCall(name, arguments, spelling, start, end)]
        yield from calls
        if spelling == "json" or any(call.arguments for call in calls):
            done = end


def _end_of_wrapping(text: str, start: int) -> int | None:
    """A model that closes its tag has finished the call, even if a brace is missing."""
    closing = _XML_END.search(text, start)
    return closing.start() if closing and text[start : closing.start()].rstrip().endswith("}") else None


def _bracketed_arguments(text: str, body: int) -> Arguments:
    parts, _ = split_brackets(text, body)
    if len(parts) == 1 and (only := parts[0].strip().removeprefix("**")).startswith("{"):
        return json_arguments(only)
    return keyword_arguments(parts)


def _json_calls(text: str, start: int, end: int) -> Iterator[ToolCall]:
    value = load_json(text[start:end])
    value = value if isinstance(value, dict) else {}
    heads = (pattern.search(text, max(0, start - 200), start) for pattern in (*_MARKED_HEADS, _LOOSE_HEAD))
    head = next((found for found in heads if found and found[1] != "json"), None)
    named = list(_named_calls(value))
    # An object that has both a name and arguments is a call in itself. One with a name alone may have a slot so called.
    keys = {str(key).lower() for key in value}
    if head and not (keys & {*_NAME_KEYS} and keys & {*_ARGUMENT_KEYS}) and not (named and head.re is _LOOSE_HEAD):
        nested = [value[key] for key in _ARGUMENT_KEYS if isinstance(value.get(key), dict)]
        is_keyword = _STARTS_ARGUMENTS.match(text, start + 1)
        arguments = _bracketed_arguments(text, start + 1) if is_keyword else json_arguments((nested or [value])[0])
        yield ToolCall(next(filter(None, head.groups())), arguments, "json", head.start(), end)
    else:
        yield from (ToolCall(name, arguments, "json", start, end) for name, arguments in named)


def _named_calls(value: Any, depth: int = 0) -> Iterator[tuple[str, Arguments]]:
    """The calls in JSON that names its functions, in any of the shapes that models write."""
    if depth > MOST_NESTING:
        return
    if isinstance(value, str):
        yield from ((call.name, call.arguments) for call in find_calls(value) if call.arguments)
    if isinstance(value, list):
        for entry in value:
            yield from _named_calls(entry, depth + 1)
    if not isinstance(value, dict):
        return
    members = {key: member for key, member in value.items() if str(key).lower() not in _REMARK_KEYS}
    by_role = {str(key).lower(): key for key in members}
    naming = next((by_role[key] for key in _NAME_KEYS if isinstance(members.get(by_role.get(key)), str)), None)
    if naming is not None and "(" not in members[naming]:
        nested = [members[by_role[key]] for key in _ARGUMENT_KEYS if key in by_role]
        beside = {key: member for key, member in members.items() if key != naming}
        name = storable(members[naming]).removeprefix("functions.")
        yield name, json_arguments(nested[0] if nested else beside)
        return
    for key, member in members.items():
        entries = member if isinstance(member, list) else [member]
        wraps = re.fullmatch(r"(?:\w*_)?(?:calls?|functions?|tools?|uses?|answer|output|response)", str(key), re.I)
        if wraps or not all(isinstance(entry, dict) for entry in entries):
            yield from _named_calls(member, depth + 1)
        else:
            yield from ((storable(key), json_arguments(entry)) for entry in entries)
