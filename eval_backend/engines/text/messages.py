"""Reads the message of a chat completion, wherever in it a server has put the thought, the text and the calls."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from eval_backend.engines.protocol import Generation
from eval_backend.engines.text.arguments import storable, written_calls
from eval_backend.engines.text.reader import ReplyReader
from eval_backend.engines.text.thoughts import without_markers

PARTS, REASONING_FIELD, TOOL_CALLS = "content parts", "reasoning field", "tool_calls field"
_THOUGHT_FIELDS = ("reasoning", "reasoning_content", "thinking", "reasoning_text", "reasoning_details")
_OUT_OF_TOKENS = ("length", "max_tokens", "model_length", "max_output_tokens")
_FINISHED = ("stop", "end_turn", "eos", "eos_token", "stop_sequence", "tool_calls", "function_call")


def read_message(
    reader: ReplyReader,
    message: Mapping[str, Any],
    finish_reason: str | None,
    n_tokens: int = 0,
    prompt_tokens: int = 0,
    echo: str = "",
) -> Generation:
    """`message` is as the server sent it, and `echo` is a prefill that this server repeats."""
    content = message.get("content")
    parts = content if isinstance(content, list) else [content]
    traces = [_words(message.get(field)) for field in _THOUGHT_FIELDS] + [_words([*filter(_is_thought, parts)])]
    trace = storable(next((trace for trace in traces if trace.strip()), ""))
    text = _words([part for part in parts if not _is_thought(part)]).removeprefix(echo) or _words(
        message.get("refusal")
    )
    listed = message.get("tool_calls")
    calls = list(written_calls([*(listed if isinstance(listed, list) else ()), *parts, message.get("function_call")]))
    finish = (finish_reason or "").lower()
    cut_off = finish in _OUT_OF_TOKENS or (content is None and not calls and finish not in _FINISHED)
    place = TOOL_CALLS if calls else PARTS if isinstance(content, list) else ""

    if trace and not text.strip() and not calls and finish in _FINISHED:
        # The server waited in vain for a thought to close, and so took the whole reply for one. No stop applies, since
        # what follows may take an answer back.
        whole = ReplyReader().read(trace.removeprefix(echo), n_tokens, False, prompt_tokens)
        return replace(whole, read_from=REASONING_FIELD)
    if trace or calls:
        reader = replace(reader, in_thought=False)
    raw = "\n".join([*calls, text] if text.strip() else calls) if calls else text
    reply = (replace(reader, decoding=None) if calls else reader).read(raw, n_tokens, cut_off, prompt_tokens)
    # Some servers send the thought both in its field and in the text.
    thoughts = dict.fromkeys(filter(None, [without_markers(trace), reply.thought]))
    unfinished = reply.ends_in_thought or bool(trace and not reply.text.strip())
    return replace(reply, thought="\n\n".join(thoughts), ends_in_thought=unfinished, read_from=place)


def _is_thought(part: Any) -> bool:
    if not isinstance(part, Mapping):
        return False
    return part.get("thought") is True or any(word in str(part.get("type")) for word in ("thinking", "reasoning"))


def _words(value: Any) -> str:
    """The text in a string, a part, or a list of parts, however they are nested."""
    if isinstance(value, Mapping):
        inner = (value.get(key) for key in ("text", "thinking", "reasoning", "summary", "content", "refusal"))
        return next(filter(None, map(_words, inner)), "")
    if isinstance(value, list):
        return "".join(map(_words, value))
    return value if isinstance(value, str) else ""
