"""Puts chats to the judge in each mode, and reads a number from each answer."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from eval_backend.benchmarks.replies import split_thought
from eval_backend.benchmarks.rpr import parser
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

RATING = Decoding(max_new_tokens=32, stop=("]]",))
COMPARING = Decoding(max_new_tokens=320)


@dataclass(frozen=True)
class Answer:
    """The judge's answer to one chat: a value, or else the outcome and the reason why there is none."""

    value: float | None = None
    outcome: Outcome = "error"
    note: str | None = None
    reply: str = ""
    thought: str = ""
    label_mass: float | None = None


def probe(engine: Rounds, chats: Sequence[Chat], progress: Progress) -> list[Answer]:
    batch = engine.score_labels([LabelRequest(chat, DIGITS) for chat in chats], progress)
    return _answers(batch, expected_rating)


def generate(engine: Rounds, chats: Sequence[Chat], progress: Progress) -> list[Answer]:
    batch = engine.generate([GenerationRequest(chat, seed=0) for chat in chats], RATING, progress)
    return _answers(batch, lambda written: _read(written, parser.read_rating, "rating from 1 to 10"))


def pairwise(engine: Rounds, chats: Sequence[Chat], progress: Progress) -> list[Answer]:
    """The value is 1 where the judge names the response that it saw first, and 0 where it names the second."""

    def names_first(reply: str, cut_off: bool) -> float | None:
        return {"A": 1.0, "B": 0.0}.get(parser.read_verdict(reply, cut_off) or "")

    batch = engine.generate([GenerationRequest(chat, seed=0) for chat in chats], COMPARING, progress)
    return _answers(batch, lambda written: _read(written, names_first, "verdict"))


def reward(engine: Rounds, chats: Sequence[Chat], progress: Progress) -> list[Answer]:
    return _answers(engine.reward(chats, progress), Answer)


def expected_rating(scores: LabelScores) -> Answer:
    top = max(scores.logprobs)
    weights = [math.exp(logprob - top) for logprob in scores.logprobs]
    rating = sum(int(digit) * weight for digit, weight in zip(DIGITS, weights, strict=True)) / sum(weights)
    return Answer(rating, label_mass=math.exp(top) * sum(weights))


def _read(written: Generation, read: Callable[[str, bool], float | None], wanted: str) -> Answer:
    thought, reply, _ = split_thought(written.text)
    if (value := read(reply, written.cut_off)) is not None:
        return Answer(value, reply=reply, thought=thought)
    if written.cut_off:
        note = f"A reply had no {wanted} when it was cut off, after {written.n_tokens:,} tokens."
        return Answer(None, "cut_off", note, reply, thought)
    return Answer(None, "unparsed", f"A reply gives no {wanted}.", reply, thought)


def _answers(batch: Batch[Result], read: Callable[[Result], Answer]) -> list[Answer]:
    return [Answer(None, got.kind, got.reason) if isinstance(got, Failure) else read(got) for got in batch.results]
