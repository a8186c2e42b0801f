"""A callback for transformers' Trainer that scores `val` with the model in memory."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from eval_backend.benchmarks import get_benchmark
from eval_backend.engines.hf.borrowing import borrow, has_score_head
from eval_backend.engines.selection import borrowed_engine, open_embedder
from eval_backend.running.rounds import Rounds
from eval_backend.training.folders import checkpoint_at, record_in, write_training
from submissions.errors import InputError
from submissions.queue.planning import mode_for
from submissions.records.request import PinnedModel
from submissions.records.suite import SuiteCard
from submissions.records.training import Training, ValScore
from submissions.settings import Settings
from submissions.store.split_index import Floats, SplitIndex
from submissions.store.tables import Item, items_table

# From sums by cluster and family to a 95% interval. Statistics are the board's, so the caller supplies them.
Interval = Callable[[Floats, Floats], tuple[float | None, float | None]]


class ValScorer(TrainerCallback):
    """Scores before the first step, every so many, and after the last. Each checkpoint gets the record so far."""

    def __init__(
        self,
        card: SuiteCard,
        items: Sequence[Item],
        record: Training,
        every: int | None,
        settings: Settings,
        interval: Interval,
        tell: Callable[[str], None],
        tokenizer: Any = None,
    ) -> None:
        """With `every` None, it scores whenever the trainer evaluates or saves. With 0, never."""
        self._card, self._every, self._interval, self._tell, self._tokenizer = card, every, interval, tell, tokenizer
        self._settings = settings.model_copy(update={"dtype": "auto", "engine": "transformers"})
        in_headline = SplitIndex(card, items_table(items)).headline if items else ()
        self._items = [item for item, counts in zip(items, in_headline, strict=True) if counts]
        self.record = record

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **held: Any
    ) -> None:
        resumed = record_in(checkpoint_at(Path(args.output_dir), state.global_step)) if state.global_step else None
        same = resumed is not None and (resumed.suite, resumed.val_split) == (self.record.suite, self.record.val_split)
        self.record.curve = resumed.curve if resumed and same else []
        if not state.global_step:
            self._score(state, held)

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **held: Any) -> None:
        if self.is_due(state) or (self._every is None and (control.should_evaluate or control.should_save)):
            self._score(state, held)

    def on_epoch_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **held: Any) -> None:
        stopped_early = control.should_training_stop
        if stopped_early or (self._every is None and (control.should_evaluate or control.should_save)):
            self._score(state, held)

    def on_save(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **held: Any) -> None:
        self._write(checkpoint_at(Path(args.output_dir), state.global_step), state, state.global_step)

    def on_train_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **held: Any) -> None:
        best = state.best_global_step if args.load_best_model_at_end else None
        self._write(Path(args.output_dir), state, best or state.global_step)

    def is_due(self, state: TrainerState) -> bool:
        return state.global_step >= state.max_steps or bool(self._every and state.global_step % self._every == 0)

    def _write(self, folder: Path, state: TrainerState, step: int) -> None:
        self.record.step = step
        if state.is_world_process_zero:
            write_training(folder, self.record)

    def _score(self, state: TrainerState, held: dict[str, Any]) -> None:
        curve, step = self.record.curve, state.global_step
        if self._every == 0 or not state.is_world_process_zero or (curve and curve[-1].step == step):
            return
        processor = held.get("processing_class")
        tokenizer = self._tokenizer or getattr(processor, "tokenizer", processor)
        if tokenizer is None:
            raise InputError("Scoring needs the tokenizer. Give the trainer processing_class=, or this tokenizer=.")
        self._tell(f"Step {step:,}: scoring {len(self._items):,} items of {self.record.val_split}")
        curve.append(point := self._measure(step, held["model"], tokenizer))
        bounds = "" if point.low is None else f" [{100 * point.low:.1f}, {100 * (point.high or 0):.1f}]"
        self._tell(f"Step {step:,}: {self._card.headline.label} {point.score:.1%}{bounds} on {self.record.val_split}")

    def _measure(self, step: int, model: Any, tokenizer: Any) -> ValScore:
        with borrow(model, tokenizer) as lent:
            kind = PinnedModel(id=lent.name, revision="", reward_head=has_score_head(lent.model))
        benchmark, mode = get_benchmark(self._card.benchmark), mode_for(self._card, None, kind)
        with borrowed_engine(model, tokenizer, self._settings) as engine:
            rows, _ = benchmark.evaluate(self._items, mode, Rounds(engine, None, open_embedder), lambda share: None)
        index = SplitIndex(self._card, items_table(self._items))
        num, den = np.array([[row.num, row.den] for row in rows]).T
        low, high = self._interval(index.sums(num, index.headline), index.sums(den, index.headline))
        return ValScore(step=step, score=index.score(num, den, index.headline) or 0.0, low=low, high=high)
