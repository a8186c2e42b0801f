"""Seeded draws, built on `random()` alone: the one method whose output Python keeps across versions."""

import random
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
Built = TypeVar("Built")


class Draws:
    def __init__(self, seed: str) -> None:
        self.fraction = random.Random(seed).random
        self._decks: dict[Hashable, list[Any]] = {}

    def chance(self, probability: float) -> bool:
        return self.fraction() < probability

    def between(self, low: int, high: int) -> int:
        """Both ends are included."""
        return low + int(self.fraction() * (high - low + 1))

    def pick(self, items: Sequence[T]) -> T:
        return items[int(self.fraction() * len(items))]

    def sample(self, items: Sequence[T], count: int) -> list[T]:
        left = list(items)
        return [left.pop(int(self.fraction() * len(left))) for _ in range(count)]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return self.sample(items, len(items))

    def deal(self, deck: Hashable, cards: Sequence[T]) -> T:
        """The next card of a named deck, refilled in shuffled blocks, so that even short runs are balanced."""
        left = self._decks.setdefault(deck, [])
        if not left:
            left += self.shuffled(cards)
        card: T = left.pop()
        return card

    def deal_fitting(self, deck: Hashable, cards: Sequence[T], build: Callable[[T], Built | None]) -> Built:
        """Builds from the first card that `build` accepts. Refused cards wait on top, which keeps the balance."""
        left = self._decks.setdefault(deck, [])
        for index in range(len(left) + len(cards)):
            if index == len(left):
                left += self.shuffled(cards)
            built = build(left[index])
            if built is not None:
                del left[index]
                return built
        raise RuntimeError(f"No card of the deck {deck!r} fits.")
