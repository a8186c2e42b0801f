"""Refuses a checkpoint that would load as another model than was saved. transformers itself only warns."""

import re
from collections.abc import Collection, Mapping
from itertools import accumulate

from transformers import PreTrainedConfig, PreTrainedModel
from transformers.quantizers.auto import AUTO_QUANTIZER_MAPPING

from eval_backend.engines.hf.weight_files import StoredTensor
from submissions.errors import ModelError
from submissions.models.reward_heads import HEAD_NAMES

_PLAIN_DTYPES = ("F64", "F32", "F16", "BF16")
# Tables that older libraries saved and newer ones compute, and the scales of a quantised attention cache.
_NOT_LEARNED = re.compile(
    r"(?:(?:attn|attention)\.(?:masked_)?bias|inv_freq|(?:cos|sin)_cached|causal_mask|position_ids|_float_tensor"
    r"|\.version|_extra_state|\.(?:k|v|kv|q|prob)_scale)$"
)
# Parts that sit inside a model's body, and that text does not pass through.
_SIDE_PART = re.compile(r"vis[iu]|image|video|audio|speech|modal|mm_|projector|mtp|nextn|medusa|draft|pooler|head")
_ALTERS_OTHERS = re.compile(r"norm|scale|lora_")


def quantization_method(config: PreTrainedConfig) -> str | None:
    """The one that the configuration declares, whether or not transformers knows it."""
    holders = (config, config.get_text_config(decoder=True))
    declared = next(filter(None, (getattr(holder, "quantization_config", None) for holder in holders)), None)
    if not declared:
        return None
    fields = declared if isinstance(declared, Mapping) else declared.to_dict()
    method = "bitsandbytes" if fields.get("load_in_4bit") or fields.get("load_in_8bit") else fields.get("quant_method")
    return str(getattr(method, "value", method or "unnamed"))


def is_quantized(config: PreTrainedConfig) -> bool:
    """By a method that transformers applies."""
    return quantization_method(config) in {"bitsandbytes", *AUTO_QUANTIZER_MAPPING}


def refuse_unscaled(name: str, config: PreTrainedConfig, tensors: Mapping[str, StoredTensor]) -> None:
    narrow = [key for key, tensor in tensors.items() if key.endswith("weight") and tensor.dtype not in _PLAIN_DTYPES]
    if narrow and not is_quantized(config):
        method = quantization_method(config)
        cause = f"transformers does not apply its method ({method[:40]})" if method else "its config names no method"
        scales = [key for key in tensors if "scale" in key.rpartition(".")[2]]
        raise ModelError(
            f"{name} is quantized, with {tensors[min(narrow)].dtype} values in {min(narrow)}, but {cause}, "
            f"so {min(scales, default='their scales')} would be dropped. Use a version in bfloat16."
        )


def refuse_missing(name: str, missing: Collection[str]) -> None:
    if heads := [key for key in missing if set(key.split(".")) & set(HEAD_NAMES)]:
        raise ModelError(
            f"{name} lacks its score head ({min(heads)}), which would start from random weights. "
            "Save it again with the head. An adapter needs task_type=SEQ_CLS for that."
        )
    if missing:
        raise ModelError(
            f"{name} lacks {len(missing)} of its weights, such as {min(missing)}, and they would be random. "
            "Save the whole checkpoint again."
        )


def refuse_unplaced(name: str, model: PreTrainedModel, unplaced: Collection[str]) -> None:
    """Passes those that text never reaches, such as a vision tower or a further head."""
    modules = dict(model.named_modules())
    if needed := [key for key in unplaced if not _is_harmless(key, model, modules)]:
        raise ModelError(
            f"{name} has {len(needed)} weights that a {type(model).__name__} has no place for, such as {min(needed)}, "
            "and they would be dropped. Check that its config.json describes it, and any quantization."
        )


def _is_harmless(key: str, model: PreTrainedModel, modules: Mapping[str, object]) -> bool:
    if _NOT_LEARNED.search(key):
        return True
    # Older checkpoints leave out the name of the model's body.
    splits = (_split_at_owner(spelling, modules) for spelling in (key, f"{model.base_model_prefix}.{key}"))
    owner, rest = min(splits, key=lambda split: len(split[1]))
    if not owner:
        return bool(_SIDE_PART.search(rest[0])) if len(rest) == 1 else not _alters_others(rest)
    if isinstance(modules[owner], PreTrainedModel):
        return bool(_SIDE_PART.search(rest[0])) and not _alters_others(rest)
    # Layers that predict further tokens are numbered on from the model's own.
    config = model.config.get_text_config(decoder=True)
    extra_layers = getattr(config, "num_nextn_predict_layers", None) or 0
    is_layer = owner.endswith("layers") and rest[0].isdigit()
    return is_layer and int(rest[0]) < config.num_hidden_layers + extra_layers


def _split_at_owner(key: str, modules: Mapping[str, object]) -> tuple[str, list[str]]:
    """The innermost module of the model that the key lies in, and the rest of the key."""
    parts = key.split(".")
    depth = sum(path in modules for path in accumulate(parts[:-1], lambda path, part: f"{path}.{part}"))
    return ".".join(parts[:depth]), parts[depth:]


def _alters_others(path: list[str]) -> bool:
    if _SIDE_PART.search(path[0]) and not path[0].startswith("lm_"):
        return False
    return bool(_ALTERS_OTHERS.search(path[0])) or any(part.startswith("lora_") for part in path)
