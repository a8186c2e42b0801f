"""The engine that runs a model in this process, with transformers."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib.metadata import version

import torch

from eval_backend.engines.hf import hardware
from eval_backend.engines.hf.architecture import UNLIMITED, context_window
from eval_backend.engines.hf.checkpoint import Checkpoint
from eval_backend.engines.hf.generation.generator import Generator
from eval_backend.engines.hf.labels import LabelEncoder, LabelPath, add_up, refusal_of
from eval_backend.engines.hf.lean.precision import KEPT_IN_FLOAT32, may_round
from eval_backend.engines.hf.loading import load_checkpoint
from eval_backend.engines.hf.meter import ProgressMeter
from eval_backend.engines.hf.passes import Logprobs, Pass, Read, Reads
from eval_backend.engines.hf.plain_scorer import PlainScorer, count_tokens
from eval_backend.engines.hf.rendering import ChatRenderer
from eval_backend.engines.hf.self_check import check_shortcuts
from eval_backend.engines.hf.tree_scorer import TreeScorer
from eval_backend.engines.hf.vocabulary import Vocabulary
from eval_backend.engines.protocol import (
    Batch,
    Decoding,
    Failure,
    Generation,
    GenerationRequest,
    LabelRequest,
    LabelScores,
    ModelSource,
    Progress,
)

# Tokenising a whole batch at once would keep progress silent for seconds.
REQUESTS_PER_ENCODING = 64


class TransformersEngine:
    """Scores labels and writes replies. It loads a source, and takes a checkpoint as it is."""

    def __init__(
        self,
        source: ModelSource | Checkpoint,
        *,
        device: str | None = None,
        dtype: str = "auto",
        token: str | None = None,
    ) -> None:
        if isinstance(source, Checkpoint):
            self._set_up(source)
            return
        self._set_up(load_checkpoint(source, device, dtype, token, may_round=may_round))
        if dtype == "auto" and self._device.type == "cpu" and self._dtype != torch.float32 and not self._is_mixed:
            # The library's own pass would round the logits too.
            self._set_up(load_checkpoint(source, device, "float32", token))

    def _set_up(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._name, self._model = checkpoint, checkpoint.name, checkpoint.model
        self._device, self._dtype = self._model.device, self._model.dtype
        with hardware.explaining_lack_of_memory(self._name, self._device):
            # Packing unties the output layer from the embedding, which would then count twice.
            self._parameters = checkpoint.count_parameters()
            self._vocabulary = vocabulary = Vocabulary(checkpoint.tokenizer)
            self._renderer = ChatRenderer(checkpoint.tokenizer, vocabulary)
            self._shortcuts = check_shortcuts(self._model, vocabulary, try_lean=checkpoint.is_stock)
        hardware.keep_freed_memory(self._device)
        self._encoder = LabelEncoder(self._model, vocabulary, self._renderer)
        self._window = context_window(self._model.config, checkpoint.tokenizer)
        step = hardware.tokens_per_step(self._device)
        self._tree = (
            None if self._shortcuts.fallback_reason else TreeScorer(self._model, step, self._shortcuts.lean_decoder)
        )
        # Rows of a batch never attend to each other, so a batch can afford to be larger than a pack.
        self._plain = PlainScorer(self._model, 2 * step, self._shortcuts.lean_t5)
        self._generator = Generator(checkpoint, vocabulary, self._renderer, self._tree)

    @property
    def _is_mixed(self) -> bool:
        return self._dtype == torch.bfloat16 and self._shortcuts.lean_decoder is not None

    @property
    def settings(self) -> Mapping[str, str]:
        return {
            "engine": "transformers",
            "device": self._device.type,
            "dtype": hardware.dtype_name(self._dtype),
            **({"float32_parts": KEPT_IN_FLOAT32} if self._is_mixed else {}),
            "scoring": "prefix-tree" if self._tree else "plain",
            **self._checkpoint.settings,
            **self._renderer.settings,
            "prefill": "encoder-input" if self._model.config.is_encoder_decoder else "assistant-turn",
            "context_window": "unlimited" if self._window == UNLIMITED else str(self._window),
            **{library: version(library) for library in self._checkpoint.libraries},
        }

    @property
    def diagnostics(self) -> Mapping[str, str]:
        if self._tree and self._tree.max_length < self._window:
            return {**self._shortcuts.diagnostics, "plain_above_tokens": str(self._tree.max_length)}
        return self._shortcuts.diagnostics

    @property
    def parameters(self) -> int | None:
        return self._parameters

    def score_labels(self, requests: Sequence[LabelRequest], progress: Progress | None = None) -> Batch[LabelScores]:
        meter = ProgressMeter(self._model, progress)
        n_embeddings = self._checkpoint.n_embeddings
        encoded: list[list[LabelPath] | Failure] = []
        for start in range(0, len(requests), REQUESTS_PER_ENCODING):
            meter.report(0.0)
            for paths in self._encoder.encode(requests[start : start + REQUESTS_PER_ENCODING]):
                encoded.append(
                    paths if isinstance(paths, Failure) else refusal_of(paths, self._window, n_embeddings) or paths
                )

        reads: dict[Pass, set[Read]] = defaultdict(set)
        prompt_tokens = 0
        for paths in encoded:
            if not isinstance(paths, Failure):
                prompt_tokens += count_tokens(path.forward for path in paths)
                for path in paths:
                    reads[path.forward].update(path.reads)

        with hardware.explaining_lack_of_memory(self._name, self._device):
            logprobs = self._compute(reads, meter)
        meter.report(1.0)
        results = [paths if isinstance(paths, Failure) else add_up(paths, logprobs, self._dtype) for paths in encoded]
        return Batch(results, prompt_tokens, meter.computed_tokens)

    def generate(
        self, requests: Sequence[GenerationRequest], decoding: Decoding, progress: Progress | None = None
    ) -> Batch[Generation]:
        if decoding.thinking:
            self._renderer.check_can_think(self._name)
        with hardware.explaining_lack_of_memory(self._name, self._device):
            return self._generator.generate(requests, decoding, progress)

    def forget_prefix(self) -> None:
        """The next batch computes all of its prompts, as the first did."""
        if self._tree:
            self._tree.forget()

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return self._vocabulary.count(texts)

    def _compute(self, reads: Reads, meter: ProgressMeter) -> Logprobs:
        max_length = self._tree.max_length if self._tree else 0
        for_tree = {forward: wanted for forward, wanted in reads.items() if len(forward.tokens) <= max_length}
        for_plain = {forward: wanted for forward, wanted in reads.items() if len(forward.tokens) > max_length}
        meter.expect(count_tokens(for_plain))
        logprobs = self._tree.score(for_tree, meter) if self._tree else {}
        # A mask does not stop NaN, so one bad prompt spoils its whole pack. Plain passes find out which it was.
        gave_nan = {forward: reads[forward] for forward in logprobs if math.isnan(sum(logprobs[forward].values()))}
        meter.expect(count_tokens(gave_nan))
        return logprobs | self._plain.score(for_plain | gave_nan, meter)
