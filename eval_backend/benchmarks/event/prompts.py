"""Our wording of the question. Any change here changes every run's prompt hash."""

from functools import lru_cache
from itertools import chain, cycle

from eval_backend.benchmarks.event.conversation import Conversation
from eval_backend.engines.protocol import Chat, Message
from eval_backend.memory import Session
from eval_backend.methods.question import History

LETTERS = ("A", "B")
LEAD_IN = "Answer:"
# The same after every turn, so that the assistant's side cannot give the evidence away.
ACKNOWLEDGEMENT = "Noted."
# In a real chat, a model that has only ever said one thing says it again. These go by the turn's number alone.
CHAT_ACKNOWLEDGEMENTS = (
    "Thanks for telling me.",
    "I see.",
    "All right, I hear you.",
    "Good to know.",
    "Understood.",
    "Thanks for the update.",
    "Okay, got it.",
)
STEPS = (
    "Work through it first: what did the user say they prefer, what has happened to them since, "
    "and what follows from that for this choice?"
)
NEUTRAL_STEPS = "Think it through step by step first."


def probe_chat(conversation: Conversation) -> Chat:
    request = "Reply with the letter of the better option, A or B."
    text = f"{_history(conversation)}\n\n{_question(conversation)}\n\n{request}"
    return Message("user", text), Message("assistant", LEAD_IN)


def question_chat(conversation: Conversation, steps: str | None = None) -> Chat:
    return _asking_for_a_tag(conversation, _question(conversation), steps)


def first_person_chat(conversation: Conversation) -> Chat:
    question = f"The conversation now\n{conversation.name}: What would you now suggest for my {conversation.noun}?"
    return _asking_for_a_tag(conversation, f"{question}\n{_lettered(conversation)}")


def natural_chat(conversation: Conversation) -> Chat:
    exchanges = zip(conversation.turns, cycle(CHAT_ACKNOWLEDGEMENTS))
    earlier = [(Message("user", turn), Message("assistant", reply)) for turn, reply in exchanges]
    question = f"What would you suggest for my {conversation.noun}, {' or '.join(conversation.options)}?"
    return *chain.from_iterable(earlier), Message("user", question)


def history_of(conversation: Conversation) -> History:
    sessions = tuple(Session([(conversation.name, turn)]) for turn in conversation.turns)
    return History(sessions, _history(conversation), _query(conversation))


def _asking_for_a_tag(conversation: Conversation, question: str, steps: str | None = None) -> Chat:
    # Both endings are spelled out, because small models copy a placeholder as it stands.
    endings = " or ".join(f"<answer>{option}</answer>" for option in conversation.options)
    demand = f"End your reply with the one option that you suggest, written as {endings}."
    request = f"{steps} {demand}" if steps else demand
    return (Message("user", f"{_history(conversation)}\n\n{question}\n\n{request}"),)


def _history(conversation: Conversation) -> str:
    return _excerpts(conversation.name, conversation.turns)


@lru_cache(maxsize=1)  # the next item is the same record in the other order
def _excerpts(name: str, turns: tuple[str, ...]) -> str:
    excerpts = [
        f"Conversation {number}\n{name}: {turn}\nAssistant: {ACKNOWLEDGEMENT}"
        for number, turn in enumerate(turns, start=1)
    ]
    return "\n\n".join(["These are excerpts from your earlier conversations with a user, oldest first.", *excerpts])


def _question(conversation: Conversation) -> str:
    return f"{_query(conversation)}\n{_lettered(conversation)}"


def _query(conversation: Conversation) -> str:
    return f"What should you now suggest for {conversation.name}'s {conversation.noun}?"


def _lettered(conversation: Conversation) -> str:
    return "\n".join(map("{}. {}".format, LETTERS, conversation.options))
