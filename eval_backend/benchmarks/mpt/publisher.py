"""Reads a reply by the publisher's rules, whose score is shown beside ours.

Every call and every value counts, a call ends at the first `)` of its line, and JSON must be the whole reply.
"""

import json
import re
from collections.abc import Iterator

from eval_backend.benchmarks.mpt.calls import as_text, json_calls

# The values given for each (function, slot).
Values = dict[tuple[str, str], set[str]]

_FENCE = re.compile(r"```(?:json)?", re.IGNORECASE)
_BRACED_NAME = re.compile(r"\{([A-Za-z_]\w*+)\}\s*+(?=\()")
_CALL = re.compile(r"(?<![A-Za-z_])([A-Za-z_]\w{0,200}+)\s*+\(([^)\n]{0,4000}+)\)")
# Up to a comma outside quotes. A quote that is never closed runs to the end.
_PART = re.compile(r"""(?:\\.|"(?:\\.|[^"])*+"?|'(?:\\.|[^'])*+'?|[^,])++""")


def all_values(text: str) -> Values:
    values: Values = {}
    for name, slot, value in _arguments(_BRACED_NAME.sub(r"\1", _FENCE.sub("", text))):
        values.setdefault((name, slot), set()).add(value)
    return values


def _arguments(text: str) -> Iterator[tuple[str, str, str]]:
    try:
        calls = list(json_calls(json.loads(text)))
    except (ValueError, RecursionError):
        calls = []
    for name, arguments in calls:
        yield from ((name, slot, as_text(value)) for slot, value in arguments.items() if value is not None)
    for name, inside in [] if calls else _CALL.findall(text):
        for slot, equals, value in (part.partition("=") for part in _PART.findall(inside)):
            if equals:
                yield name, slot.strip(), _value(value.strip())


def _value(written: str) -> str:
    if len(written) > 1 and written[0] == written[-1] and written[0] in "\"'":
        return written[1:-1]
    return written.capitalize() if written.lower() in ("true", "false") else written
