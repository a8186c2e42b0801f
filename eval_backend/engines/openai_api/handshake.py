"""Learns from a few short requests what a server takes and does, so that every item is treated alike."""

from dataclasses import dataclass, replace
from typing import Literal

from eval_backend.engines.openai_api.connection import Connection, Refusal
from eval_backend.engines.openai_api.dialect import PREFILL_FLAGS, Dialect, optional_parameters
from eval_backend.engines.openai_api.replies import Reply
from eval_backend.engines.openai_api.thoughts import ThoughtStyle, thought_style
from eval_backend.engines.protocol import Chat, Decoding, Message
from submissions.errors import PrefboardError, ServerError

PrefillStyle = Literal["continued", "continued-and-echoed", "not-continued", "unverifiable"]

QUESTION: Chat = (Message("user", "What is 2 + 2? Reply with the number only."),)
ONE_TOKEN_PREFILL = "The"
# Older servers ignore the second name without a word. Models that insist on it also refuse a tiny limit.
SHORT_REPLIES = {"max_tokens": Decoding(1), "max_completion_tokens": Decoding(16)}
# A thought that the template opened can only be told by its closing tag.
THOUGHT_BUDGETS = (512, 64)
WIDTHS = (20, 5)


@dataclass(frozen=True)
class Habits:
    dialect: Dialect
    served_model: str
    prefill: PrefillStyle
    thought_when_off: ThoughtStyle
    thought_when_on: ThoughtStyle
    top_logprobs: int  # 0 where it gives none


async def learn_habits(connection: Connection) -> Habits:
    dialect, plain = await _find_dialect(connection)
    dialect, prefill = await _find_prefill(connection, dialect, plain)
    return Habits(
        dialect,
        plain.model or "",
        prefill,
        thought_when_off=await _find_thought(connection, dialect, thinking=False),
        thought_when_on=await _find_thought(connection, dialect, thinking=True),
        top_logprobs=await _find_width(connection, dialect),
    )


async def _find_dialect(connection: Connection) -> tuple[Dialect, Reply]:
    """Tries parameters one by one, since no two servers word a refusal alike."""

    async def ask(dialect: Dialect) -> Reply | Refusal:
        outcome = await connection.send(dialect.body(QUESTION, SHORT_REPLIES[dialect.token_limit]))
        # A crash is not taken for a refusal: a passing fault would switch a setting off for the whole run.
        if isinstance(outcome, Refusal) and outcome.crashed:
            raise _unusable(outcome)
        return outcome

    optional = frozenset(optional_parameters(Decoding(1), 0))
    if isinstance(reply := await ask(Dialect()), Reply):
        return Dialect(), reply
    for token_limit in SHORT_REPLIES:
        if isinstance(reply := await ask(Dialect(token_limit, optional)), Reply):
            alone = {name: await ask(Dialect(token_limit, optional - {name})) for name in sorted(optional)}
            dialect = Dialect(token_limit, frozenset(name for name in alone if isinstance(alone[name], Refusal)))
            if isinstance(reply := await ask(dialect), Reply):
                return dialect, reply
    raise _unusable(reply)


async def _find_prefill(connection: Connection, dialect: Dialect, plain: Reply) -> tuple[Dialect, PrefillStyle]:
    """A continued prefill of one token adds one token to the prompt. A closed turn adds more, a dropped one none."""
    chat, decoding = (*QUESTION, Message("assistant", ONE_TOKEN_PREFILL)), SHORT_REPLIES[dialect.token_limit]
    if isinstance(reply := await connection.send(dialect.body(chat, decoding)), Refusal):
        dialect = replace(dialect, refused=dialect.refused | set(PREFILL_FLAGS))
        reply = await connection.send(dialect.body(chat, decoding))
    if isinstance(reply, Refusal):
        return dialect, "not-continued"
    if not plain.prompt_tokens:
        return dialect, "unverifiable"
    if reply.prompt_tokens != plain.prompt_tokens + 1:
        return dialect, "not-continued"
    echoed = (reply.choice.message.content or "").startswith(ONE_TOKEN_PREFILL)
    return dialect, "continued-and-echoed" if echoed else "continued"


async def _find_thought(connection: Connection, dialect: Dialect, *, thinking: bool) -> ThoughtStyle:
    for budget in THOUGHT_BUDGETS:
        reply = await connection.send(dialect.body(QUESTION, Decoding(budget, thinking=thinking)))
        if isinstance(reply, Reply):
            return thought_style(reply.choice.message)
        refusal = reply
    if thinking and not refusal.crashed:
        return "none"
    raise _unusable(refusal)


async def _find_width(connection: Connection, dialect: Dialect) -> int:
    for width in WIDTHS:
        if isinstance(reply := await connection.send(dialect.scoring_body(QUESTION, width)), Reply):
            # Some servers list the sampled token alone, which says nothing of the other labels.
            return width if len(reply.choice.candidates) >= min(WIDTHS) else 0
    return 0


def _unusable(refusal: Refusal) -> PrefboardError:
    return ServerError(
        f"The server cannot answer a plain question ({refusal.reason}). Check the model's name and the base URL."
    )
