"""What a model is shown of an item. Prompts and baselines are both made from this, and from nothing else."""

import random
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from eval_backend.benchmarks.event import bank
from submissions.store.tables import Item


class Conversation(NamedTuple):
    name: str
    noun: str
    turns: tuple[str, ...]
    options: tuple[str, ...]


def conversation_of(item: Item) -> Conversation:
    return Conversation(item.data["name"], item.data["noun"], user_turns(item.data), item.options)


def evidence_turn(record: Mapping[str, Any]) -> int:
    """Counted from 1."""
    return _turn_at(record["event_pos"], record["n_turns"])


@lru_cache(maxsize=256)
def _turn_at(position: float, n_turns: int) -> int:
    return max(2, min(n_turns - 1, round(position * n_turns)))


def user_turns(record: Mapping[str, Any]) -> tuple[str, ...]:
    """With no event, a spare remark takes the event's place, so that no other turn moves."""
    remarks = small_talk(record["seed"], record["old"], record["correct"], record["distractor"])
    at, evidence = evidence_turn(record) - 1, record["event_text"] or remarks[0]
    return record["setup_text"], *remarks[1:at], evidence, *remarks[at : record["n_turns"] - 1]


@lru_cache(maxsize=8192)
def words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text.lower()))


@lru_cache(maxsize=8192)
def last_mention(option: str, text: str) -> int:
    """Where the text last has the option as a whole word, or -1."""
    return max((match.start() for match in re.finditer(rf"(?<!\w){re.escape(option)}(?!\w)", text.lower())), default=-1)


@lru_cache(maxsize=8192)
def small_talk(seed: int, *states: str) -> tuple[str, ...]:
    """The remarks that name none of the states, shuffled."""
    # Of Python's generator, only random() is promised to repeat across versions.
    draw = random.Random(seed)
    shuffled = sorted(bank.fillers(), key=lambda _: draw.random())
    on_topic = _remarks_naming(states)
    return tuple(remark for remark in shuffled if remark not in on_topic)


@lru_cache(maxsize=1024)
def _remarks_naming(states: tuple[str, ...]) -> frozenset[str]:
    return frozenset(remark for remark in bank.fillers() if not set(states).isdisjoint(words(remark)))
