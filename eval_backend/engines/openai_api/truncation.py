"""Finds the prompts that a server cuts to fit its window without saying so, as Ollama does.

Only `usage.prompt_tokens` shows it, and only beside another count: we do not have the server's tokenizer.
"""

from collections.abc import Sequence

from eval_backend.engines.openai_api.asking import QUESTION
from eval_backend.engines.openai_api.connection import Body, Connection
from eval_backend.engines.openai_api.handshake import Habits
from eval_backend.engines.openai_api.replies import Reply
from eval_backend.engines.protocol import Chat, Message

SMALLEST_WINDOW = 256
BYTES_PER_TOKEN = 2  # about half of what English takes, and no more than digits and JSON do
TOKENS_PER_MESSAGE = 8
WORD = " word"  # at least one token


class TruncationCheck:
    def __init__(self, habits: Habits) -> None:
        self._habits = habits
        self._whole_up_to = SMALLEST_WINDOW  # prompts of this many tokens are known not to be cut
        self._cuts: bool | None = None  # unknown until a prompt has been too long for it

    def knows_enough(self, chats: Sequence[Chat]) -> bool:
        return self._cuts is not None or all(_most_tokens(chat) <= self._whole_up_to for chat in chats)

    async def learn(self, chats: Sequence[Chat], connection: Connection) -> None:
        """Sends filler that is longer than any of these chats, and sees whether all of it is counted."""
        words = max(map(_most_tokens, chats)) * 5 // 4  # with room for later batches
        counted = await self._count_filler(connection, words)
        if counted >= words:
            self._whole_up_to = words
        elif not counted:  # it refuses what is too long, or counts nothing
            self._cuts = False
        else:
            # Counts that are made up, or leave out what is cached, show nothing.
            few, more = [await self._count_filler(connection, words) for words in (32, 40)]
            self._cuts = few >= 32 and more >= few + 8
            self._whole_up_to = max(self._whole_up_to, counted)

    def suspects(self, chat: Chat) -> bool:
        return bool(self._cuts) and _most_tokens(chat) > self._whole_up_to

    def lengthened(self, body: Body) -> Body:
        """The request with a few more words in its oldest turn, which goes first. Unless it is cut, more is counted."""
        messages = [dict(message) for message in body["messages"]]
        oldest = next((message for message in messages if message["role"] != "system"), messages[0])
        oldest["content"] += WORD * 8
        return {**body, "messages": messages, self._habits.dialect.token_limit: self._habits.short_reply.max_new_tokens}

    async def _count_filler(self, connection: Connection, words: int) -> int:
        chat = (Message("user", f"Skip this:{WORD * words}"), Message("assistant", "Skipped."), *QUESTION)
        reply = await connection.send(self._habits.dialect.body(chat, self._habits.short_reply))
        return reply.prompt_tokens if isinstance(reply, Reply) else 0


def _most_tokens(chat: Chat) -> int:
    size = sum(len(message.content.encode(errors="replace")) for message in chat)
    return size // BYTES_PER_TOKEN + TOKENS_PER_MESSAGE * len(chat)
