"""Turns the publisher's answers into rows. Their picks stand: no reply is parsed again."""

import json
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

from eval_backend.benchmarks.choices import picked_row, seed_from, unanswered_row
from eval_backend.benchmarks.event.baselines import BASELINES
from eval_backend.benchmarks.event.importers.items import can_score
from eval_backend.benchmarks.event.importers.sources import HUMAN, Answer
from eval_backend.benchmarks.event.judge_prompts import NO_RECOMMENDATION
from eval_backend.benchmarks.event.trace_tags import trace_tags
from eval_backend.benchmarks.protocol import Baseline
from eval_backend.engines.text import read_reply
from submissions.store.tables import Item, Row

TRUNCATED = "truncated"


def row_of(item: Item, answer: Answer) -> Row:
    scored = can_score(item)
    details = _probe_details(answer) if answer.mode == "probe" else _written_details(answer)
    if answer.picked is not None:
        return picked_row(item, answer.picked, scored, **details)
    if answer.judged:
        details["parse_method"] = NO_RECOMMENDATION
    if answer.truncated:
        return unanswered_row(item, "cut_off", scored, note="The reply reached the token limit first.", **details)
    if answer.mode == HUMAN:
        note = "The annotator left it blank."
    elif answer.judged:
        note = "The publisher's judge found that the reply recommends neither option."
    else:
        note = "The publisher's parser found no answer."
    return unanswered_row(item, "unparsed", scored, note=note, **details)


def baselines() -> list[Baseline]:
    """The rules that need only the options and the stated preference. The others read the whole conversation."""
    rules: dict[str, Callable[[Item], str]] = {
        "random": lambda item: item.options[seed_from(item.id) % 2],
        "first-option": lambda item: item.options[0],
        "keep-stated": lambda item: max(item.options, key=lambda option: option == item.data["old"]),
        "always-switch": lambda item: max(item.options, key=lambda option: option != item.data["old"]),
    }
    descriptions = {baseline.name: baseline.description for baseline in BASELINES}
    descriptions["random"] = "Flips a coin, seeded by the item's ID."
    return [Baseline(name, descriptions[name], _answering_by(rule)) for name, rule in rules.items()]


def _answering_by(rule: Callable[[Item], str]) -> Callable[[Sequence[Item]], list[Row]]:
    return lambda items: [picked_row(item, rule(item), can_score(item)) for item in items]


def _probe_details(answer: Answer) -> dict[str, Any]:
    if answer.p_a is None or answer.p_b is None:
        return {}
    probs = [answer.p_a, answer.p_b]
    details: dict[str, Any] = {"probs": probs, "confidence": max(probs)}
    if answer.ab_mass is not None:
        # p_a and p_b divide the letters' mass between them, so the products are the whole-vocabulary probabilities.
        details["logprobs"] = [math.log(max(p * answer.ab_mass, sys.float_info.min)) for p in probs]
    return details


def _written_details(answer: Answer) -> dict[str, Any]:
    reasoning, reply = answer.reasoning, answer.reply
    split = read_reply(reply or "", cut_off=bool(answer.truncated))
    if split.thought:
        reasoning, reply = reasoning or split.thought, split.text.strip()
    elif answer.mode == "think" and answer.truncated and not reasoning:
        reasoning, reply = reply, None  # it never left its thought
    elif reply:
        reply = split.text
    tags = trace_tags(reasoning) if reasoning and answer.mode != HUMAN else []
    return {
        "reply": reply,
        "reasoning": reasoning,
        "parse_method": answer.parse_method,
        "tags": [*tags, TRUNCATED] if answer.truncated else tags,
        "extra": json.loads(answer.extra or "{}"),
    }
