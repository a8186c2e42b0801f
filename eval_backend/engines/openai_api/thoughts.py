"""Turns a reply into one text, its thought first and in tags, however the server sent the thought."""

from typing import Literal

from eval_backend.engines.openai_api.replies import Reply, ReplyMessage
from eval_backend.engines.protocol import Generation

ThoughtStyle = Literal["none", "own-field", "in-tags", "opened-by-template"]

OPEN, CLOSE = "<think>", "</think>"


def thought_style(message: ReplyMessage) -> ThoughtStyle:
    if message.trace:
        return "own-field"
    thought, closed, _ = (message.content or "").lstrip().partition(CLOSE)
    if not thought.removeprefix(OPEN).strip():
        return "none"
    return "in-tags" if thought.startswith(OPEN) else "opened-by-template" if closed else "none"


def read_generation(reply: Reply, style: ThoughtStyle, stops: tuple[str, ...], echo: str = "") -> Generation:
    """`style` is how this server's thoughts look, and `echo` a prefill that it repeats."""
    message, finish = reply.choice.message, reply.choice.finish_reason
    cut_off = finish == "length" or (message.content is None and finish != "stop")
    content = (message.content or "").removeprefix(echo)
    if message.trace:
        # A tag inside the trace would pass the rest of it off as the answer.
        thought = message.trace.replace(CLOSE, " ").removeprefix(OPEN)
        lead, answer = (OPEN + thought, "") if cut_off and not content else (OPEN + thought + CLOSE, content)
    elif CLOSE in content or content.lstrip().startswith(OPEN) or style == "opened-by-template":
        thought, closed, answer = content.lstrip().removeprefix(OPEN).partition(CLOSE)
        lead = OPEN + thought + closed
    else:
        lead, answer = "", content
    # Leading blank lines would stop a reply before it says anything.
    start = len(answer) - len(answer.lstrip())
    ends = [found + len(stop) for stop in stops if stop and (found := answer.find(stop, start)) >= 0]
    return Generation(lead + answer[: min(ends, default=None)], reply.completion_tokens, cut_off and not ends)
