"""Learns from a few short requests what a server takes and does, so that every item is treated alike."""

from dataclasses import dataclass, field, replace
from typing import Literal

from eval_backend.engines.openai_api.asking import ONE_TOKEN_PREFILL, QUESTION, confirm
from eval_backend.engines.openai_api.connection import Body, Connection, Refusal
from eval_backend.engines.openai_api.dialect import PREFILL_FLAGS, Dialect, optional_parameters
from eval_backend.engines.openai_api.replies import Reply
from eval_backend.engines.openai_api.thoughts import ThoughtStyle, thought_style
from eval_backend.engines.protocol import Decoding, Message
from submissions.errors import ServerError

PrefillStyle = Literal["continued", "continued-and-echoed", "not-continued", "unverifiable"]

# For a model whose hidden thought uses up a tiny limit, which some servers answer with a refusal.
ROOMY = Decoding(4096)
# Older servers ignore the second name without a word. Models that insist on it also refuse a limit of one token.
TOKEN_LIMITS = (
    ("max_tokens", Decoding(1)),
    ("max_tokens", ROOMY),
    ("max_completion_tokens", Decoding(16)),
    ("max_completion_tokens", ROOMY),
)
# A thought that the template opened can only be told by its closing tag.
THOUGHT_BUDGETS = (512, 64, ROOMY.max_new_tokens)
EFFORTS_OFF, EFFORTS_ON = ("none", "minimal"), ("medium",)
WIDTHS = (20, 5)


@dataclass(frozen=True)
class Habits:
    dialect: Dialect
    short_reply: Decoding  # the shortest that it can be asked for
    served_model: str
    prefill: PrefillStyle
    thought_when_off: ThoughtStyle
    thought_when_on: ThoughtStyle
    top_logprobs: int  # 0 where it gives none


async def learn_habits(connection: Connection) -> Habits:
    handshake = _Handshake(connection)
    await handshake.find_parameters()
    when_off, when_on = await handshake.find_thought(thinking=False), await handshake.find_thought(thinking=True)
    if when_off == "hidden":
        handshake.short_reply = ROOMY
    if isinstance(plain := await connection.send(handshake.plain_body()), Refusal):
        raise _unusable(plain)
    prefill, width = await handshake.find_prefill(plain), await handshake.find_width()
    return Habits(handshake.dialect, handshake.short_reply, plain.model or "", prefill, when_off, when_on, width)


@dataclass
class _Handshake:
    """Each step refines `dialect`."""

    connection: Connection
    dialect: Dialect = field(default_factory=Dialect)
    short_reply: Decoding = TOKEN_LIMITS[0][1]

    def plain_body(self) -> Body:
        return self.dialect.body(QUESTION, self.short_reply)

    async def find_parameters(self) -> None:
        """Adds them one by one, since no two servers word a refusal alike, and some refuse only a combination."""
        if not (refusal := await self._refusal_of(self.dialect)):
            return
        optional = optional_parameters(self.short_reply, 0)
        for token_limit, self.short_reply in TOKEN_LIMITS:
            self.dialect = Dialect(token_limit, frozenset(optional))
            if not (again := await self._refusal_of(self.dialect)):
                break
            refusal = again
        else:
            raise _unusable(refusal)
        for name in optional:
            wider = replace(self.dialect, refused=self.dialect.refused - {name})
            if not await self._refusal_of(wider):
                self.dialect = wider

    async def find_thought(self, *, thinking: bool) -> ThoughtStyle:
        """Where the template's switch does not get what is asked, `reasoning_effort` is tried."""
        first = await self._thought_in(self.dialect, thinking)
        if isinstance(first, Refusal):
            if not thinking:
                raise _unusable(first)
            first = "none"
        if (first != "none") == thinking:
            return first
        for effort in EFFORTS_ON if thinking else EFFORTS_OFF:
            dialect = replace(self.dialect, effort_on=effort) if thinking else replace(self.dialect, effort_off=effort)
            style = await self._thought_in(dialect, thinking)
            if not isinstance(style, Refusal) and (style != "none") == thinking:
                self.dialect = dialect
                return style
        return first

    async def find_prefill(self, plain: Reply) -> PrefillStyle:
        """A continued prefill of one token adds one to the prompt. A closed turn adds more, a dropped one none."""
        chat = (*QUESTION, Message("assistant", ONE_TOKEN_PREFILL))
        if isinstance(reply := await self._try(self.dialect.body(chat, self.short_reply)), Refusal):
            self.dialect = replace(self.dialect, refused=self.dialect.refused | set(PREFILL_FLAGS))
            reply = await self._try(self.dialect.body(chat, self.short_reply))
        if isinstance(reply, Refusal):
            return "not-continued"
        if not plain.prompt_tokens:
            return "unverifiable"
        if reply.prompt_tokens != plain.prompt_tokens + 1:
            return "not-continued"
        echoed = str(reply.choice.message.get("content")).startswith(ONE_TOKEN_PREFILL)
        return "continued-and-echoed" if echoed else "continued"

    async def find_width(self) -> int:
        for width in WIDTHS:
            if isinstance(reply := await self._try(self.dialect.scoring_body(QUESTION, width)), Reply):
                # Some servers list the sampled token alone, which says nothing of the other labels.
                return width if len(reply.choice.candidates) >= min(WIDTHS) else 0
        return 0

    async def _refusal_of(self, dialect: Dialect) -> Refusal | None:
        """Of a greedy request or a sampled one, since a server may let a neutral value pass."""
        for decoding in (self.short_reply, replace(self.short_reply, temperature=0.6, top_p=0.95, top_k=20)):
            if isinstance(outcome := await self.connection.send(dialect.body(QUESTION, decoding)), Refusal):
                # A crash is not taken for a refusal: a passing fault would switch a setting off for the whole run.
                if outcome.crashed:
                    raise _unusable(outcome)
                return outcome
        return None

    async def _thought_in(self, dialect: Dialect, thinking: bool) -> ThoughtStyle | Refusal:
        for budget in THOUGHT_BUDGETS:
            reply = await self._try(dialect.body(QUESTION, Decoding(budget, thinking=thinking)))
            if isinstance(reply, Reply):
                return thought_style(reply)
            refusal = reply
            if refusal.crashed:
                break
        return refusal

    async def _try(self, body: Body) -> Reply | Refusal:
        """Some servers crash on what they cannot do. That is a refusal only while they answer a plain request."""
        outcome = await self.connection.send(body)
        if isinstance(outcome, Refusal) and outcome.crashed:
            return await confirm(self.connection, body, outcome, control=self.plain_body())
        return outcome


def _unusable(refusal: Refusal) -> ServerError:
    return ServerError(
        f"The server cannot answer a plain question ({refusal.reason}). Check the model's name and the base URL."
    )
