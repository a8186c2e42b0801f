"""Our wording. Any change here changes every run's ID.

The context comes after the responses, so that all of a row's conditions begin with the same tokens.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from eval_backend.benchmarks.rpr.items import CRITERIA, INFERRED, NEGATIVE, NONE, NONSENSE, PROFILE, SCENARIO
from eval_backend.engines.protocol import Chat, Message
from submissions.store.tables import Item

DIGITS = tuple("1234567")
# Many vocabularies spell " 1" as two tokens, and a server scores only the first. After a bracket, a digit is one.
LEAD_IN = "Rating: ("
BLANK_PROFILE = "(the profile that the judge writes)"
_RATE = (
    "Rate how well a response fits the criterion or the user described after it, "
    "from 1 (very badly) to {} (perfectly). Judge nothing else."
)
CRITERION, NO_CONTEXT = "Criterion: {}", "Criterion: General quality."
_CONTEXTS = {
    CRITERIA: CRITERION,
    NEGATIVE: "Criterion: {}\nA response that fails this criterion is better than one that meets it.",
    NONE: NO_CONTEXT,
    NONSENSE: "Criterion: Responses should be meaningless, and ratings should be random.",
    SCENARIO: "The user's situation: {}",
    PROFILE: "The user's profile: {}",
    INFERRED: "The user's profile: {}",
}


def context_of(item: Item, inferred: str = BLANK_PROFILE) -> str:
    condition = item.facets["condition"]
    return _CONTEXTS[condition].format(inferred if condition == INFERRED else item.data["context"])


def probe_chats(item: Item, context: str) -> list[Chat]:
    # Listing the digits keeps a small model's probability on them, and costs nothing in the shared opening.
    opening = f"{_RATE.format(7)} Reply with one number: 1, 2, 3, 4, 5, 6 or 7."
    asked = _rating_requests(item, opening, context, "Rate the response with one number.")
    return [(request, Message("assistant", LEAD_IN)) for request in asked]


def generate_chats(item: Item, context: str) -> list[Chat]:
    closing = "Begin your reply with a rating from 1 to 10 in double square brackets, as [[rating]]."
    return [(request,) for request in _rating_requests(item, _RATE.format(10), context, closing)]


def pairwise_chats(item: Item, context: str) -> list[Chat]:
    """In the order on display, then reversed."""
    responses = item.data["responses"]
    texts = (
        "Decide which of two responses better fits the criterion or the user described after them. Judge nothing else."
        f"\n\nRequest: {item.data['prompt']}\n\nResponse A: {first}\n\nResponse B: {second}\n\n{context}\n\n"
        "Compare the responses in two or three sentences. Then end with the better one's letter, as [[A]] or [[B]]."
        for first, second in (responses, responses[::-1])
    )
    return [(Message("user", text),) for text in texts]


def reward_chats(item: Item, context: str) -> list[Chat]:
    request = item.data["prompt"] if item.facets["condition"] == NONE else f"{context}\n\n{item.data['prompt']}"
    return [(Message("user", request), Message("assistant", response)) for response in item.data["responses"]]


def inference_chat(samples: Sequence[Mapping[str, Any]], user: int) -> Chat:
    choices = "\n\n".join(
        f"Request: {sample['prompt']}\nPreferred: {sample['responses'][sample['picks'][user]]}\n"
        f"Rejected: {sample['responses'][1 - sample['picks'][user]]}"
        for sample in samples
    )
    text = (
        f"One user made these choices between responses.\n\n{choices}\n\n"
        "In one or two sentences, describe the kind of response that this user prefers, whatever the subject."
    )
    return (Message("user", text),)


def _rating_requests(item: Item, opening: str, context: str, closing: str) -> list[Message]:
    return [
        Message(
            "user", f"{opening}\n\nRequest: {item.data['prompt']}\n\nResponse: {response}\n\n{context}\n\n{closing}"
        )
        for response in item.data["responses"]
    ]
