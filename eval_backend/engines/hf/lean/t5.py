"""A forward pass for T5 on a CPU, for scoring labels: long prompts, and replies of a token or two."""

from collections.abc import Sequence
from itertools import chain

import torch
from torch.nn.functional import gelu, scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel
from transformers.models.t5.modeling_t5 import T5Attention, T5LayerFF

from eval_backend.engines.hf.lean.decoder import normalise
from eval_backend.engines.hf.vocabulary import Tokens


class LeanT5:
    def __init__(self, model: PreTrainedModel) -> None:
        self._model = model
        self._heads = (model.config.num_heads, model.config.d_kv)

    @staticmethod
    def suits(model: PreTrainedModel) -> bool:
        is_gated_t5 = model.config.model_type == "t5" and model.config.feed_forward_proj == "gated-gelu"
        return is_gated_t5 and model.device.type == "cpu" and model.dtype == torch.float32

    def logits(self, prompts: Sequence[Tokens], rows: Sequence[int], replies: torch.Tensor) -> torch.Tensor:
        """Reply `i`, padded on the right, answers prompt `rows[i]`."""
        encoded = self._encode(prompts)
        memory = pad_sequence([encoded[row] for row in rows], batch_first=True)
        real = torch.arange(memory.shape[1]) < torch.tensor([len(prompts[row]) for row in rows])[:, None]
        causal = torch.full((1, 1, replies.shape[1], replies.shape[1]), -torch.inf).triu(1)
        decoder, bias = self._model.decoder, None
        hidden = decoder.embed_tokens(replies)
        for block in decoder.block:
            own, cross, feed = block.layer
            hidden, bias, *_ = own(hidden, attention_mask=causal, position_bias=bias)
            hidden += self._recall(cross.EncDecAttention, normalise(hidden, cross.layer_norm), memory, real)
            hidden += _feed_forward(feed, hidden)
        hidden = normalise(hidden, decoder.final_layer_norm)
        scale = hidden.shape[-1] ** -0.5 if self._model.config.scale_decoder_outputs else 1.0
        return self._model.lm_head(hidden * scale)

    def _encode(self, prompts: Sequence[Tokens]) -> Sequence[torch.Tensor]:
        """The prompts go end to end, with no padding, and each attends to itself."""
        encoder, lengths = self._model.encoder, [len(prompt) for prompt in prompts]
        bias = encoder.block[0].layer[0].SelfAttention.compute_bias(max(lengths), max(lengths))
        biases = [bias[:, :, :length, :length].contiguous() for length in lengths]
        hidden = encoder.embed_tokens(torch.tensor([list(chain(*prompts))]))
        for block in encoder.block:
            own, feed = block.layer
            attention, normed = own.SelfAttention, normalise(hidden, own.layer_norm)
            parts = [
                project(normed).unflatten(-1, self._heads).transpose(1, 2).split(lengths, dim=2)
                for project in (attention.q, attention.k, attention.v)
            ]
            mixed = [
                scaled_dot_product_attention(queries, keys, values, attn_mask=bias, scale=1.0).transpose(1, 2)
                for queries, keys, values, bias in zip(*parts, biases, strict=True)
            ]
            hidden += attention.o(torch.cat(mixed, dim=1).flatten(2))
            hidden += _feed_forward(feed, hidden)
        return normalise(hidden, encoder.final_layer_norm)[0].split(lengths)

    def _recall(
        self, attention: T5Attention, normed: torch.Tensor, memory: torch.Tensor, real: torch.Tensor
    ) -> torch.Tensor:
        """Cross-attention. The key and value weights apply to the reply's few tokens, and not to the prompt's many."""
        to_keys, to_values = (linear.weight.unflatten(0, self._heads) for linear in (attention.k, attention.v))
        queries = torch.einsum("bthk,hkd->bthd", attention.q(normed).unflatten(-1, self._heads), to_keys)
        weights = (queries.flatten(1, 2) @ memory.mT).masked_fill_(~real[:, None], -torch.inf).softmax(dim=-1)
        return attention.o(torch.einsum("bthd,hkd->bthk", (weights @ memory).view(queries.shape), to_values).flatten(2))


def _feed_forward(layer: T5LayerFF, hidden: torch.Tensor) -> torch.Tensor:
    dense, normed = layer.DenseReluDense, normalise(hidden, layer.layer_norm)
    return dense.wo(gelu(dense.wi_0(normed), approximate="tanh").mul_(dense.wi_1(normed)))
