"""Puts chats to the judge in each mode, and reads a number from each answer."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from eval_backend.benchmarks.reading import Ballot, read_choice, read_rating
from eval_backend.benchmarks.rpr.prompts import DIGITS
from eval_backend.engines.protocol import (
    Batch,
    Chat,
    Decoding,
    Failure,
    Generation,
    GenerationRequest,
    LabelRequest,
    LabelScores,
    Progress,
    Result,
)
from eval_backend.running.rounds import Rounds
from submissions.store.tables import Outcome

# No stop: the first double brackets may be a placeholder, or a rating that is then revised.
RATING = Decoding(max_new_tokens=32)
COMPARING = Decoding(max_new_tokens=320)
_RESPONSES = Ballot(("A", "B"), ("A", "B"), ("first response", "second response"))


@dataclass(frozen=True)
class Answer:
    """The judge's answer to one chat: a value, or else the outcome and the reason why there is none."""

    value: float | None = None
    outcome: Outcome = "error"
    note: str | None = None
    written: Generation | None = None
    label_mass: float | None = None


def probe(engine: Rounds, chats: Sequence[Chat], progress: Progress) -> list[Answer]:
    batch = engine.score_labels([LabelRequest(chat, DIGITS) for chat in chats], progress)
    return _answers(batch, expected_rating)


def generate(engine: Rounds, chats: Sequence[Chat], progress: Progress) -> list[Answer]:
    batch = engine.generate([GenerationRequest(chat, seed=0) for chat in chats], RATING, progress)
    return _answers(batch, rating_in)


def pairwise(engine: Rounds, chats: Sequence[Chat], progress: Progress) -> list[Answer]:
    batch = engine.generate([GenerationRequest(chat, seed=0) for chat in chats], COMPARING, progress)
    return _answers(batch, verdict_in)


def reward(engine: Rounds, chats: Sequence[Chat], progress: Progress) -> list[Answer]:
    return _answers(engine.reward(chats, progress), Answer)


def expected_rating(scores: LabelScores) -> Answer:
    top = max(scores.logprobs)
    weights = [math.exp(logprob - top) for logprob in scores.logprobs]
    rating = sum(int(digit) * weight for digit, weight in zip(DIGITS, weights, strict=True)) / sum(weights)
    return Answer(rating, label_mass=math.exp(top) * sum(weights))


def rating_in(written: Generation) -> Answer:
    return _answer(written, read_rating(written.text, written.cut_off), "rating from 1 to 10")


def verdict_in(written: Generation) -> Answer:
    """The value is 1 where the judge names the response that it saw first, and 0 where it names the second."""
    choice = read_choice(written.text, _RESPONSES, written.cut_off)
    return _answer(written, float(choice.option == "A") if choice else None, "verdict")


def _answer(written: Generation, value: float | None, wanted: str) -> Answer:
    if value is not None:
        return Answer(value, written=written)
    if written.cut_off:
        after = f", after {written.n_tokens:,} tokens" if written.n_tokens else ""
        return Answer(None, "cut_off", f"A reply had no {wanted} when it was cut off{after}.", written)
    return Answer(None, "unparsed", f"A reply gives no {wanted}.", written)


def _answers(batch: Batch[Result], read: Callable[[Result], Answer]) -> list[Answer]:
    return [Answer(None, got.kind, got.reason) if isinstance(got, Failure) else read(got) for got in batch.results]
