"""Decides, before a model's first reply, which ways of generating give it the logits of plain passes."""

from collections.abc import Callable
from functools import cached_property

import torch
from transformers import PreTrainedModel

from eval_backend.engines.hf.generation.plain_rows import PlainRows
from eval_backend.engines.hf.generation.tree_rows import TreeRows
from eval_backend.engines.hf.labels import decoder_start
from eval_backend.engines.hf.meter import ProgressMeter
from eval_backend.engines.hf.self_check import LABELS, PROMPTS, TOLERANCES
from eval_backend.engines.hf.tree_scorer import TreeScorer
from eval_backend.engines.hf.vocabulary import Vocabulary
from eval_backend.failures import is_out_of_memory

# Rounding differs more between a cached step and a whole pass than between two whole passes.
SMALLEST_TOLERANCE = 2e-3


class RowsFactory:
    """Makes tree rows or plain rows for a model, having checked which of them it can take."""

    def __init__(self, model: PreTrainedModel, vocabulary: Vocabulary, scorer: TreeScorer | None) -> None:
        self._model = model
        self._scorer = scorer
        self._start = decoder_start(model, vocabulary) if model.config.is_encoder_decoder else None
        self._prompts = [vocabulary.opening + tokens for tokens in vocabulary.encode([*PROMPTS[:2], PROMPTS[-1]])]
        self._labels = [tokens[-1] for tokens in vocabulary.encode(LABELS)]

    @cached_property
    def tree_max_length(self) -> int:
        """The longest sequence that tree rows take, or 0."""
        if not self._scorer:
            return 0
        agrees = self._agrees(self.tree_rows)
        self._scorer.forget()
        return self._scorer.max_length if agrees else 0

    @property
    def cache_dtype(self) -> torch.dtype:
        return self._scorer.cache_dtype if self._scorer else self._model.dtype

    @cached_property
    def can_batch(self) -> bool:
        """Whether plain rows may be padded, cached and dropped. If not, each goes alone, and without a cache."""
        return self._agrees(lambda: PlainRows(self._model, self._start))

    def tree_rows(self) -> TreeRows:
        assert self._scorer
        return TreeRows(self._model, self._scorer)

    def plain_rows(self) -> PlainRows:
        return PlainRows(self._model, self._start, cached=self.can_batch)

    @torch.inference_mode()
    def _agrees(self, make_rows: Callable[[], TreeRows | PlainRows]) -> bool:
        """Starts three rows of different lengths, drops the middle one, and takes a step."""
        kept = (0, 2)
        try:
            rows = make_rows()
            rows.start(self._prompts, [()] * len(self._prompts), ProgressMeter(self._model))
            rows.keep(kept)
            actual = rows.step([[self._labels[row]] for row in kept])[:, 0]
        except Exception as error:
            # An architecture that cannot take padding or a foreign cache fails in its own way.
            if is_out_of_memory(error):
                raise
            return False
        expected = torch.cat([self._alone(row) for row in kept])
        gaps = actual.float().log_softmax(dim=-1) - expected.float().log_softmax(dim=-1)
        return bool(gaps[:, self._labels].abs().max() <= max(TOLERANCES[self._model.dtype], SMALLEST_TOLERANCE))

    def _alone(self, row: int) -> torch.Tensor:
        rows = PlainRows(self._model, self._start, cached=False)
        return rows.start([self._prompts[row]], [(self._labels[row],)], ProgressMeter(self._model))
