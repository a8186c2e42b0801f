"""Tells how far a training has come, and keeps the checkpoints from which it can go on."""

import math
import time
from collections.abc import Callable
from statistics import fmean
from typing import Any

from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from eval_backend.training.folders import Output
from eval_backend.training.validating import ValScorer
from submissions.durations import describe_duration
from submissions.errors import ModelError

REPORT_SECONDS = 10
SAVE_SECONDS = 120
# Processes must agree on when to save, and their clocks do not.
SAVE_STEPS_WHEN_SPREAD = 25


class Overseer(TrainerCallback):
    """It goes after the scorer, whose record marks a checkpoint as whole."""

    def __init__(self, output: Output, scorer: ValScorer, val_every: int, tell: Callable[[str], None]) -> None:
        self._output, self._scorer, self._val_every, self._tell = output, scorer, val_every, tell
        self._losses: list[float] = []
        self._step_seconds: list[float] = []
        self._val_seconds = 0.0
        self._began = self._stepped = self._saved = self._told = time.monotonic()

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self._val_seconds = 0 if state.global_step else time.monotonic() - self._began

    def on_step_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self._began = time.monotonic()

    def on_optimizer_step(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        self._stepped = time.monotonic()
        self._step_seconds.append(self._stepped - self._began)

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        if scored := self._scorer.is_due(state):
            self._val_seconds = time.monotonic() - self._stepped
        spread = state.global_step % SAVE_STEPS_WHEN_SPREAD == 0
        control.should_save = scored or (spread if args.world_size > 1 else self._stepped - self._saved > SAVE_SECONDS)

    def on_log(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **given: Any) -> None:
        if (loss := given["logs"].get("loss")) is None:
            return
        step, left = state.global_step, state.max_steps - state.global_step
        if not math.isfinite(loss):
            raise ModelError(
                f"The loss is {loss} at step {step:,}. Train into a new --out with a lower --learning-rate."
            )
        self._losses.append(loss)
        if len(self._step_seconds) == 1 or not left or time.monotonic() - self._told >= REPORT_SECONDS:
            scorings = math.ceil(state.max_steps / self._val_every) - step // self._val_every if self._val_every else 0
            seconds = left * fmean(self._step_seconds[-50:]) + scorings * self._val_seconds
            more = f", about {describe_duration(seconds)} left".replace("about under", "under") if left else ""
            self._tell(f"Step {step:,} of {state.max_steps:,}: loss {fmean(self._losses):.3f}{more}")
            self._losses, self._told = [], time.monotonic()

    def on_save(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self._saved = time.monotonic()
        if state.is_world_process_zero:
            self._output.keep_only(state.global_step, self._scorer.record.best_step)
