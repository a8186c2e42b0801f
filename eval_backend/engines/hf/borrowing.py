"""Lends a model that the caller holds in memory to an engine, and hands it back as it was."""

import copy
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from peft import PeftModel
from torch import nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from eval_backend.engines.hf import hardware
from eval_backend.engines.hf.checkpoint import Checkpoint
from submissions.errors import InputError, ModelError
from submissions.models.checkpoints import GENERATOR_SUFFIXES

# These compute outside the model's own layers, which are all that an engine calls.
_WRAPPING_ADAPTERS = ("XLORA", "POLY")


@contextmanager
def borrow(model: Any, tokenizer: Any, dtype: str = "auto") -> Iterator[Checkpoint]:
    """The model in evaluation mode, where it is and in the precision that it has. No weight is copied."""
    inner = _unwrap(model)
    name = inner.name_or_path or type(inner).__name__
    _check_usable(name, inner, tokenizer, dtype)
    device = inner.device
    gpus = sorted({weight.device.index for weight in inner.parameters() if weight.is_cuda})
    with ExitStack() as undo:
        undo.enter_context(torch.random.fork_rng(gpus))
        undo.enter_context(torch.autocast(device.type, enabled=False))
        for module in inner.modules():
            undo.enter_context(_restoring(module))
            # A trainer's mixed precision would compute in another dtype than the run records.
            if plain_forward := vars(module).get("_original_forward"):
                module.forward = plain_forward
        undo.callback(inner.train, inner.training)
        inner.eval()
        # Each call of a fast tokenizer overwrites its padding and truncation.
        yield Checkpoint(name, inner, copy.deepcopy(tokenizer), hasattr(inner, "peft_config"), borrowed=True)


def has_score_head(model: PreTrainedModel) -> bool:
    """By its class, since the configuration names the one that the checkpoint was saved as."""
    return _is_a(model, ("ForSequenceClassification",))


def _unwrap(model: Any) -> PreTrainedModel:
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return _unwrap(model.module)
    if isinstance(model, nn.Module) and (compiled := dict(model.named_children()).get("_orig_mod")) is not None:
        return _unwrap(compiled)
    if isinstance(model, PeftModel):
        config = model.active_peft_config
        outside = config.peft_type in _WRAPPING_ADAPTERS or getattr(config, "alora_invocation_tokens", None)
        if config.is_prompt_learning or outside:
            raise ModelError(
                f"This {config.peft_type.value} adapter acts outside its model's layers, where it would be missed. "
                "Use a plain LoRA."
            )
        return _unwrap(model.get_base_model())
    if not isinstance(model, PreTrainedModel):
        raise InputError(f"A {type(model).__name__} is not a model that can be run. Give a transformers or PEFT model.")
    return model


def _check_usable(name: str, model: PreTrainedModel, tokenizer: Any, dtype: str) -> None:
    if not isinstance(tokenizer, PreTrainedTokenizerBase):
        raise InputError("A loaded model needs its tokenizer. Give it as tokenizer=, or a processor's .tokenizer.")
    if not has_score_head(model) and not _is_a(model, GENERATOR_SUFFIXES):
        raise ModelError(
            f"A {type(model).__name__} neither writes text nor gives a reward. Load {name} with "
            "AutoModelForCausalLM, AutoModelForSeq2SeqLM or AutoModelForSequenceClassification."
        )
    if has_score_head(model) and model.config.num_labels != 1:
        raise ModelError(
            f"{name} is a classifier with {model.config.num_labels} outputs, and nothing says which is the reward. "
            "Use a reward model with one output (num_labels=1)."
        )
    if any(weight.is_meta or not weight.numel() for weight in model.parameters()):
        raise ModelError(f"Some weights of {name} are offloaded or sharded. Save it, and evaluate the folder.")
    held = hardware.dtype_name(model.dtype)
    if held not in hardware.DTYPES:
        raise ModelError(f"{name} is in {held}. Load it in one of {', '.join(hardware.DTYPES)}.")
    if dtype not in ("auto", held):
        raise InputError(f"{name} is loaded in {held}, and is never converted. Leave dtype out, or load it in {dtype}.")


def _is_a(model: PreTrainedModel, suffixes: tuple[str, ...]) -> bool:
    return any(kind.__name__.endswith(suffixes) for kind in type(model).__mro__)


@contextmanager
def _restoring(module: nn.Module) -> Iterator[None]:
    """Puts back what a forward pass can change: attributes, hooks, and tables such as LongRoPE's frequencies."""
    attributes = dict(vars(module))
    registries = [(value, dict(value)) for value in attributes.values() if isinstance(value, dict)]
    tables = [module._buffers[name] for name in module._non_persistent_buffers_set & module._buffers.keys()]
    contents = [(table, table.clone()) for table in tables if table is not None]
    try:
        yield
    finally:
        for registry, entries in [(vars(module), attributes), *registries]:
            registry.clear()
            registry.update(entries)
        with torch.inference_mode():
            for table, content in contents:
                if not torch.equal(table, content):
                    table.copy_(content)
