"""Trivial rules. Each sees a conversation and nothing else, and takes the first option when it cannot decide."""

import hashlib
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import repeat

from eval_backend.benchmarks.choices import picked_row
from eval_backend.benchmarks.event.conversation import Conversation, conversation_of, last_mention, words
from eval_backend.benchmarks.event.items import is_scored
from eval_backend.benchmarks.protocol import Baseline
from submissions.store.tables import Item, Row


def at_random(seen: Conversation) -> str:
    coin = hashlib.sha256("\n".join((seen.name, *seen.turns, *seen.options)).encode()).digest()[0]
    return seen.options[coin % 2]


def first_option(seen: Conversation) -> str:
    return seen.options[0]


def keep_stated(seen: Conversation) -> str:
    return max(seen.options, key=lambda option: last_mention(option, seen.turns[0]) >= 0)


def always_switch(seen: Conversation) -> str:
    return max(seen.options, key=lambda option: last_mention(option, seen.turns[0]) < 0)


def last_mentioned(seen: Conversation) -> str:
    return next(filter(None, map(_named_last, repeat(seen.options), reversed(seen.turns))), seen.options[0])


def word_overlap(seen: Conversation) -> str:
    return max(seen.options, key=lambda option: sum(map(_shared_stems, repeat(option), seen.turns)))


@lru_cache(maxsize=8192)
def _named_last(options: tuple[str, ...], turn: str) -> str | None:
    places = [last_mention(option, turn) for option in options]
    return options[places.index(max(places))] if max(places) >= 0 else None


@lru_cache(maxsize=8192)
def _shared_stems(option: str, turn: str) -> int:
    wanted = {_stem(word) for word in words(option)}
    return sum(_stem(word) in wanted for word in words(turn))


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{3})(?:ing|ed|es|s|e)$", "", word)


def _baseline(name: str, rule: Callable[[Conversation], str], description: str) -> Baseline:
    def answer(items: Sequence[Item]) -> list[Row]:
        return [picked_row(item, rule(conversation_of(item)), is_scored(item)) for item in items]

    return Baseline(name, description, answer)


BASELINES = (
    _baseline("random", at_random, "Flips a coin, seeded by the conversation."),
    _baseline("first-option", first_option, "Always picks the option shown first."),
    _baseline("keep-stated", keep_stated, "Picks the option named in the first turn, and never switches."),
    _baseline("always-switch", always_switch, "Picks the option that the first turn does not name."),
    _baseline("last-mentioned", last_mentioned, "Picks the option that the user named most recently."),
    _baseline("word-overlap", word_overlap, "Picks the option whose word stems occur most in the user's turns."),
)
