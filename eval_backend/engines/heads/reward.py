"""The engine for a reward model: a sequence classifier with one output, run in this process."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import NoReturn

import torch
from transformers import MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING, AutoModelForSequenceClassification

from eval_backend.engines.heads.reward_inputs import Encoded, RewardInputs
from eval_backend.engines.hf import hardware
from eval_backend.engines.hf.architecture import UNLIMITED
from eval_backend.engines.hf.checkpoint import Checkpoint
from eval_backend.engines.hf.description import Description
from eval_backend.engines.hf.loading import load_checkpoint
from eval_backend.engines.hf.meter import ProgressMeter
from eval_backend.engines.protocol import (
    Batch,
    Chat,
    Decoding,
    Failure,
    GenerationRequest,
    LabelRequest,
    ModelSource,
    Progress,
)
from submissions.errors import ModelError, PrefboardError
from submissions.models.reward_heads import check_reward_head, is_classifier


class RewardEngine:
    """Scores whole replies. It loads a source, and takes a checkpoint as it is."""

    def __init__(self, source: ModelSource | Checkpoint, *, device: str | None = None, dtype: str = "auto") -> None:
        if isinstance(source, ModelSource):
            source = load_checkpoint(source, device, dtype, None, classifier_class)
        self._checkpoint, self._name, self._model, tokenizer = source, source.name, source.model, source.tokenizer
        self._device, self._dtype = self._model.device, self._model.dtype
        self._inputs = RewardInputs(tokenizer, self._model.config, source.n_embeddings)

    @property
    def settings(self) -> Mapping[str, str]:
        return {
            "engine": "transformers",
            "device": self._device.type,
            "dtype": hardware.dtype_name(self._dtype),
            "scoring": "reward-head",
            **self._checkpoint.settings,
            "prompt_format": self._inputs.format,
            "context_window": "unlimited" if self._inputs.window == UNLIMITED else str(self._inputs.window),
            **{library: version(library) for library in self._checkpoint.libraries},
        }

    @property
    def diagnostics(self) -> Mapping[str, str]:
        return {}

    @property
    def parameters(self) -> int | None:
        return self._checkpoint.count_parameters()

    def score_labels(self, requests: Sequence[LabelRequest], progress: Progress | None = None) -> NoReturn:
        raise self._cannot_write()

    def generate(
        self, requests: Sequence[GenerationRequest], decoding: Decoding, progress: Progress | None = None
    ) -> NoReturn:
        raise self._cannot_write()

    @torch.inference_mode()
    def reward(self, chats: Sequence[Chat], progress: Progress | None = None) -> Batch[float]:
        encoded = [self._inputs.encode(chat) for chat in chats]
        usable = [entry for entry in encoded if isinstance(entry, Encoded)]
        distinct = list(dict.fromkeys(usable))
        meter = ProgressMeter(self._model, progress)
        meter.expect(sum(len(entry.tokens) for entry in distinct))
        scores: dict[Encoded, float | Failure] = {}
        with hardware.explaining_lack_of_memory(self._name, self._device):
            for batch in self._batches(distinct):
                with meter.step(len(batch) * len(batch[0].tokens)):
                    scores.update(zip(batch, self._forward(batch), strict=True))
        meter.report(1.0)
        results = [scores[entry] if isinstance(entry, Encoded) else entry for entry in encoded]
        return Batch(results, sum(len(entry.tokens) for entry in usable), meter.computed_tokens)

    def _batches(self, entries: Sequence[Encoded]) -> Iterator[list[Encoded]]:
        """Each of one length, because heads disagree on where padding may go."""
        by_length = defaultdict(list)
        for entry in entries:
            by_length[len(entry.tokens)].append(entry)
        # With no padding token, a decoder's head refuses any batch.
        batchable = getattr(self._model.config.get_text_config(), "pad_token_id", None) is not None
        for length, group in by_length.items():
            size = max(1, 4 * hardware.tokens_per_step(self._device) // length) if batchable else 1
            yield from (group[start : start + size] for start in range(0, len(group), size))

    def _forward(self, batch: Sequence[Encoded]) -> list[float | Failure]:
        tokens = torch.tensor([entry.tokens for entry in batch], device=self._device)
        inputs = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
        if batch[0].segments:
            inputs["token_type_ids"] = torch.tensor([entry.segments for entry in batch], device=self._device)
        rewards = self._model(**inputs).logits[:, 0].float().tolist()
        return [reward if math.isfinite(reward) else hardware.not_finite(self._dtype) for reward in rewards]

    def _cannot_write(self) -> PrefboardError:
        return ModelError(f"{self._name} is a reward model: it scores replies and writes none. Use a chat model.")


def classifier_class(description: Description, new_head: bool = False) -> type[AutoModelForSequenceClassification]:
    """An adapter's base may be a plain language model, so its configuration is made that of the trained classifier."""
    config, adapter = description.config, description.adapter
    text_config = config.get_text_config()
    if new_head:
        config.num_labels = text_config.num_labels = 1
    elif adapter:
        config.num_labels = adapter.head_outputs or (config.num_labels if is_classifier(config.to_dict()) else 1)
        text_config.num_labels = config.num_labels
        # A decoder's head reads the last token that is not padding, and training cannot batch without one.
        if getattr(text_config, "pad_token_id", None) is None:
            config.pad_token_id = text_config.pad_token_id = description.tokenizer.pad_token_id
    built_in = type(config) in MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING
    check_reward_head(description.source.name, config.to_dict(), built_in)
    return AutoModelForSequenceClassification
