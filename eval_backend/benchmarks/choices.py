"""Rows, metrics and flags for any benchmark whose items are a choice among options."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from eval_backend.benchmarks.reading import Ballot, read_choice
from eval_backend.benchmarks.reading.stored import particulars, stored_reply
from eval_backend.benchmarks.reading.words import TAG
from eval_backend.engines.protocol import Failure, Generation, LabelScores
from submissions.hashing import digest
from submissions.records.run import Flag
from submissions.store.tables import Item, Outcome, Row

MIN_LABEL_MASS = 0.5
ONE_POSITION_SHARE = 0.8
MIN_ANSWERS_FOR_A_HABIT = 8


@dataclass(frozen=True)
class Reading:
    """What a benchmark makes of a written reply."""

    reply: str
    reasoning: str | None
    method: str
    pick: str | None = None
    span: tuple[int, int] | None = None  # of the answer, in the reply
    both_in_tail: bool = False  # a natural reply ends by naming both options


def seed_from(name: object) -> int:
    """The same in every process, and small enough for any server's seed."""
    return int(digest([name]), 16) % 2**31


def picked_row(item: Item, answer: str, scored: bool = True, **details: Any) -> Row:
    if not scored:
        return Row(item.id, "unscored", 0.0, 0.0, answer, **details)
    right = answer == item.gold
    return Row(item.id, "correct" if right else "wrong", float(right), 1.0, answer, **details)


def unanswered_row(item: Item, outcome: Outcome, scored: bool = True, **details: Any) -> Row:
    return Row(item.id, outcome, 0.0, 1.0, **details) if scored else Row(item.id, "unscored", 0.0, 0.0, **details)


def probe_row(item: Item, result: LabelScores | Failure, scored: bool = True) -> Row:
    """Picks the likeliest label, and the first on a tie."""
    if isinstance(result, Failure):
        return unanswered_row(item, result.kind, scored, note=result.reason)
    top = max(result.logprobs)
    weights = [math.exp(logprob - top) for logprob in result.logprobs]
    probs = [weight / sum(weights) for weight in weights]
    answer = item.options[result.logprobs.index(top)]
    return picked_row(item, answer, scored, confidence=max(probs), probs=probs, logprobs=result.logprobs)


def written_row(
    item: Item, result: Generation, reading: Reading, scored: bool, unparsed_note: str, **details: Any
) -> Row:
    extra: dict[str, Any] = particulars(result)
    if reading.span:
        extra["answer_span"] = ["reply", *reading.span]
    if reading.both_in_tail:
        extra["both_options_in_tail"] = True
    details |= {"reply": reading.reply, "reasoning": reading.reasoning, "parse_method": reading.method, "extra": extra}
    if reading.pick is not None:
        return picked_row(item, reading.pick, scored, **details)
    if result.cut_off:
        note = f"The reply had no answer when it was cut off, after {result.n_tokens:,} tokens."
        return unanswered_row(item, "cut_off", scored, note=note, **details)
    return unanswered_row(item, "unparsed", scored, note=unparsed_note, **details)


def read_pick(reply: Generation, ballot: Ballot) -> Reading:
    """The option that a reply picks, by which rule, and which part of it is the trace."""
    text = reply.text.strip()
    choice = read_choice(text, ballot, reply.cut_off)
    if choice is None:
        trace = reply.thought or TAG.sub("", text).strip()
        return Reading(text, trace or None, "cut_off" if reply.cut_off else "unparsed")
    trace = reply.thought or text[: choice.start].strip() or text[choice.end :].strip(" ,.*\n")
    return Reading(text, trace or None, choice.method, choice.option, (choice.start, choice.end))


def reply_row(item: Item, result: Generation | Failure, ballot: Ballot, scored: bool = True) -> Row:
    if isinstance(result, Failure):
        return unanswered_row(item, result.kind, scored, note=result.reason)
    return written_row(item, result, read_pick(result, ballot), scored, "The reply settles on none of the options.")


def reread_row(item: Item, row: Row, ballot: Ballot, budget: int, scored: bool = True) -> Row:
    """A stored `reply_row` or `probe_row`, as today's reader and key make it. `budget` is its `max_new_tokens`."""
    if row.reply is None:
        return rescored_row(item, row, scored)
    # Where there was no thought, a part of the reply stands as the trace.
    trace, reply = row.reasoning or "", row.reply
    thought = None if trace in reply or trace in TAG.sub("", reply) else trace
    return reply_row(item, stored_reply(row, budget, thought), ballot, scored)


def rescored_row(item: Item, row: Row, scored: bool) -> Row:
    """A stored row against the item's key as it now stands. Its answer, or its reason for having none, stays."""
    if row.answer is not None:
        scoring = picked_row(item, row.answer, scored)
    else:
        scoring = unanswered_row(item, "error" if row.outcome == "unscored" else row.outcome, scored)
    return replace(row, outcome=scoring.outcome, num=scoring.num, den=scoring.den)


def median_label_mass(rows: pa.Table) -> float | None:
    """An error counts as no mass, since a server gives one where no label is among the tokens that it lists."""
    masses = [sum(map(math.exp, logprobs)) for logprobs in rows["logprobs"].drop_null().to_pylist()]
    return float(np.median(masses + [0.0] * rows["outcome"].to_pylist().count("error"))) if masses else None


def position_shares(items: Sequence[Item], answers: Sequence[str | None]) -> dict[int, float]:
    """How the picks divide over the displayed positions, counted from 0."""
    counts = Counter(item.options.index(a) for item, a in zip(items, answers, strict=True) if a in item.options)
    return {position: count / counts.total() for position, count in counts.items()}


def choice_flags(label_mass: float | None, shares: dict[int, float], n_answers: float = math.inf) -> list[Flag]:
    flags = []
    if label_mass is not None and label_mass < MIN_LABEL_MASS:
        reason = (
            f"The answer labels get a median {label_mass:.1%} of the model's next-token probability, under the "
            f"{MIN_LABEL_MASS:.0%} needed. It was about to say something else, so this probe measured nothing."
        )
        flags.append(Flag(code="low_label_mass", label="low label mass", reason=reason, unranked=True))
    for position, share in shares.items():
        if share >= ONE_POSITION_SHARE and n_answers >= MIN_ANSWERS_FOR_A_HABIT:
            reason = (
                f"It picks the option in position {position + 1} on {share:.1%} of items, right or wrong. "
                "Such a habit scores chance, so this score is no sign of skill."
            )
            flags.append(Flag(code="position_bias", label="picks one position", reason=reason))
    return flags
