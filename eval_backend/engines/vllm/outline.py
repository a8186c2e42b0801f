"""Checks a model for vLLM as the transformers engine would, on a copy that has shapes and no values.

vLLM leaves a missing matrix uninitialised, and passes over an adapter's weights whose names it does not match.
"""

import copy
from dataclasses import dataclass
from functools import cached_property

import torch
from transformers import PreTrainedModel

from eval_backend.engines.hf.adapters import Adapter
from eval_backend.engines.hf.architecture import MASKABLE_LAYERS, UNLIMITED, rope_switch
from eval_backend.engines.hf.checkpoint import Checkpoint
from eval_backend.engines.hf.description import Description
from eval_backend.engines.hf.loading import check_and_adapt
from eval_backend.engines.hf.weight_checks import is_quantized, quantization_method

LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)  # what vLLM takes as max_lora_rank
# peft's options that vLLM refuses, or might pass over.
UNUSUAL_LORA = (
    "layer_replication",
    "lora_bias",
    "modules_to_save",
    "target_parameters",
    "trainable_token_indices",
    "use_bdlora",
    "use_dora",
    "use_qalora",
)


@dataclass(frozen=True)
class Outline:
    """A model that has passed the checks, without its values. `unused` names stored tensors that text never reaches."""

    description: Description
    checkpoint: Checkpoint
    unused: frozenset[str]

    @classmethod
    def check(cls, description: Description) -> "Outline":
        """Downloads the weights, and reads only their headers."""
        with torch.device("meta"):
            model = description.language_model_class().from_config(
                copy.deepcopy(description.config), trust_remote_code=False
            )
        stored = description.weights.tensors
        # A quantized model's tensors are named by its method, and vLLM checks those itself.
        report: dict[str, set[str]] = {"missing_keys": set(), "unexpected_keys": set(), "mismatched_keys": set()}
        if not is_quantized(description.config):
            shapes = {name: torch.empty(tensor.shape, device="meta") for name, tensor in stored.items()}
            model, report = type(model).from_pretrained(
                None,
                config=model.config,
                state_dict=shapes,
                device_map="meta",
                use_kernels=False,
                trust_remote_code=False,
                ignore_mismatched_sizes=True,
                output_loading_info=True,
            )
        check_and_adapt(description, model, report)
        # Where transformers takes a model's text part alone, vLLM builds the whole, and wants all its weights.
        is_same_class = type(model).__name__ in description.config.architectures
        unused = stored.keys() & report["unexpected_keys"] if is_same_class else ()
        return cls(description, description.checkpoint(model), frozenset(unused))

    @cached_property
    def keeps_states(self) -> bool:
        """Whether some layers keep a state for each sequence, as Mamba's and Qwen3.5's do."""
        model: PreTrainedModel = self.checkpoint.model
        kinds = set(getattr(model.config.get_text_config(decoder=True), "layer_types", None) or ())
        return bool(kinds - MASKABLE_LAYERS or getattr(model, "_is_stateful", False))


def find_obstacle(description: Description, dtype: str) -> str | None:
    """Why vLLM cannot serve a model, or would compute something other than transformers does."""
    from vllm import ModelRegistry

    config, adapter = description.config, description.adapter
    architectures = config.architectures or []
    if config.is_encoder_decoder:
        return "it is an encoder-decoder"
    if not set(architectures) & set(ModelRegistry.get_supported_archs()):
        return f"it does not know the architecture {', '.join(architectures) or config.model_type}"
    if rope_switch(config) < UNLIMITED:
        return "LongRoPE changes with a prompt's length, and vLLM fixes it when it loads"
    layer_types = getattr(config.get_text_config(decoder=True), "layer_types", None) or ()
    if "linear_attention" in layer_types and dtype == "float32":
        return "its linear-attention kernels do not take float32"
    if quantization_method(config) and not is_quantized(config):
        return "it declares a quantization that transformers does not know, so nothing could check the result"
    if adapter and dtype == "float32":
        return "its LoRA kernels do not take float32"
    if adapter and not _is_plain_lora(adapter, has_parts=config.get_text_config() is not config):
        return "the adapter is more than plain LoRA on the linear layers of the model's body"
    return None


def lora_rank(adapter: Adapter) -> int | None:
    """The least that vLLM offers and the adapter fits in."""
    needed = max([adapter.options.get("r", 8), *(adapter.options.get("rank_pattern") or {}).values()])
    return next((rank for rank in LORA_RANKS if rank >= needed), None)


def _is_plain_lora(adapter: Adapter, has_parts: bool) -> bool:
    options = adapter.options
    # vLLM renames the layers of an image-text model, and patterns of names might then miss them.
    unusual = (*UNUSUAL_LORA, "rank_pattern", "alpha_pattern") if has_parts else UNUSUAL_LORA
    return (
        not any(options.get(option) for option in unusual)
        and options.get("bias", "none") == "none"
        and options.get("init_lora_weights", True) in (True, False, "gaussian")  # others may alter the base's weights
        and lora_rank(adapter) is not None
        and all(name.endswith((".lora_A.weight", ".lora_B.weight")) for name in adapter.tensors)
        and not any(".lm_head." in name for name in adapter.tensors)
    )
