"""Identifies a model in memory by all that decides its answers, so that a changed model is never taken for its past."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import torch
from peft.tuners.tuners_utils import BaseTunerLayer
from peft.utils import AuxiliaryTrainingWrapper
from torch import nn
from transformers import PreTrainedTokenizerBase

from eval_backend.engines.hf.checkpoint import Checkpoint

# Where a model came from, and what a trainer switches, change no answer.
_IDLE_FIELDS = {"_name_or_path", "transformers_version", "architectures", "use_cache"}
_LIBRARIES = ("transformers", "peft", "accelerate", "trl", "torch")
_SAMPLE = "User: Which would I like better, tea or coffee?\n\nAssistant: Tea."


def fingerprint(checkpoint: Checkpoint) -> str:
    model, digest = checkpoint.model, hashlib.sha256()
    generation = getattr(model, "generation_config", None)
    description = [
        type(model).__name__,
        {name: value for name, value in model.config.to_dict().items() if name not in _IDLE_FIELDS},
        [getattr(generation, name, None) for name in ("eos_token_id", "bos_token_id", "decoder_start_token_id")],
        list(_adapter_states(model)),
        _describe_tokenizer(checkpoint.tokenizer),
    ]
    digest.update(json.dumps(description, sort_keys=True, default=str).encode())
    tensors = {name: value for name, value in model.state_dict().items() if isinstance(value, torch.Tensor)}
    if _has_callers_hooks(model):
        # A hook's code cannot be hashed, but what it does to a sample can.
        tensors["sample logits"] = _sample_logits(checkpoint)
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _adapter_states(model: nn.Module) -> Iterator[Any]:
    for name, layer in model.named_modules():
        if isinstance(layer, BaseTunerLayer | AuxiliaryTrainingWrapper):
            yield name, layer.active_adapters, layer.disable_adapters, vars(layer).get("scaling")


def _describe_tokenizer(tokenizer: PreTrainedTokenizerBase) -> list[Any]:
    backend = getattr(tokenizer, "backend_tokenizer", None)
    rules = json.loads(backend.to_str()) | {"padding": None, "truncation": None} if backend else tokenizer.get_vocab()
    templates = tokenizer.chat_template, getattr(tokenizer, "response_template", None)
    return [rules, templates, tokenizer.special_tokens_map, tokenizer.model_max_length]


def _has_callers_hooks(model: nn.Module) -> bool:
    hooks = (
        hook for part in model.modules() for hook in [*part._forward_hooks.values(), *part._forward_pre_hooks.values()]
    )
    return any(str(getattr(hook, "__module__", "")).partition(".")[0] not in _LIBRARIES for hook in hooks)


@torch.inference_mode()
def _sample_logits(checkpoint: Checkpoint) -> torch.Tensor:
    model = checkpoint.model
    tokens = torch.tensor([checkpoint.tokenizer.encode(_SAMPLE)], device=model.device)
    return model(input_ids=tokens, **({"decoder_input_ids": tokens} if model.config.is_encoder_decoder else {})).logits
