"""TRL's two trainers, set up to take our tokens as they are."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig
from transformers import PreTrainedModel, PreTrainedTokenizerBase, PrinterCallback, Trainer
from trl import RewardConfig, RewardTrainer, SFTConfig, SFTTrainer
from trl.trainer.reward_trainer import DataCollatorForPreference

from eval_backend.engines.hf.checkpoint import Checkpoint
from eval_backend.training.examples import IGNORED, SIDES, Group
from eval_backend.training.fitting import Fit
from eval_backend.training.recipes import ALPHA_PER_RANK, LORA_DROPOUT, WARM_UP_SHARE, Recipe
from submissions.records.suite import BRADLEY_TERRY


class _Silent:
    def _send_telemetry(self) -> None:
        """TRL reports every training to the Hub."""

    def create_model_card(self, *args: Any, **keywords: Any) -> None:
        """It would name this machine's paths."""


class _LabelTrainer(_Silent, SFTTrainer):
    def compute_loss(self, model: Any, inputs: dict[str, Any], *args: Any, **keywords: Any) -> Any:
        """On a CPU, TRL's head scores every position, with a label or not. So it is shown only the last ones."""
        labels = inputs["labels"]
        start = int((labels != IGNORED).any(dim=0).nonzero()[0]) - 1

        def trim(backbone: torch.nn.Module, given: Any, output: Any) -> None:
            output.last_hidden_state = output.last_hidden_state[:, start:]

        with self.model.get_base_model().base_model.register_forward_hook(trim):
            return super().compute_loss(model, {**inputs, "labels": labels[:, start:]}, *args, **keywords)


class _PairTrainer(_Silent, RewardTrainer):
    pass


class GroupCollator(DataCollatorForPreference):
    """Unpacks groups of pairs, and keeps the segments that TRL would drop, though an encoder is scored with them."""

    def torch_call(self, examples: list[Group]) -> dict[str, Any]:
        pairs = [
            dict(zip(group, pair, strict=True)) for group in examples for pair in zip(*group.values(), strict=True)
        ]
        batch: dict[str, Any] = super().torch_call(pairs)
        if pairs[0]["chosen_segments"]:
            segments = [torch.tensor(pair[f"{side}_segments"]) for side in SIDES for pair in pairs]
            batch["token_type_ids"] = torch.nn.utils.rnn.pad_sequence(segments, batch_first=True)
        return batch


def padding_token(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> str:
    """A decoder's reward is read at the last token that is not this one, so scoring must come to the same."""
    declared = getattr(model.config.get_text_config(), "pad_token_id", None)
    if isinstance(declared, int) and 0 <= declared < len(tokenizer):
        return str(tokenizer.convert_ids_to_tokens(declared))
    return str(tokenizer.pad_token or tokenizer.eos_token)


def make_trainer(
    kind: str, base: Checkpoint, groups: Sequence[Group], recipe: Recipe, fit: Fit, passes: int, folder: Path
) -> Trainer:
    """A step is so many `passes` of the groups that fit at once."""
    model, tokenizer, on_cpu = base.model, base.tokenizer, base.model.device.type == "cpu"
    tokenizer.pad_token = padding_token(model, tokenizer)
    settings = {
        "output_dir": str(folder),
        "max_steps": recipe.steps,
        "learning_rate": recipe.learning_rate,
        "lr_scheduler_type": "cosine",
        "warmup_steps": math.floor(recipe.steps * WARM_UP_SHARE + 0.5),
        "seed": recipe.seed,
        "per_device_train_batch_size": fit.groups_at_once,
        "gradient_accumulation_steps": passes,
        "activation_checkpointing": fit.recomputes,
        "bf16": model.dtype == torch.bfloat16,
        "use_cpu": on_cpu,
        "dataloader_pin_memory": not on_cpu,
        "ddp_find_unused_parameters": False,
        # By default one trainer cuts long rows, label and all, and the other drops them unsaid.
        "max_length": None,
        "pad_to_multiple_of": None,
        "remove_unused_columns": False,
        "save_strategy": "no",
        "logging_steps": 1,
        "logging_nan_inf_filter": False,
        "disable_tqdm": True,
        "report_to": "none",
    }
    lora = {"r": recipe.rank, "lora_alpha": ALPHA_PER_RANK * recipe.rank, "target_modules": "all-linear"}
    given = {"train_dataset": Dataset.from_list(list(groups)), "processing_class": tokenizer}
    if kind == BRADLEY_TERRY:
        # TRL turns dropout off for pairs. Only with this task does PEFT save the head.
        given["peft_config"] = LoraConfig(**lora, task_type="SEQ_CLS")
        given["data_collator"] = GroupCollator(tokenizer.pad_token_id)
        trainer = _PairTrainer(model, RewardConfig(**settings), **given)
    else:
        given["peft_config"] = LoraConfig(**lora, lora_dropout=LORA_DROPOUT, task_type="CAUSAL_LM")
        trainer = _LabelTrainer(model, SFTConfig(**settings), **given)
    trainer.remove_callback(PrinterCallback)
    return trainer
