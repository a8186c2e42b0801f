"""Keeps in a row what is needed to read its reply again, and gives that reply back."""

from dataclasses import replace
from typing import Any

from eval_backend.engines.protocol import Generation
from eval_backend.engines.text import read_reply
from submissions.store.tables import Row


def particulars(reply: Generation) -> dict[str, Any]:
    """For a row's `extra`: what its text and thought do not tell."""
    known = {"n_tokens": reply.n_tokens, "cut_off": reply.cut_off, "read_from": reply.read_from}
    return {name: value for name, value in known.items() if value}


def stored_reply(row: Row, budget: int, thought: str | None) -> Generation:
    """`thought` is the row's, where its `reasoning` is one. `budget` is the mode's `max_new_tokens`.

    A row from before `particulars` may have a thought in its reply, and says it was cut off only if it has no answer.
    """
    n_tokens = row.extra.get("n_tokens", 0)
    cut_off = row.extra.get("cut_off") or "cut_off" in (row.outcome, row.parse_method)
    reply = reread(row.reply or "", thought, n_tokens, cut_off or (n_tokens == budget and not thought))
    return replace(reply, read_from=row.extra.get("read_from", ""))


def reread(text: str, thought: str | None, n_tokens: int, cut_off: bool) -> Generation:
    reply = read_reply(text, n_tokens, cut_off)
    thoughts = "\n\n".join(filter(None, [thought, reply.thought]))
    # A thought that went unnoticed was ended by a stop or by the answer's budget.
    return replace(reply, thought=thoughts, cut_off=reply.cut_off or reply.ends_in_thought)
