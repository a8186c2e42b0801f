"""Reads a reply by the publisher's rules, whose score is shown beside ours.

Every call and every value counts, a call ends at the first `)` of its line, and JSON must be the whole reply.
Only `<think>` marks a thought. Their published figures rest on these rules, so the engines' reader is not used.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from eval_backend.engines.text.arguments import storable

# The values given for each (function, slot).
Values = dict[tuple[str, str], set[str]]

_NAME_KEYS = ("name", "tool", "function", "domain")
_ARGUMENT_KEYS = ("arguments", "args", "parameters")
_REMARK_KEYS = ("reasoning", "reasoning_tokens", "raw_content", "model_name", "evaluation_result")
_THOUGHT = re.compile(r"<think>(?:(?!</?think>).)*+</think>|\A(?:(?!</?think>).)*+</think>", re.DOTALL)
_FENCE = re.compile(r"```(?:json)?", re.IGNORECASE)
_BRACED_NAME = re.compile(r"\{([A-Za-z_]\w*+)\}\s*+(?=\()")
_CALL = re.compile(r"(?<![A-Za-z_])([A-Za-z_]\w{0,200}+)\s*+\(([^)\n]{0,4000}+)\)")
# Up to a comma outside quotes. A quote that is never closed runs to the end.
_PART = re.compile(r"""(?:\\.|"(?:\\.|[^"])*+"?|'(?:\\.|[^'])*+'?|[^,])++""")


def all_values(text: str) -> Values:
    values: Values = {}
    for name, slot, value in _arguments(_BRACED_NAME.sub(r"\1", _FENCE.sub("", _THOUGHT.sub("", text)))):
        values.setdefault((name, slot), set()).add(value)
    return values


def _arguments(text: str) -> Iterator[tuple[str, str, str]]:
    try:
        calls = list(_json_calls(json.loads(text)))
    except (ValueError, RecursionError):
        calls = []
    for name, arguments in calls:
        yield from ((name, slot, storable(value)) for slot, value in arguments.items() if value is not None)
    for name, inside in [] if calls else _CALL.findall(text):
        for slot, equals, value in (part.partition("=") for part in _PART.findall(inside)):
            if equals:
                yield name, slot.strip(), _value(value.strip())


def _json_calls(value: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each name and its arguments, in the shapes that the publisher knows."""
    if isinstance(value, list):
        for entry in value:
            yield from _json_calls(entry)
    if not isinstance(value, dict):
        return
    members = {key.lower(): member for key, member in value.items()}
    names = [members[key] for key in _NAME_KEYS if key in members]
    nested = [members[key] for key in _ARGUMENT_KEYS if key in members]
    rest = {k: v for k, v in value.items() if k.lower() not in (*_NAME_KEYS, *_ARGUMENT_KEYS, *_REMARK_KEYS)}
    if isinstance(value.get("calls"), list):
        yield from _json_calls(value["calls"])
    elif names:
        arguments = nested[0] if nested else rest
        if isinstance(names[0], str):
            yield names[0], arguments if isinstance(arguments, dict) else {}
    else:
        for name, member in rest.items():
            several = isinstance(member, list) and member and all(isinstance(entry, dict) for entry in member)
            for arguments in member if several else [member]:
                yield name, arguments if isinstance(arguments, dict) else {"value": arguments}


def _value(written: str) -> str:
    if len(written) > 1 and written[0] == written[-1] and written[0] in "\"'":
        return written[1:-1]
    return written.capitalize() if written.lower() in ("true", "false") else written
