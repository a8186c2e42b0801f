"""`ValCallback`: a suite's `val` score, as any transformers `Trainer` goes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from eval_backend.suites.training_splits import items_of_split, split_to_choose_on
from eval_backend.training.folders import write_training
from eval_backend.training.validating import ValScorer
from prefboard.training import interval_of, open_suite, tell
from submissions.errors import InputError, pick_name
from submissions.queue.submit import declarable_benchmarks
from submissions.records.suite import VAL
from submissions.records.training import Training, ValScore
from submissions.settings import load_settings


class ValCallback(ValScorer):
    """Scores the suite's `val` before the first step, `every` so many steps, and after the last.

    Without `every`, it scores whenever the trainer evaluates or saves. It leaves its record in each checkpoint and in
    the trainer's `output_dir`, and `run` takes it from there to the board. `trained_on` names the benchmarks whose
    data the trainer uses, by default the suite's own.
    """

    def __init__(
        self,
        suite: str,
        every: int | None = None,
        *,
        split: str = VAL,
        trained_on: str | Sequence[str] | None = None,
        tokenizer: Any = None,
        store: str | os.PathLike[str] | None = None,
    ) -> None:
        if every is not None and (type(every) is not int or every < 1):
            raise InputError("every must be a whole number of steps, 1 or more.")
        split = split_to_choose_on(split)
        settings = load_settings(store=None if store is None else os.fspath(store))
        suites, card = open_suite(suite, settings)
        card.check_runnable()
        named = [trained_on] if isinstance(trained_on, str) else [card.benchmark] if trained_on is None else trained_on
        known = {*declarable_benchmarks(suites), card.benchmark}
        declared = sorted({pick_name(name, known, "There is no benchmark") for name in named})
        record = Training(suite=card.key, trained_on=declared, val_split=split)
        items = items_of_split(suites, card, split)
        super().__init__(card, items, record, every, settings, interval_of, tell, tokenizer)

    @property
    def scores(self) -> pd.DataFrame:
        """`step`, `score`, `ci_low` and `ci_high`."""
        frame = pd.DataFrame([point.model_dump() for point in self.record.curve], columns=list(ValScore.model_fields))
        return frame.rename(columns={"low": "ci_low", "high": "ci_high"})

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Puts the record beside a model that was saved elsewhere than in the trainer's `output_dir`."""
        write_training(Path(folder), self.record)
