"""Puts a LoRA adapter on its base as it was in training: unmerged, with the tables and heads that it brings.

Merging would round much of a small update away in bfloat16, and would change both ends of a tied table.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from peft import PeftConfig, PeftModel
from torch import nn
from transformers import PreTrainedModel

from eval_backend.engines.hf.weight_checks import refuse_missing
from eval_backend.engines.hf.weight_files import StoredTensor, list_tensors
from submissions.errors import ModelError
from submissions.models.checkpoints import ADAPTER_CONFIG, ADAPTER_WEIGHTS
from submissions.models.reward_heads import HEAD_NAMES

_KEY_PREFIX = "base_model.model."
# These leave the base alone, or change it in a way that loading repeats exactly.
_REPEATABLE_STARTS = (True, False, "gaussian", "eva", "orthogonal", "mica", "pissa", "olora")
# Where peft keeps the weight of a layer that it has wrapped.
_WRAPPED = ("", ".base_layer", ".token_adapter.base_layer", ".original_module")


@dataclass(frozen=True)
class Adapter:
    name: str
    folder: Path

    @cached_property
    def options(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / ADAPTER_CONFIG).read_bytes()))

    @cached_property
    def tensors(self) -> dict[str, StoredTensor]:
        return list_tensors(self.name, [self.folder / ADAPTER_WEIGHTS])

    @property
    def head_outputs(self) -> int | None:
        """How many scores its head gives, if it brings one."""
        heads = [
            tensor.shape[0]
            for key, tensor in self.tensors.items()
            if key.removeprefix(_KEY_PREFIX).partition(".")[0] in HEAD_NAMES
            and len(tensor.shape) == 2
            and "lora_" not in key
        ]
        return min(heads, default=None)  # RoBERTa's head has a wide layer before the last

    def check(self) -> None:
        """Refuses what its options alone rule out."""
        options, start = self.options, self.options.get("init_lora_weights", True)
        if options.get("peft_type") != "LORA" or options.get("megatron_config"):
            raise ModelError(f"{self.name} is not a plain LoRA adapter. Merge it into its base and use the result.")
        if options.get("alora_invocation_tokens"):
            raise ModelError(f"{self.name} is an activated LoRA, which acts on part of a prompt. Use a plain LoRA.")
        if (start.lower() if isinstance(start, str) else start) not in _REPEATABLE_STARTS:
            raise ModelError(
                f"{self.name} was started with init_lora_weights={str(start)[:40]}, which changed its base in a way "
                "that cannot be repeated. Convert it to a plain LoRA with peft, or merge it into that base."
            )

    def supplies(self, key: str) -> bool:
        """Whether it brings this weight of the model whole."""
        return self._whole(key) is not None

    def attach(self, model: PreTrainedModel) -> None:
        """In place. On the meta device, it checks the fit and no more."""
        old_rows = self._fit_tables(model)
        config = PeftConfig.from_pretrained(str(self.folder))
        config.inference_mode = True
        adapted = PeftModel(model, config)
        place = "cpu" if model.device.type == "meta" else str(model.device)
        try:
            report = adapted.load_adapter(
                str(self.folder), "default", torch_device=place, strict_adapter_check="ignore"
            )
        except KeyError as error:  # a module that it says it has saved
            refuse_missing(self.name, [str(error.args[0])])
            raise
        if unplaced := [key for key in report.unexpected_keys if not self._is_second_copy(key)]:
            raise ModelError(
                f"{self.name} has weights that fit nowhere in its base, such as {min(unplaced)}. "
                "Check that it names the base it was trained on."
            )
        refuse_missing(self.name, report.missing_keys)
        if model.device.type != "meta":
            self._refuse_unfilled_rows(model, old_rows)

    def _is_second_copy(self, key: str) -> bool:
        """With resized tables, peft saves a trained one twice, and reads back only one of the two names."""
        if key not in self.tensors or not (".modules_to_save." in key or ".token_adapter." in key):
            return False
        value = self.tensors[key].read(key)
        alike = (name for name, other in self.tensors.items() if name != key and other.shape == value.shape)
        return any(torch.equal(value, self.tensors[name].read(name)) for name in alike)

    def _whole(self, key: str) -> str | None:
        module, _, kind = key.rpartition(".")
        return next(
            (name for part in _WRAPPED if (name := f"{_KEY_PREFIX}{module}{part}.{kind}") in self.tensors), None
        )

    def _fit_tables(self, model: PreTrainedModel) -> int:
        """Gives the tables of tokens the size and the tying that they had in training. Returns their former size."""
        tables = [table for table in (model.get_input_embeddings(), model.get_output_embeddings()) if table is not None]
        names = [name for table in tables for name, module in model.named_modules() if module is table]
        saved = [key for name in names if (key := self._whole(f"{name}.weight"))]
        tied = len(tables) == 2 and tables[0].weight is tables[1].weight
        if tied and len(saved) == 2 and not torch.equal(*(self.tensors[key].read(key) for key in saved)):
            tables[1].weight, tied = nn.Parameter(tables[1].weight.clone()), False
        old_rows = int(tables[0].weight.shape[0])
        rows = self.tensors[saved[0]].shape[0] if saved else self._rows_implied(names, old_rows)
        if rows != old_rows:
            _resize_tables(model, rows, tied)
        return old_rows

    def _rows_implied(self, tables: Collection[str], old_rows: int) -> int:
        for table in tables:
            for part, axis in (("lora_embedding_A", 1), ("lora_B.weight", 0)):
                if tensor := self.tensors.get(f"{_KEY_PREFIX}{table}.{part}"):
                    return tensor.shape[axis]
        trained = self.options.get("trainable_token_indices") or []
        indices = [index for group in trained.values() for index in group] if isinstance(trained, dict) else trained
        return max([old_rows, *(index + 1 for index in indices)])

    @torch.no_grad()
    def _refuse_unfilled_rows(self, model: PreTrainedModel, old_rows: int) -> None:
        table, head = model.get_input_embeddings(), model.get_output_embeddings()
        if (rows := table.weight.shape[0]) <= old_rows:
            return
        results = [table(torch.arange(old_rows, rows, device=model.device))]
        if head is not None:
            results.append(head(head.weight.new_ones(1, head.weight.shape[1])))
        if not all(result.isfinite().all() for result in results):
            raise ModelError(
                f"{self.name} adds {rows - old_rows} tokens to its base without saving all their embeddings, "
                "which would be random. Save it again with save_embedding_layers=True."
            )


def _resize_tables(model: PreTrainedModel, rows: int, tied: bool) -> None:
    """New rows are NaN, so that one which the adapter does not fill shows, where a random one would not."""
    old_rows, config = model.get_input_embeddings().weight.shape[0], model.config
    # Resizing ties whatever the configuration calls tied, even tables that were saved with different values.
    declared, config.tie_word_embeddings = getattr(config, "tie_word_embeddings", tied), tied
    model.resize_token_embeddings(rows, mean_resizing=False)
    config.tie_word_embeddings = declared
    for table in filter(None, (model.get_input_embeddings(), model.get_output_embeddings())):
        table.weight.data[old_rows:] = torch.nan
