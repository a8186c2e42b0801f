"""One reply while it is being written."""

import random

from eval_backend.engines.hf.loops import LoopWatch
from eval_backend.engines.hf.reply_text import ReplyText
from eval_backend.engines.hf.vocabulary import Tokens
from eval_backend.engines.protocol import Failure, Generation

# The longer the ending that occurred before, the further it is trusted to repeat.
REPEATED_ENDINGS = (128, 32, 8)


class Reply:
    def __init__(self, prompt: Tokens, budget: int, seed: int, text: ReplyText, loop_tokens: int = 0) -> None:
        self.prompt = prompt
        self.budget = budget
        self.tokens: list[int] = []
        self.result: Generation | Failure | None = None
        self._text = text
        self._random = random.Random(seed)
        self._draws: list[float] = []
        self._loop = LoopWatch(loop_tokens, text.decode)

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
        if (text := self._text.if_ended(self.tokens)) is not None:
            self.result = Generation(text, len(self.tokens), cut_off=False, prompt_tokens=len(self.prompt))
        elif len(self.tokens) >= self.budget or self._loop.is_stuck_after(token):
            text = self._text.decode(self.tokens)
            self.result = Generation(text, len(self.tokens), cut_off=True, prompt_tokens=len(self.prompt))

    def guess(self) -> list[int]:
        """The next tokens, if the reply goes on repeating what came before. Empty if it repeats nothing."""
        history = "".join(map(chr, self.context))
        for length in REPEATED_ENDINGS:
            start = history.rfind(history[-length:], 0, -1)
            if start >= 0:
                period = history[start + length :]
                return [ord(period[index % len(period)]) for index in range(length // 2)]
        return []
