"""What a model's configuration says about long prompts, which no short check can see."""

import inspect
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase

UNLIMITED = sys.maxsize
WINDOW_FIELDS = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length")
# Past any of these lengths, some layer stops attending to all that came before.
LOCAL_ATTENTION_FIELDS = (
    "sliding_window",
    "sliding_window_size",
    "attention_chunk_size",
    "attention_window_size",
    "window_size",
    "keep_window_size",
    "index_topk",
)
MASKABLE_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}
# Their sliding window lives in the mask alone, so the tree can supply it. Each is tested past its window.
WINDOW_IN_MASK = ("gemma2", "gemma3_text", "mistral")


def context_window(config: PreTrainedConfig, tokenizer: PreTrainedTokenizerBase) -> int:
    """The longest input allowed. For T5, whose positions are relative, that is the length it was trained on."""
    text_config = config.get_text_config(decoder=True)
    return next(_lengths(text_config, WINDOW_FIELDS), min(int(tokenizer.model_max_length), UNLIMITED))


def rope_switch(config: PreTrainedConfig) -> int:
    """The length past which LongRoPE encodes every position of a batch differently.

    Dynamic RoPE changes only past the context window, where prompts are refused.
    """
    text_config = config.get_text_config(decoder=True)
    parameters: Mapping[str, Any] = getattr(text_config, "rope_parameters", None) or {}
    ropes = [parameters, *(rope for rope in parameters.values() if isinstance(rope, Mapping))]
    switches = [rope["original_max_position_embeddings"] for rope in ropes if rope.get("rope_type") == "longrope"]
    return min(switches, default=UNLIMITED)


def masked_windows(config: PreTrainedConfig) -> dict[str, int | None]:
    """For each type of layer that needs a mask of its own, the sliding window that the mask must apply."""
    text_config = config.get_text_config(decoder=True)
    if text_config.model_type not in WINDOW_IN_MASK:
        return {"full_attention": None}
    layer_types = getattr(text_config, "layer_types", None) or ["sliding_attention"]
    return {kind: text_config.sliding_window if kind == "sliding_attention" else None for kind in layer_types}


def tree_max_length(config: PreTrainedConfig) -> int:
    """The longest sequence for which the tree's masks and positions say all there is to say."""
    text_config = config.get_text_config(decoder=True)
    local = () if text_config.model_type in WINDOW_IN_MASK else LOCAL_ATTENTION_FIELDS
    return min([rope_switch(config), *_lengths(text_config, WINDOW_FIELDS + local)])


def tree_obstacle(model: PreTrainedModel) -> str | None:
    """Why the model cannot take packed branches, if that is known without running it."""
    text_config = model.config.get_text_config(decoder=True)
    if model.config.is_encoder_decoder:
        return "an encoder reads in both directions, so prompts share no work"
    if others := set(getattr(text_config, "layer_types", None) or ()) - MASKABLE_LAYERS:
        return f"its {', '.join(sorted(others))} layers do not follow an attention mask"
    if getattr(text_config, "alibi", False) or not accepts(model, "position_ids"):
        return "it takes positions from the order of its input, not from position IDs"
    return None


def cache_bytes_per_token(model: PreTrainedModel, dtype: torch.dtype) -> int:
    """As if every layer kept all its keys and values, which leaves room for layers that keep a state instead."""
    config = model.config.get_text_config(decoder=True)
    layers = next(_lengths(config, ("num_decoder_layers", "num_hidden_layers")), 1)
    heads = next(_lengths(config, ("num_key_value_heads", "num_attention_heads")), 1)
    width = model.get_input_embeddings().weight.shape[1] // next(_lengths(config, ("num_attention_heads",)), 1)
    return 2 * layers * heads * next(_lengths(config, ("head_dim", "d_kv")), width) * dtype.itemsize


def weight_bytes(model: PreTrainedModel) -> int:
    """As they lie in memory. Packed weights are no parameters, and their layers know their size."""
    packed = sum(getattr(part, "packed_bytes", 0) for part in model.modules())
    return packed + sum(weight.nbytes for weight in model.parameters())


def accepts(model: PreTrainedModel, argument: str) -> bool:
    """Forward methods swallow unknown keywords, so only the signature tells."""
    return argument in inspect.signature(model.forward).parameters


def _lengths(config: PreTrainedConfig, fields: tuple[str, ...]) -> Iterator[int]:
    values = (getattr(config, field, None) for field in fields)
    return (value for value in values if isinstance(value, int) and value > 0)
