"""The lines of the two files from which a visitor makes predictions. Neither gives an answer away."""

from typing import Any

from eval_backend.benchmarks.pev.prompts import labels_of, probe_chat
from submissions.store.tables import Item


def question(item: Item) -> dict[str, Any]:
    """`labels` holds what the model is to say for each option, as the next words of `messages`."""
    messages = [{"role": message.role, "content": message.content} for message in probe_chat(item)]
    return {**_named(item), "labels": labels_of(item), "messages": messages}


def example(item: Item) -> dict[str, Any]:
    """A prediction that picks the first option."""
    return {**_named(item), "logits": [1.0, *[0.0] * (len(item.options) - 1)]}


def _named(item: Item) -> dict[str, Any]:
    return {"id": item.data["record"], "qid": item.data["qid"], "options": item.options}


FILES = {"questions": question, "example": example}
