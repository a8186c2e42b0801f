"""Trivial rules. Each sees a conversation and nothing else, and takes the first option when it cannot decide."""

import hashlib
import re
from functools import cache, lru_cache
from itertools import repeat

from eval_backend.benchmarks.event import bank
from eval_backend.benchmarks.event.conversation import Conversation, last_mention, words

LONG_TURN = 80  # characters
SHORTEST_TOPIC_WORD = 4


def at_random(seen: Conversation) -> str:
    coin = hashlib.sha256("\n".join((seen.name, *seen.turns, *seen.options)).encode()).digest()[0]
    return seen.options[coin % 2]


def first_option(seen: Conversation) -> str:
    return seen.options[0]


def keep_stated(seen: Conversation) -> str:
    return switch_if(False, seen)


def always_switch(seen: Conversation) -> str:
    return switch_if(True, seen)


def last_mentioned(seen: Conversation) -> str:
    return next(filter(None, map(_named_last, repeat(seen.options), reversed(seen.turns))), seen.options[0])


def word_overlap(seen: Conversation) -> str:
    return max(seen.options, key=lambda option: _overlap(option, seen.turns))


def switch_on_news(seen: Conversation) -> str:
    return switch_if(not _small_talk().issuperset(seen.turns[1:]), seen)


def turn_length(seen: Conversation) -> str:
    return switch_if(max(map(len, seen.turns[1:])) >= LONG_TURN, seen)


def on_topic_news(seen: Conversation) -> str:
    topic = _topic_stems(seen.noun) | _topic_stems(seen.turns[0])
    news = set(seen.turns[1:]) - _small_talk()
    return switch_if(any(topic & _topic_stems(turn) for turn in news), seen)


def switch_if(switch: bool, seen: Conversation) -> str:
    return _by_first_turn(switch, seen.turns[0], seen.options)


@lru_cache(maxsize=8192)
def _by_first_turn(switch: bool, turn: str, options: tuple[str, ...]) -> str:
    return max(options, key=lambda option: (last_mention(option, turn) < 0) == switch)


@cache
def _small_talk() -> frozenset[str]:
    return frozenset(bank.fillers())


@lru_cache(maxsize=8192)
def _topic_stems(text: str) -> frozenset[str]:
    """A word that small talk also uses is taken for a common one."""
    return frozenset(_stem(word) for word in words(text) if len(word) >= SHORTEST_TOPIC_WORD) - _common_stems()


@cache
def _common_stems() -> frozenset[str]:
    return frozenset(_stem(word) for remark in _small_talk() for word in words(remark))


@lru_cache(maxsize=8192)
def _named_last(options: tuple[str, ...], turn: str) -> str | None:
    places = [last_mention(option, turn) for option in options]
    return options[places.index(max(places))] if max(places) >= 0 else None


@lru_cache(maxsize=2)  # the next item is the same record in the other order
def _overlap(option: str, turns: tuple[str, ...]) -> int:
    return sum(map(_shared_stems, repeat(option), turns))


@lru_cache(maxsize=8192)
def _shared_stems(option: str, turn: str) -> int:
    wanted = {_stem(word) for word in words(option)}
    return sum(_stem(word) in wanted for word in words(turn))


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{3})(?:ing|ed|es|s|e)$", "", word)
