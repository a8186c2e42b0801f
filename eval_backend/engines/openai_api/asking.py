"""Puts one request to a server, and finds out whether a refusal is the request's fault or the server's."""

from collections.abc import Sequence

from eval_backend.engines.openai_api.connection import Body, Connection, Refusal
from eval_backend.engines.openai_api.replies import Reply
from eval_backend.engines.protocol import Chat, Message
from submissions.errors import ServerError

QUESTION: Chat = (Message("user", "What is 2 + 2? Reply with the number only."),)
ONE_TOKEN_PREFILL = "The"


async def ask(connection: Connection, bodies: Sequence[Body]) -> Reply | Refusal:
    """`bodies` ask the same with ever lower token limits, for a server whose window has no room for the first."""
    for body in bodies:
        outcome = await connection.send(body)
        if isinstance(outcome, Reply):
            return outcome
        refusal = outcome
        if refusal.crashed:
            break
    harmless = [
        {**message, "content": ONE_TOKEN_PREFILL if message["role"] == "assistant" else QUESTION[0].content}
        for message in body["messages"]
    ]
    return await confirm(connection, body, refusal, control={**body, "messages": harmless})


async def confirm(connection: Connection, body: Body, refusal: Refusal, control: Body) -> Reply | Refusal:
    """A request is blamed only if the server answers `control`, and then refuses the request once more."""
    if isinstance(answer := await connection.send(control), Refusal):
        raise ServerError(
            f"The server refuses these requests, whatever the item ({answer.reason}). "
            "Check its log and its context length, then run again to resume."
        )
    if refusal.too_long:
        return refusal
    # It may have recovered just in time for the control.
    return await connection.send(body)
