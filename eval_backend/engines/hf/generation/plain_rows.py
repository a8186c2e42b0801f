"""The way to generate that suits every model: a padded batch, and the model's own cache."""

from collections.abc import Sequence

import torch
from transformers import Cache, PreTrainedModel
from transformers.modeling_outputs import ModelOutput

from eval_backend.engines.hf.architecture import accepts
from eval_backend.engines.hf.meter import ProgressMeter
from eval_backend.engines.hf.vocabulary import Tokens


class PlainRows:
    """Steps a padded batch of sequences. With `cached` off, or a model without a cache, each step reads them whole."""

    def __init__(self, model: PreTrainedModel, decoder_start: Tokens | None, *, cached: bool = True) -> None:
        self._model = model
        self._decoder_start = decoder_start
        self._cached = cached
        self._cache: Cache | None = None
        self._encoded: ModelOutput | None = None
        self._takes_positions = accepts(model, "position_ids")
        self._options = {"logits_to_keep": 1} if accepts(model, "logits_to_keep") else {}

    def start(self, prompts: Sequence[Tokens], written: Sequence[Tokens], meter: ProgressMeter) -> torch.Tensor:
        """The logits that follow each prompt and what has been written after it."""
        count = sum(map(len, [*prompts, *written]))
        meter.expect(count)
        with meter.step(count):
            if self._decoder_start is None:
                contexts = [prompt + tokens for prompt, tokens in zip(prompts, written, strict=True)]
                self._tokens, self._mask = self._pad(contexts, left=True)
            else:
                inputs, self._mask = self._pad(prompts, left=False)
                self._encoded = self._model.get_encoder()(input_ids=inputs, attention_mask=self._mask)
                self._tokens = inputs.new_tensor([self._decoder_start + tokens for tokens in written])
            return self._forward()[:, 0]

    def step(self, tokens: Sequence[Sequence[int]]) -> torch.Tensor:
        """Adds one token to each row, and gives the logits after it."""
        added = self._tokens.new_tensor(tokens)
        self._tokens = torch.cat([self._tokens, added], dim=1)
        if self._encoded is None:
            self._mask = torch.cat([self._mask, torch.ones_like(added)], dim=1)
        return self._forward()

    def keep(self, rows: Sequence[int]) -> None:
        kept = self._tokens.new_tensor(rows)
        self._tokens, self._mask = self._tokens[kept], self._mask[kept]
        if self._encoded is not None:
            self._encoded.last_hidden_state = self._encoded.last_hidden_state[kept]
        if self._cache is not None:
            # The one way to select rows that linear-attention layers have too.
            self._cache.reorder_cache(kept)

    def _forward(self) -> torch.Tensor:
        unread = slice(None) if self._cache is None else slice(-1, None)
        inputs: dict[str, object] = {"attention_mask": self._mask, "use_cache": self._cached, **self._options}
        if self._cache is not None:
            inputs["cache"] = self._cache
        if self._encoded is not None:
            inputs |= {"encoder_outputs": self._encoded, "decoder_input_ids": self._tokens[:, unread]}
        else:
            inputs["input_ids"] = self._tokens[:, unread]
            if self._takes_positions:
                inputs["position_ids"] = (self._mask.cumsum(dim=1) - 1).clamp(min=0)[:, unread]
        output = self._model(**inputs)
        self._cache = output.get("cache") if self._cached else None
        return output.logits[:, -1:]

    def _pad(self, sequences: Sequence[Tokens], *, left: bool) -> tuple[torch.Tensor, torch.Tensor]:
        width = max(map(len, sequences))

        def pad(row: Tokens, filler: int) -> Tokens:
            padding = (filler,) * (width - len(row))
            return padding + row if left else row + padding

        # A row is padded with a token of its own, since a pad token may be undefined or untrained.
        tokens = torch.tensor([pad(sequence, sequence[0]) for sequence in sequences], device=self._model.device)
        return tokens, tokens.new_tensor([pad((1,) * len(sequence), 0) for sequence in sequences])
