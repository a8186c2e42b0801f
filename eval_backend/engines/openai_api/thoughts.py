"""Tells whether and how a server's model thinks, from one reply."""

from dataclasses import replace
from typing import Literal

from eval_backend.engines.openai_api.replies import Reply
from eval_backend.engines.protocol import Decoding, Generation
from eval_backend.engines.text import ReplyReader, read_message

ThoughtStyle = Literal["none", "own-field", "in-tags", "opened-by-template", "hidden"]

# Tokens of markup that a server counts and does not show, such as an empty thought's.
UNSHOWN_TOKENS = 16


def read_generation(
    reply: Reply, style: ThoughtStyle = "none", decoding: Decoding | None = None, echo: str = ""
) -> Generation:
    """`style` is how this server's thoughts look, and `echo` a prefill that it repeats."""
    reader, choice = ReplyReader(decoding, in_thought=style == "opened-by-template"), reply.choice
    read = read_message(
        reader, choice.message, choice.finish_reason, reply.completion_tokens, reply.prompt_tokens, echo
    )
    # Only a thought that the server hides can use up the tokens and leave nothing to show.
    return replace(read, ends_in_thought=True) if read.cut_off and not read.text else read


def thought_style(reply: Reply) -> ThoughtStyle:
    read, content = read_generation(reply), reply.choice.message.get("content")
    if not read.thought:
        # No token is shorter than a byte.
        unshown = reply.completion_tokens - len(read.text.encode())
        thinks = (reply.reasoning_tokens and not read.read_from) or read.ends_in_thought or unshown > UNSHOWN_TOKENS
        return "hidden" if thinks else "none"
    if not isinstance(content, str) or not ReplyReader().split(content).thought:
        return "own-field"
    before, first_line, _ = content.partition(read.thought.splitlines()[0])
    return "in-tags" if ReplyReader().split(before + first_line).in_thought else "opened-by-template"
