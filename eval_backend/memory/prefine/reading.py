"""Reads drafts and verdicts from replies that are JSON, or nearly. What a reply does not say is never supplied."""

import json
import re
from typing import NamedTuple

from eval_backend.memory.prefine.records import Draft, Verdict

_NAME = r"reasoning|implicit[_ ]?pref(?:erence)?|valid|feedback"
# Unquoted, a key must open its line or follow a comma or brace, so that "not valid: true only once" is none.
_KEY = re.compile(rf"""(?:["']|(?:^|[{{,])[ \t*-]*+)({_NAME})["'*]{{0,2}}[ \t]*+:""", re.IGNORECASE | re.MULTILINE)
# Models leave quotes unescaped, so one ends a value only where the object plainly goes on or ends.
_GOES_ON = r"""\s*+(?:\}|```|,?\s*+\Z|,\s*+["'][\w ]*+(?:["']\s*+:|["']?\Z))"""
_QUOTED = re.compile(rf"""(["'])(.*?)(?<!\\)\1(?={_GOES_ON})""", re.DOTALL)
_ESCAPE = re.compile(r"""\\(["'\\/])|\\[nrt]""")
_TRUTH = re.compile(r"(true|false)\b(?!\s*+(?:or\b|[/|]))", re.IGNORECASE)
_NO_SENTENCE = re.compile(r"true|false|null|none|[\[{].*|[\W\d_]*", re.IGNORECASE)


class _Value(NamedTuple):
    text: str = ""
    ended: bool = True

    @property
    def sentence(self) -> str:
        # JSON can spell half of a surrogate pair, which can be neither tokenised nor stored.
        words = " ".join(self.text.split()).encode(errors="replace").decode()
        return "" if _NO_SENTENCE.fullmatch(words) else words


def read_draft(reply: str, cut_off: bool) -> Draft | None:
    """Half a preference is none."""
    values = _values(reply)
    preference = values.get("implicit_pref", _Value())
    if not preference.sentence or (cut_off and not preference.ended):
        return None
    return Draft(values.get("reasoning", _Value()).sentence, preference.sentence)


def read_verdict(reply: str) -> Verdict | None:
    """Feedback that was cut off still helps, and is kept."""
    values = _values(reply)
    truth = _TRUTH.match(values.get("valid", _Value()).text)
    return Verdict(truth[1].lower() == "true", values.get("feedback", _Value()).sentence) if truth else None


def _values(reply: str) -> dict[str, _Value]:
    """Of a repeated key, the first counts."""
    values: dict[str, _Value] = {}
    for key, value in _from_json(reply) or _from_text(reply):
        values.setdefault("implicit_pref" if key.lower().startswith("implicit") else key.lower(), value)
    return values


def _from_json(reply: str) -> list[tuple[str, _Value]]:
    try:
        pairs, _ = json.JSONDecoder(strict=False, object_pairs_hook=list).raw_decode(reply, reply.index("{"))
    except (ValueError, RecursionError):
        return []
    return [(key, _Value(str(value))) for key, value in pairs if re.fullmatch(_NAME, key, re.IGNORECASE)]


def _from_text(reply: str) -> list[tuple[str, _Value]]:
    _, *parts = _KEY.split(reply)
    return [(key, _written(value)) for key, value in zip(parts[::2], parts[1::2], strict=True)]


def _written(value: str) -> _Value:
    value = value.lstrip("* \t\r\n")
    if quoted := _QUOTED.match(value):
        text, ended = quoted[2], True
    else:
        line, newline, _ = value.partition("\n")
        text, ended = line.strip("\"',} \r"), bool(newline)
    return _Value(_ESCAPE.sub(lambda escape: escape[1] or " ", text), ended)
