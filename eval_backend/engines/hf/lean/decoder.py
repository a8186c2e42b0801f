"""A forward pass for Llama and its close kin on a CPU, which leaves out what no wanted logit depends on."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import Cache, PreTrainedConfig, PreTrainedModel

from eval_backend.engines.hf.lean.linears import can_pack

# Each is tested against the library's own pass, and checked again whenever it loads.
FAMILY = ("llama", "mistral", "qwen2", "qwen3", "smollm3")


class AttentionBlock(NamedTuple):
    """Tokens that attend together: the slots of the cache that any of them sees, and an additive mask over those."""

    tokens: slice
    slots: slice | torch.Tensor
    mask: torch.Tensor  # rows of the batch, tokens, slots


class LeanDecoder:
    """Computes a Llama's logits faster than its own forward pass. The model's linear layers must be packed.

    All but those layers' own multiplications is in float32, whatever the model's precision.
    """

    def __init__(self, model: PreTrainedModel) -> None:
        self._body, self._head = model.model, model.lm_head
        attention = self._body.layers[0].self_attn
        self._head_size, self._group = attention.head_dim, attention.num_key_value_groups

    @staticmethod
    def suits(model: PreTrainedModel) -> bool:
        return LeanDecoder.knows(model.config) and can_pack(model)

    @staticmethod
    def knows(config: PreTrainedConfig) -> bool:
        return config.model_type in FAMILY and config.hidden_act == "silu"

    def logits(
        self,
        tokens: torch.Tensor,
        positions: torch.Tensor,
        cache: Cache,
        blocks: Sequence[AttentionBlock],
        wanted: tuple[torch.Tensor, AttentionBlock] | None = None,
    ) -> torch.Tensor:
        """`blocks` cover the tokens in order. `wanted` names the only tokens whose logits count, and what they see."""
        hidden = self._body.embed_tokens(tokens).float()
        cos, sin = (part[:, :, None] for part in self._body.rotary_emb(hidden, positions))
        blocks = [self._for_each_head(block) for block in blocks]
        for index, layer in enumerate(self._body.layers):
            attention, mlp = layer.self_attn, layer.mlp
            normed = normalise(hidden, layer.input_layernorm)
            rotate = _rotate if getattr(attention, "use_rope", True) else _unrotated
            keys = rotate(self._heads(attention.k_proj(normed), getattr(attention, "k_norm", None)), cos, sin)
            values = self._heads(attention.v_proj(normed))
            keys, values = cache.update(keys.transpose(1, 2), values.transpose(1, 2), index)
            if wanted and index == len(self._body.layers) - 1:
                # Later tokens need only the last layer's keys and values.
                kept, block = wanted
                if not len(kept):
                    return hidden.new_empty(len(hidden), 0, self._head.out_features)
                hidden, normed, cos, sin = (part[:, kept] for part in (hidden, normed, cos, sin))
                blocks = [self._for_each_head(block)]
            queries = rotate(self._heads(attention.q_proj(normed), getattr(attention, "q_norm", None)), cos, sin)
            hidden = attention.o_proj(self._attend(queries, keys, values, blocks), plus=hidden)
            normed = normalise(hidden, layer.post_attention_layernorm)
            hidden = mlp.down_proj(mlp.up_proj(normed, times=mlp.gate_proj(normed, silu=True)), plus=hidden)
        return self._head(normalise(hidden, self._body.norm))

    def _heads(self, states: torch.Tensor, norm: nn.Module | None = None) -> torch.Tensor:
        heads = states.unflatten(-1, (-1, self._head_size))
        return heads if norm is None else normalise(heads, norm)

    def _for_each_head(self, block: AttentionBlock) -> AttentionBlock:
        return block._replace(mask=block.mask.repeat_interleave(self._group, dim=1)[:, None])

    def _attend(
        self, queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, blocks: Sequence[AttentionBlock]
    ) -> torch.Tensor:
        """Heads that share their keys go in as further queries, so the keys are read once and never copied."""
        grouped = queries.unflatten(2, (-1, self._group)).transpose(1, 2)
        mixed = torch.empty_like(grouped)
        for tokens, slots, mask in blocks:
            seen = (_select(keys, slots), _select(values, slots))
            found = scaled_dot_product_attention(grouped[:, :, tokens].flatten(2, 3), *seen, attn_mask=mask)
            mixed[:, :, tokens] = found.unflatten(2, (-1, self._group))
        return mixed.transpose(1, 2).flatten(2)


def _select(states: torch.Tensor, slots: slice | torch.Tensor) -> torch.Tensor:
    return states[:, :, slots] if isinstance(slots, slice) else states.index_select(2, slots)


def normalise(states: torch.Tensor, norm: nn.Module) -> torch.Tensor:
    mean_square = torch.linalg.vector_norm(states, dim=-1, keepdim=True).square_().div_(states.shape[-1])
    return (states * mean_square.add_(norm.variance_epsilon).rsqrt_()).mul_(norm.weight)


def _unrotated(heads: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    return heads


def _rotate(heads: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    half = heads.shape[-1] // 2
    rotated = heads * cos
    rotated[..., :half].addcmul_(heads[..., half:], sin[..., :half], value=-1)
    rotated[..., half:].addcmul_(heads[..., :half], sin[..., half:])
    return rotated
