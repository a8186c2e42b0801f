"""One training, from a model's name to a finished folder. All is checked before any weight is loaded."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from accelerate import PartialState
from filelock import FileLock, Timeout
from transformers import PreTrainedModel, set_seed

from eval_backend.benchmarks import get_benchmark
from eval_backend.engines.devices import choose_device
from eval_backend.engines.heads.reward import classifier_class
from eval_backend.engines.hf import hardware
from eval_backend.engines.hf.checkpoint import Checkpoint
from eval_backend.engines.hf.description import Description
from eval_backend.engines.hf.loading import ChooseClass, explaining_failures, load_checkpoint
from eval_backend.engines.protocol import Failure
from eval_backend.running.subjects import Subject, resolve_subject
from eval_backend.suites.training_splits import items_of_split, split_to_train_on
from eval_backend.training.examples import Group, examples_in, label_groups, padded_tokens, pair_groups
from eval_backend.training.fitting import Fit, fit
from eval_backend.training.folders import Output, checkpoint_at
from eval_backend.training.progress import Overseer
from eval_backend.training.recipes import Choices, Recipe, recipe_kind
from eval_backend.training.trainers import make_trainer
from eval_backend.training.validating import Interval, ValScorer
from submissions.errors import InputError, ModelError, counted
from submissions.hashing import digest
from submissions.records.suite import BRADLEY_TERRY, VAL, SuiteCard
from submissions.records.training import Training
from submissions.settings import Settings
from submissions.sizes import describe_bytes
from submissions.store.suites import Suites


@dataclass
class Job:
    suites: Suites
    card: SuiteCard
    settings: Settings
    output: Output
    interval: Interval
    tell: Callable[[str], None]

    def run(self, model: str, revision: str | None, choices: Choices) -> None:
        kind, choices = recipe_kind(self.card), replace(choices, split=split_to_train_on(choices.split))
        self.output.check_is_free()
        items = items_of_split(self.suites, self.card, choices.split)
        val = [] if choices.val_every == 0 else items_of_split(self.suites, self.card, VAL)
        subject = self._subject(model, revision, kind)
        spread = PartialState(cpu=choose_device(self.settings) == "cpu")
        self.tell = self.tell if spread.is_main_process else lambda message: None
        device, choose_class = spread.device if spread.device.type == "cuda" else torch.device("cpu"), _class_for(kind)
        dtype = hardware.choose_dtype(self.settings.dtype, device)
        if dtype == torch.float16:
            raise InputError("Gradients vanish in float16. Train in bfloat16 or float32.")

        with explaining_failures(subject.source.name, device):
            description = Description.fetch(subject.source)
            shapes, tokenizer = _shapes_of(description, choose_class), description.tokenizer
        encode: Any = pair_groups if kind == BRADLEY_TERRY else label_groups
        groups = self._readable(
            encode(get_benchmark(self.card.benchmark), items, self.card.default_mode, shapes, tokenizer)
        )
        recipe = Recipe.settle(choices, kind, n_examples := sum(map(examples_in, groups)))
        pinned = f"{subject.model.id}@{subject.model.revision[:12]}"
        plan = {"model": pinned, "suite": self.card.name, "data": digest(groups)[:12], **recipe.flags}
        self.output.check_plan(plan := plan | {"dtype": hardware.dtype_name(dtype)})
        if self.output.is_finished:
            self.tell(f"{self.output.folder} already holds this training, so nothing was done.")
            return

        share = _groups_in_a_step(recipe.batch_size, max(map(examples_in, groups)), spread.num_processes)
        way = fit(shapes, dtype, device, recipe.rank, share, max(map(padded_tokens, groups)), subject.model.id)
        self.tell(
            f"Training {pinned} on {self.card.name} {recipe.split} ({kind}): {counted(recipe.steps, 'step')} of "
            f"{recipe.batch_size}, from {counted(n_examples, 'example')}, in about {describe_bytes(way.bytes)}."
        )
        facet = self.card.unseen_facet
        record = Training(
            suite=self.card.key,
            trained_on=sorted({self.card.benchmark, *subject.model.trained_on}),
            flags=recipe.flags | {"dtype": plan["dtype"]},
            seen=sorted({item.facets[facet] for item in items}) if facet else [],
        )
        scorer = ValScorer(self.card, val, record, recipe.val_every, self.settings, self.interval, self.tell)
        with self._holding(plan, spread.is_main_process):
            set_seed(recipe.seed)  # a new head is drawn as the model loads
            load = partial(load_checkpoint, subject.source, str(device), plan["dtype"], None, choose_class)
            base = load(new_head=kind == BRADLEY_TERRY)
            lacks_padding = base.tokenizer.pad_token is None
            self._train(kind, base, groups, recipe, way, share // way.groups_at_once, scorer)
            if spread.is_main_process and (last := self.output.newest()):
                if lacks_padding and kind == BRADLEY_TERRY:
                    base.tokenizer.save_pretrained(self.output.folder)
                self.output.finish(last.model_copy(update={"step": last.best_step or last.step}), subject.source)
        spread.wait_for_everyone()

    def _subject(self, model: str, revision: str | None, kind: str) -> Subject:
        subject = resolve_subject(model, revision, self.settings, under_head=kind == BRADLEY_TERRY)
        if subject.model.base:
            raise ModelError(f"{model} is an adapter. Train its base, or merge it into that and train the result.")
        if subject.model.reward_head:
            raise ModelError(
                f"{model} is a reward model, and {self.card.name} trains one that writes. Use a chat model."
            )
        return subject

    def _readable(self, groups: Sequence[Group | Failure]) -> list[Group]:
        """Nothing is cut to fit."""
        failed = [group for group in groups if isinstance(group, Failure)]
        if len(failed) == len(groups):
            raise ModelError(f"The model can read none of the training items. {failed[0].reason if failed else ''}")
        if failed:
            self.tell(f"Leaving out {len(failed) / len(groups):.1%} of the training items. One: {failed[0].reason}")
        return [group for group in groups if not isinstance(group, Failure)]

    @contextmanager
    def _holding(self, plan: dict[str, str], is_main: bool) -> Iterator[None]:
        if not is_main:
            yield
            return
        folder = self.output.folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "lock.draft", timeout=0):
                self.output.begin(plan)
                yield
        except Timeout:
            raise InputError(f"Another training is writing to {folder}. Wait for it, or give another --out.") from None
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            raise InputError(f"{folder} cannot be written: {cause}. Mend that, and run this again to go on.") from None
        (folder / "lock.draft").unlink(missing_ok=True)

    def _train(
        self, kind: str, base: Checkpoint, groups: list[Group], recipe: Recipe, way: Fit, passes: int, scorer: ValScorer
    ) -> None:
        checkpoints, last = self.output.checkpoints, self.output.newest()
        hardware.keep_freed_memory(base.model.device)
        trainer = make_trainer(kind, base, groups, recipe, way, passes, checkpoints)
        trainer.add_callback(scorer)
        trainer.add_callback(Overseer(self.output, scorer, recipe.val_every, self.tell))
        if last:
            self.tell(f"Going on from step {last.step:,}.")
        if not last or last.step < recipe.steps:
            with hardware.explaining_lack_of_memory(base.name, base.model.device):
                trainer.train(str(checkpoint_at(checkpoints, last.step)) if last else None)


def _class_for(kind: str) -> ChooseClass:
    return partial(classifier_class, new_head=True) if kind == BRADLEY_TERRY else _decoder_class


def _decoder_class(description: Description) -> Any:
    if description.config.is_encoder_decoder:
        raise ModelError(
            f"{description.source.name} is an encoder-decoder, which TRL does not train. Use a causal model."
        )
    return description.language_model_class()


def _shapes_of(description: Description, choose_class: ChooseClass) -> PreTrainedModel:
    with torch.device("meta"):
        return choose_class(description).from_config(description.config, trust_remote_code=False)


def _groups_in_a_step(batch_size: int, group_size: int, processes: int) -> int:
    """For each process."""
    if batch_size % (unit := group_size * processes):
        reasons = [f"{group_size} pairs stay together"] * (group_size > 1) + [f"{processes} processes share it"] * (
            processes > 1
        )
        raise InputError(f"--batch-size must be a multiple of {unit}, since {' and '.join(reasons)}.")
    return batch_size // unit
