"""All of a model but its weights, and whether vLLM can serve it."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from transformers import GenerationConfig, PreTrainedConfig

from eval_backend.engines.hf import files
from eval_backend.engines.hf.architecture import UNLIMITED, rope_switch
from eval_backend.engines.hf.checkpoint import Checkpoint
from eval_backend.engines.hf.loading import language_model_class, load_tokenizer, read_config
from eval_backend.engines.protocol import ModelSource
from submissions.models.checkpoints import ADAPTER_CONFIG, ADAPTER_WEIGHTS

LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)  # what vLLM takes as max_lora_rank
# peft's options that vLLM refuses, or might pass over.
UNUSUAL_LORA = (
    "alora_invocation_tokens",
    "layer_replication",
    "lora_bias",
    "megatron_config",
    "modules_to_save",
    "target_parameters",
    "trainable_token_indices",
    "use_bdlora",
    "use_dora",
    "use_qalora",
)


@dataclass(frozen=True)
class Outline:
    source: ModelSource
    folder: Path
    adapter: Path | None
    config: PreTrainedConfig

    @classmethod
    def fetch(cls, source: ModelSource) -> "Outline":
        base = source.base or source
        adapter = files.fetch_adapter(source, None) if source.base else None
        folder = files.fetch_description(base, None)
        return cls(source, folder, adapter, read_config(base.name, folder))

    @cached_property
    def checkpoint(self) -> Checkpoint:
        """Its model is on the meta device: it has shapes and settings, and takes no memory."""
        own = self.adapter if self.adapter and files.has_tokenizer(self.adapter) else self.folder
        with redirect_stdout(sys.stderr):
            tokenizer = load_tokenizer(self.source.name, own, self.config)
            with torch.device("meta"):
                model = language_model_class(self.source.name, self.config).from_config(
                    self.config, trust_remote_code=False
                )
        if (self.folder / "generation_config.json").is_file():
            model.generation_config = GenerationConfig.from_pretrained(str(self.folder))
        return Checkpoint(self.source.name, model, tokenizer)

    @cached_property
    def lora(self) -> dict[str, Any]:
        return json.loads((self.adapter / ADAPTER_CONFIG).read_bytes()) if self.adapter else {}

    @property
    def lora_rank(self) -> int | None:
        """The least that vLLM offers and the adapter fits in."""
        needed = max([self.lora.get("r", 8), *(self.lora.get("rank_pattern") or {}).values()])
        return next((rank for rank in LORA_RANKS if rank >= needed), None)

    def obstacle(self, dtype: str) -> str | None:
        """Why vLLM cannot serve it, or would compute something other than transformers does."""
        from vllm import ModelRegistry

        architectures = self.config.architectures or []
        if self.config.is_encoder_decoder:
            return "it is an encoder-decoder"
        if not set(architectures) & set(ModelRegistry.get_supported_archs()):
            return f"it does not know the architecture {', '.join(architectures) or self.config.model_type}"
        if rope_switch(self.config) < UNLIMITED:
            return "LongRoPE changes with a prompt's length, and vLLM fixes it when it loads"
        if self.adapter and dtype == "float32":
            return "its LoRA kernels do not take float32"
        if self.adapter and not self._is_plain_lora(self.adapter):
            return "the adapter is more than plain LoRA on linear layers"
        return None

    def _is_plain_lora(self, adapter: Path) -> bool:
        lora = self.lora
        with safe_open(adapter / ADAPTER_WEIGHTS, framework="pt") as weights:
            names = weights.keys()
        return (
            lora.get("peft_type") == "LORA"
            and not any(lora.get(option) for option in UNUSUAL_LORA)
            and lora.get("bias", "none") == "none"
            and lora.get("init_lora_weights", True) in (True, False, "gaussian")  # others alter the base's weights
            and self.lora_rank is not None
            and all(name.endswith((".lora_A.weight", ".lora_B.weight")) for name in names)
        )
