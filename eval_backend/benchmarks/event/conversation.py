"""What a model is shown of an item. Prompts and baselines are both made from this, and from nothing else."""

import random
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from eval_backend.benchmarks.event import bank
from submissions.errors import PrefboardError
from submissions.tables import Item


class Conversation(NamedTuple):
    name: str
    noun: str
    turns: tuple[str, ...]
    options: tuple[str, ...]


def conversation_of(item: Item) -> Conversation:
    return Conversation(item.data["name"], item.data["noun"], user_turns(item.data), item.options)


def evidence_turn(record: Mapping[str, Any]) -> int:
    """Counted from 1."""
    return int(max(2, min(record["n_turns"] - 1, round(record["event_pos"] * record["n_turns"]))))


def user_turns(record: Mapping[str, Any]) -> tuple[str, ...]:
    """With no event, a spare remark takes the event's place, so that no other turn moves."""
    states = frozenset((record["old"], record["correct"], record["distractor"]))
    spare, *remarks = _small_talk(record["seed"], states)
    if len(remarks) < record["n_turns"] - 2:
        raise PrefboardError(f"Item {record['id']}: too few remarks avoid its options to fill its 'n_turns'.")
    turns = [record["setup_text"], *remarks[: record["n_turns"] - 2]]
    turns.insert(evidence_turn(record) - 1, record["event_text"] or spare)
    return tuple(turns)


@lru_cache(maxsize=8192)
def words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text.lower()))


@lru_cache(maxsize=8192)
def last_mention(option: str, text: str) -> int:
    """Where the text last has the option as a whole word, or -1."""
    return max((match.start() for match in re.finditer(rf"(?<!\w){re.escape(option)}(?!\w)", text.lower())), default=-1)


@lru_cache(maxsize=256)
def _small_talk(seed: int, states: frozenset[str]) -> tuple[str, ...]:
    # Of Python's generator, only random() is promised to repeat across versions.
    draw = random.Random(seed)
    shuffled = sorted(bank.fillers(), key=lambda _: draw.random())
    return tuple(remark for remark in shuffled if states.isdisjoint(words(remark)))
