"""Estimates the share of a batch's time that has passed, before the lengths of its replies are known."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from eval_backend.engines.hf.generation.reply import Reply
from eval_backend.engines.protocol import Progress

# Costs are in prompt tokens. A written token also pays for its logits, and for reading its own cache.
WRITTEN_TOKEN_COST = 1.3
CACHED_TOKEN_COST = 1 / 800
# The median length assumed until replies end.
TYPICAL_REPLY, TYPICAL_THOUGHT = 100, 500
# Later ages are treated as never reached, which keeps the arithmetic small under an enormous budget.
HORIZON = 8192


class ProgressForecast:
    def __init__(self, replies: Sequence[Reply], step_cost: float, progress: Progress | None) -> None:
        self._replies = replies
        self._step_cost = step_cost
        self._progress = progress
        self._ages = np.arange(min(max(reply.planned_tokens for reply in replies), HORIZON))
        thinking = any(reply.thinks for reply in replies)
        self._guessed_hazard = 1 / ((TYPICAL_THOUGHT if thinking else TYPICAL_REPLY) + self._ages)
        self._token_costs = _token_cost(np.mean([len(reply.prompt) for reply in replies]) + self._ages)
        self._before = self._after = 0.0

    def begin(self, cost: float, unread_tokens: float, waves: int) -> None:
        """Announces work, after which there are these prompt tokens to read and waves to finish, its own included."""
        if self._progress:
            # Each piece takes its share of what is left, so a revised estimate changes the pace and never the sign.
            self._before = self._after
            self._after += (1 - self._after) * cost / (cost + unread_tokens + self._writing_left(waves))

    def step_cost(self, wave: Sequence[Reply], tokens: int) -> float:
        return self._step_cost + tokens * float(_token_cost(np.array(max(map(len, wave)))))

    def report(self, share: float) -> None:
        """`share` is how much of the announced work is done."""
        if self._progress:
            self._progress(min(self._before + (self._after - self._before) * share, self._after))

    def _writing_left(self, waves: int) -> float:
        ages = np.minimum([len(reply.tokens) for reply in self._replies], len(self._ages) - 1)
        ended = np.array([reply.result is not None for reply in self._replies])
        survival = self._survival(ages, ended)
        # How many replies are expected to need each further step.
        running, tokens_cost = np.zeros(len(survival)), 0.0
        for age, count in zip(*np.unique(ages[~ended], return_counts=True), strict=True):
            reaching = count * survival[age:] / survival[age]
            running[: len(reaching)] += reaching
            tokens_cost += reaching @ self._token_costs[age:]
        # The last few replies tend to loop, and then take several tokens a step.
        steps = np.minimum(running / 4, waves).sum()
        return float(tokens_cost + self._step_cost * (steps + 1))

    def _survival(self, ages: NDArray[np.int64], ended: NDArray[np.bool_]) -> NDArray[np.float64]:
        """The chance that a reply reaches each age: Kaplan-Meier, with the guess counted as one more reply."""
        size = len(self._ages)
        at_risk = len(ages) - np.cumsum(np.bincount(ages, minlength=size))
        ends = np.bincount(np.maximum(ages[ended] - 1, 0), minlength=size)
        hazard = (ends + self._guessed_hazard) / (at_risk + 1)
        return np.cumprod(np.concatenate([[1.0], 1 - hazard[:-1]]))


def _token_cost(lengths: NDArray[np.number]) -> NDArray[np.float64]:
    return WRITTEN_TOKEN_COST + CACHED_TOKEN_COST * lengths.astype(np.float64)
