"""One reply while it is being written."""

import random

from eval_backend.engines.hf.generation.loops import LoopWatch
from eval_backend.engines.hf.generation.reply_text import ReplyText
from eval_backend.engines.hf.vocabulary import Tokens
from eval_backend.engines.protocol import Decoding, Failure, Generation

# The longer the ending that occurred before, the further it is trusted to repeat.
REPEATED_ENDINGS = (128, 32, 8)
# Reading a long thought again after each token would take longer than writing it.
TOKENS_BETWEEN_LOOKS = 16


class Reply:
    """Takes tokens until it has a result. Its thought and its answer each have a budget, and the window has `room`."""

    def __init__(self, prompt: Tokens, room: int, seed: int, text: ReplyText, decoding: Decoding, thinks: bool) -> None:
        self.prompt = prompt
        self.thinks = thinks
        self.most_tokens = min(room, decoding.most_tokens)
        # Any model may begin a thought unasked, but time and memory are planned for the likely case.
        self.planned_tokens = self.most_tokens if thinks else min(room, decoding.max_new_tokens)
        self.tokens: list[int] = []
        self.result: Generation | Failure | None = None
        self._text = text
        self._decoding = decoding
        self._random = random.Random(seed)
        self._draws: list[float] = []
        self._loop = LoopWatch(decoding.loop_tokens, text.decode)
        self._n_thought = 0  # tokens up to the last one that is known to be in a thought
        self._looked_at, self._thought, self._in_thought = 0, "", False

    def __len__(self) -> int:
        return len(self.prompt) + len(self.tokens)

    @property
    def context(self) -> Tokens:
        return (*self.prompt, *self.tokens)

    def draws(self, count: int) -> list[float]:
        """For the next tokens. A position's draw is the same however often, and however early, it is asked for."""
        end = len(self.tokens) + count
        self._draws.extend(self._random.random() for _ in range(end - len(self._draws)))
        return self._draws[len(self.tokens) : end]

    def append(self, token: int) -> None:
        self.tokens.append(token)
        count, decoding = len(self.tokens), self._decoding
        if self._text.has_ended(self.tokens):
            return self._finish(cut_off=False)
        stuck = self._loop.is_stuck_after(token)
        may_stop = (decoding.stop or decoding.stop_after_call) and (
            not self._in_thought or count - self._looked_at >= TOKENS_BETWEEN_LOOKS
        )
        may_be_spent = decoding.is_spent(count, self._n_thought) or count > decoding.thought_tokens
        if (stuck or may_stop or may_be_spent) and self._look():
            return self._finish(cut_off=False)
        if stuck and self._in_thought:
            # A thought may go in circles and still come out.
            self._loop = LoopWatch(decoding.loop_tokens, self._text.decode)
        elif stuck:
            return self._finish(cut_off=True)
        if count >= self.most_tokens or decoding.is_spent(count, self._n_thought):
            self._finish(cut_off=True)

    def guess(self) -> list[int]:
        """The next tokens, if the reply goes on repeating what came before. Empty if it repeats nothing."""
        history = "".join(map(chr, self.context))
        for length in REPEATED_ENDINGS:
            start = history.rfind(history[-length:], 0, -1)
            if start >= 0:
                period = history[start + length :]
                return [ord(period[index % len(period)]) for index in range(length // 2)]
        return []

    def _look(self) -> bool:
        """Brings the count of the thought's tokens up to date. True if the reply has reached a stop."""
        count, parts = len(self.tokens), self._text.split(self.tokens)
        if parts.in_thought:
            self._n_thought = count
        elif parts.thought != self._thought:
            unseen = range(count - 1, self._looked_at, -1)
            inside = (length for length in unseen if self._text.split(self.tokens[:length]).in_thought)
            self._n_thought = next(inside, self._n_thought)
        self._looked_at, self._thought, self._in_thought = count, parts.thought, parts.in_thought
        return parts.stopped

    def _finish(self, cut_off: bool) -> None:
        self.result = self._text.read(self.tokens, cut_off, len(self.prompt))
