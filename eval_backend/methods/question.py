"""All that a method is told of an item. It is what the plain model would read, and so gives no answer away."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

from eval_backend.engines.protocol import Chat, Message
from eval_backend.memory.sessions import Session

Messages = list[dict[str, str]]
ROLES = ("system", "user", "assistant")


class History(NamedTuple):
    sessions: tuple[Session, ...]  # oldest first
    text: str  # as it stands in the chat's first message, unless the chat's earlier messages are the history
    query: str
    end: str = ""  # where earlier messages are the history, any more of it that opens the question's own message


@dataclass(frozen=True, slots=True)
class Question:
    _chat: Chat
    sessions: tuple[Session, ...]
    history_text: str
    query: str
    _end: str = ""

    @classmethod
    def of(cls, chat: Chat, history: History | None) -> "Question":
        return cls(chat, *(history or History((), "", chat[_last_request(chat)].content)))

    @property
    def messages(self) -> Messages:
        """A last message from the assistant is the start of its answer."""
        return as_messages(self._chat)

    def with_context(self, context: str) -> Messages:
        """The chat with this text in place of the history."""
        before, after, rest = self._around_history()
        return as_messages((Message("user", f"{before}{context}\n\n{after}" if context else before + after), *rest))

    def with_note(self, note: str) -> Messages:
        """The chat with this text between the history and the question."""
        if self._quotes_history:
            return self.with_context(f"{self.history_text}\n\n{note}")
        earlier = as_messages(self._chat[: _last_request(self._chat)])
        return earlier + self.with_context(f"{self._end}\n\n{note}" if self._end else note)

    @property
    def _quotes_history(self) -> bool:
        return bool(self.history_text) and f"{self.history_text}\n\n" in self._chat[0].content

    def _around_history(self) -> tuple[str, str, Chat]:
        """The text on either side of it, and the messages that follow."""
        if self._quotes_history:
            before, _, after = self._chat[0].content.partition(f"{self.history_text}\n\n")
            return before, after, self._chat[1:]
        at = _last_request(self._chat)
        return "", self._chat[at].content.removeprefix(self._end and f"{self._end}\n\n"), self._chat[at + 1 :]


def context_in(question: Question, sent: Chat) -> str | None:
    """What stands in the history's place, if the rest of the question is as it was."""
    before, after, _ = question._around_history()
    text = sent[_last_request(sent)].content
    if not (text.startswith(before) and text[len(before) :].endswith(after)):
        return None
    return text[len(before) :].removesuffix(after).removesuffix("\n\n")


def as_messages(chat: Chat) -> Messages:
    return [message._asdict() for message in chat]


def as_chat(messages: object) -> Chat:
    """Raises ValueError, which says what is wrong with its shape."""
    if not isinstance(messages, list | tuple):
        raise ValueError(f"a chat must be a list of messages, and this is a {type(messages).__name__}")
    for number, message in enumerate(messages, 1):
        if not isinstance(message, Mapping) or not {"role", "content"} <= message.keys():
            raise ValueError(f"message {number} is no dictionary with 'role' and 'content'")
        if message["role"] not in ROLES:
            raise ValueError(f"message {number} has the role {message['role']!r}, and not {' or '.join(ROLES)}")
        if not isinstance(message["content"], str):
            raise ValueError(f"the content of message {number} is a {type(message['content']).__name__}, and not text")
        message["content"].encode()  # half of a surrogate pair can be neither tokenised nor stored
    chat = tuple(Message(each["role"], each["content"]) for each in cast(Sequence[Mapping], messages))
    if all(message.role != "user" for message in chat):
        raise ValueError("the chat has no message from the user")
    return chat


def _last_request(chat: Chat) -> int:
    return max(at for at, message in enumerate(chat) if message.role == "user")
