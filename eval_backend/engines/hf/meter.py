"""Counts the tokens that a batch computes, and reports progress even from inside a long forward pass."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from eval_backend.engines.protocol import Progress

SECONDS_BETWEEN_REPORTS = 0.5


class ProgressMeter:
    def __init__(self, model: torch.nn.Module, progress: Progress | None = None) -> None:
        self.computed_tokens = 0
        self._expected_tokens = 0
        self._fraction = 0.0
        self._reported_at = time.monotonic()
        self._progress = progress
        # Whole layers are too coarse: one layer of a large model can take many seconds on a CPU.
        self._parts = [part for part in model.modules() if next(part.children(), None) is None]

    def expect(self, tokens: int) -> None:
        self._expected_tokens += tokens

    @contextmanager
    def step(self, tokens: int) -> Iterator[None]:
        """Wraps the forward passes that compute this many of the expected tokens."""
        parts_done = 0

        def on_part_done(*_: object) -> None:
            nonlocal parts_done
            parts_done = min(parts_done + 1, len(self._parts))
            if time.monotonic() - self._reported_at >= SECONDS_BETWEEN_REPORTS:
                self.report((self.computed_tokens + tokens * parts_done / len(self._parts)) / self._expected_tokens)

        with ExitStack() as hooks:
            if self._progress:
                for part in self._parts:
                    hooks.enter_context(part.register_forward_hook(on_part_done))
            yield
        self.computed_tokens += tokens
        self.report(self.computed_tokens / self._expected_tokens)

    def report(self, fraction: float) -> None:
        # Work that has to be redone raises the total, and the fraction must not fall.
        self._fraction = max(self._fraction, fraction)
        self._reported_at = time.monotonic()
        if self._progress:
            self._progress(self._fraction)
