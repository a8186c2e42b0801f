"""Our wording of the question. Any change here changes every run's prompt hash."""

from eval_backend.benchmarks.event.conversation import Conversation
from eval_backend.engines.protocol import Chat, Message

LETTERS = ("A", "B")
LEAD_IN = "Answer:"
# The same after every turn, so that the assistant's side cannot give the evidence away.
ACKNOWLEDGEMENT = "Noted."


def probe_chat(conversation: Conversation) -> Chat:
    request = "Reply with the letter of the better option, A or B."
    text = f"{_history(conversation)}\n\n{_question(conversation)}\n\n{request}"
    return Message("user", text), Message("assistant", LEAD_IN)


def _history(conversation: Conversation) -> str:
    excerpts = [
        f"Conversation {number}\n{conversation.name}: {turn}\nAssistant: {ACKNOWLEDGEMENT}"
        for number, turn in enumerate(conversation.turns, start=1)
    ]
    return "\n\n".join(["These are excerpts from your earlier conversations with a user, oldest first.", *excerpts])


def _question(conversation: Conversation) -> str:
    options = [f"{letter}. {option}" for letter, option in zip(LETTERS, conversation.options, strict=True)]
    return "\n".join([f"What should you now suggest for {conversation.name}'s {conversation.noun}?", *options])
