"""The one message from which a model writes its call. What all users share comes first, so it is read once."""

import json

from eval_backend.benchmarks.mpt.questions import Question
from eval_backend.engines.protocol import Chat, Message

# The form is given in words, since a small model copies a specimen call and answers nothing.
INSTRUCTIONS = (
    "Turn the user's request into one call to one of these functions. The request may leave arguments out. Fill such "
    "an argument only where this user's habits point to a value: a choice that they repeat, or a leaning that "
    "carries over from other services, such as thrift. Recent habits outweigh old ones and one-off choices. "
    "Reply with the call alone, on one line, as in Python: the function's name, then keyword arguments with values "
    "in double quotes. Spell values as the schema does, and booleans as True or False."
)
QUESTION = "Which call fits this request?"
PREFILL = "The call is `"


def answer_chat(question: Question, context: str) -> Chat:
    schema = json.dumps([tool["function"] for tool in question.tools], ensure_ascii=False, separators=(",", ":"))
    parts = [INSTRUCTIONS, f"Functions: {schema}", context, f"Request:\n{question.query}", QUESTION]
    return Message("user", "\n\n".join(filter(None, parts))), Message("assistant", PREFILL)
