"""Notices a reply that has got stuck repeating itself, as small models' replies do until their budget runs out."""

from collections import deque

PHRASE_TOKENS = 6
# Not all, since a loop often counts its rounds: "Step 7", "Step 8".
STUCK_SHARE = 0.9


class LoopWatch:
    """Looks at the last `window` tokens. With a window of 0, no reply is ever stuck."""

    def __init__(self, window: int) -> None:
        self._window = window
        self._phrase: deque[int] = deque(maxlen=PHRASE_TOKENS)
        self._seen: set[tuple[int, ...]] = set()
        self._repeats: deque[bool] = deque(maxlen=window)

    def is_stuck_after(self, token: int) -> bool:
        if not self._window:
            return False
        self._phrase.append(token)
        phrase = tuple(self._phrase)
        self._repeats.append(phrase in self._seen)
        self._seen.add(phrase)
        return sum(self._repeats) >= STUCK_SHARE * self._window
