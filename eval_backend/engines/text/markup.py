"""What one model's tokenizer declares about its replies: its special tokens, and its response template."""

import re
from contextlib import suppress
from typing import Any

from eval_backend.engines.text.arguments import written_calls
from eval_backend.engines.text.thoughts import Sections, without_markers

_THOUGHT_FIELDS = ("reasoning_content", "thinking", "reasoning")
# A server may leave these in the text.
_USUAL_TOKENS = r"<\|\w{1,40}\|>|<｜[\w▁]{1,40}｜>|<(?:pad|eos|bos|/s|end_of_turn|turn\|)>"


class Markup:
    """Without a tokenizer, as for a server or a stored reply, only the usual shapes of special tokens are known."""

    def __init__(self, tokenizer: Any = None) -> None:
        added = tokenizer.added_tokens_decoder.values() if tokenizer is not None else ()
        specials = sorted({token.content for token in added if token.special and token.content}, key=len, reverse=True)
        self._special = re.compile("|".join([*map(re.escape, specials), _USUAL_TOKENS]))
        self._tokenizer: Any = tokenizer if getattr(tokenizer, "response_template", None) else None

    def without_special_tokens(self, text: str) -> str:
        return self._special.sub("", text)

    def declared_sections(self, raw: str, prompt: str) -> Sections | None:
        """The reply as its model's response template reads it. None if there is none, or if it cannot read this one."""
        if self._tokenizer is None:
            return None
        regions = self._regions(raw, prompt)
        thoughts = [text for field, text in regions if field in _THOUGHT_FIELDS]
        if not thoughts and not any(field == "tool_calls" for field, _ in regions):
            return None
        texts = [text for field, text in regions if field in ("content", "tool_calls")]
        thought, text = "\n\n".join(filter(None, thoughts)), "\n\n".join(filter(None, texts))
        return Sections(without_markers(thought), text, regions[-1][0] in _THOUGHT_FIELDS)

    def _regions(self, raw: str, prompt: str) -> list[tuple[str, str]]:
        """Each field with its text, in order. `parse_response` itself keeps only the last stretch of a field."""
        events: list[dict[str, Any]] = []
        # The template comes with the model, and raises on a call that is malformed or not yet whole.
        with suppress(Exception):
            parser = self._tokenizer.get_response_parser(prefix=prompt)
            events += parser.feed(raw)
            events += parser.finalize()[1]
        return [
            (event["field"], _as_text(event["field"], event["value"]))
            for event in events
            if event["type"] == "region_close"
        ]


def _as_text(field: str, value: Any) -> str:
    if field != "tool_calls":
        return str(value).strip()
    return "\n".join(written_calls(value if isinstance(value, list) else [value]))
