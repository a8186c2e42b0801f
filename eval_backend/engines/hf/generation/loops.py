"""Notices a reply that has got stuck repeating itself, as small models' replies do until their budget runs out."""

from collections import deque
from collections.abc import Callable, Sequence

PHRASE_TOKENS = 6
STUCK_SHARE = 0.9


class LoopWatch:
    """Tells when the last `window` tokens only repeat. It skips numbers, since loops often count. 0 finds none."""

    def __init__(self, window: int, decode: Callable[[Sequence[int]], str]) -> None:
        self._decode = decode
        self._window = window
        self._phrase: deque[int] = deque(maxlen=PHRASE_TOKENS)
        self._seen: set[tuple[int, ...]] = set()
        self._repeats: deque[bool] = deque(maxlen=window)

    def is_stuck_after(self, token: int) -> bool:
        if not self._window or self._decode([token]).strip().isdigit():
            return False
        self._phrase.append(token)
        phrase = tuple(self._phrase)
        self._repeats.append(phrase in self._seen)
        self._seen.add(phrase)
        return sum(self._repeats) >= STUCK_SHARE * self._window
