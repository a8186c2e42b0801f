"""Our wording of the question. Any change here changes every run's prompt hash."""

import re
from itertools import product
from string import ascii_uppercase

from eval_backend.benchmarks.pev.records import CHOICE, NOUL, SCORE
from eval_backend.engines.protocol import Chat, Message
from eval_backend.memory import Session
from eval_backend.methods.question import History
from submissions.store.tables import Item

LEAD_IN = "Answer:"
# Many vocabularies spell " 1" as two tokens, and a server scores only the first. After a bracket, a digit is one.
DIGIT_LEAD_IN = "Answer: ("
_PAIRS = tuple(map("".join, product(ascii_uppercase, repeat=2)))
_CONTROL_TOKEN = re.compile(r"<\|([^|<>\s]+)\|>")


def labels_of(item: Item) -> tuple[str, ...]:
    """What the model is to say for each of the item's options."""
    kind, count = item.facets["type"], len(item.options)
    if kind == CHOICE:
        return tuple(ascii_uppercase[:count]) if count <= len(ascii_uppercase) else _PAIRS[:count]
    return ("No", "Yes") if kind == NOUL else item.options


def probe_chat(item: Item) -> Chat:
    lead_in = DIGIT_LEAD_IN if item.facets["type"] == SCORE else LEAD_IN
    return Message("user", f"{_question(item)}\n\nReply with {_allowed(item)}."), Message("assistant", lead_in)


def generate_chat(item: Item) -> Chat:
    request = (
        "Reason in two or three sentences. Then give your answer inside <answer></answer> tags, "
        f"with nothing in them but {_allowed(item)}."
    )
    return (Message("user", f"{_question(item)}\n\n{request}"),)


def history_of(item: Item) -> History:
    """A state is one text, so it makes one session, with a turn for each of its lines."""
    state = _harmless(item.data["state"])
    session = Session([("Context", line) for line in state.splitlines() if line.strip()])
    return History((session,), state, _harmless(item.data["instructions"]))


def _harmless(text: str) -> str:
    return _CONTROL_TOKEN.sub(r"<¦\1¦>", text)


def _question(item: Item) -> str:
    """The state comes first, so that all its questions begin with the same tokens."""
    kind = item.facets["type"]
    lines = [
        ": ".join(filter(None, (f"{label}. {option}" if kind == CHOICE else label, description)))
        for label, option, description in zip(labels_of(item), item.options, item.data["descriptions"], strict=True)
    ]
    shown = "\n".join(reversed(lines) if kind == NOUL else lines)
    return _harmless(f"{item.data['state']}\n\nQuestion: {item.data['instructions']}\n{shown}")


def _allowed(item: Item) -> str:
    kind, labels = item.facets["type"], labels_of(item)
    if kind == NOUL:
        return f"one word, {labels[1]} or {labels[0]}"
    listed = f"{', '.join(labels[:-1])} or {labels[-1]}" if len(labels) <= 10 else f"{labels[0]} to {labels[-1]}"
    what = "the number of one level" if kind == SCORE else f"the letter{'s' * (len(labels[0]) > 1)} of one option"
    return f"{what}, {listed}"
