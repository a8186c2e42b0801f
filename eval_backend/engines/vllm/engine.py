"""The engine that runs a model on one or more GPUs, with vLLM."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version

import torch

from eval_backend.engines.capacity import gpu_counts
from eval_backend.engines.hf import hardware
from eval_backend.engines.hf.architecture import UNLIMITED, context_window
from eval_backend.engines.hf.description import Description
from eval_backend.engines.hf.generation.generator import ReplyMaker, result_of
from eval_backend.engines.hf.generation.reply import Reply
from eval_backend.engines.hf.labels import LabelEncoder, LabelPath, add_up, refusal_of
from eval_backend.engines.hf.loading import explaining_failures
from eval_backend.engines.hf.passes import Logprobs, Read
from eval_backend.engines.hf.plain_scorer import count_tokens
from eval_backend.engines.hf.rendering import ChatRenderer
from eval_backend.engines.hf.vocabulary import Tokens, Vocabulary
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
from eval_backend.engines.vllm.outline import Outline, find_obstacle
from eval_backend.engines.vllm.runner import NEUTRAL_SAMPLING, TokenRequest, VllmRunner, prepare_environment
from eval_backend.engines.vllm.staging import needs_staging
from eval_backend.failures import is_out_of_memory, one_line
from submissions.errors import ModelError, PrefboardError
from submissions.machine import parameters_in

USE_TRANSFORMERS = "Use `--engine transformers`, or PREFBOARD_ENGINE=transformers on a worker."
_GPU = torch.device("cuda")
_SAMPLE = "Sample question"  # shorter than a block, so that no cache rounds it differently the second time

FEWEST_SEQUENCES, MOST_SEQUENCES = 8, 256
# vLLM uses about this share of a GPU, and needs some of that for activations.
_USED_SHARE, _ACTIVATION_BYTES = 0.9, 4e9
_STATE_BYTES = 2e8  # for one sequence. A 27B Qwen3.5 keeps 150 MB


class CannotServe(ModelError):
    """vLLM cannot run this model. That is known before any weights load, so another engine can take over."""

    def __init__(self, name: str, obstacle: str) -> None:
        super().__init__(f"vLLM cannot serve {name}: {obstacle}. {USE_TRANSFORMERS}")
        self.obstacle = obstacle


def obstacle_to_serving(source: ModelSource, dtype: str) -> str | None:
    """What the engine would refuse a model for, found without its weights."""
    prepare_environment()
    return find_obstacle(Description.fetch(source), hardware.dtype_name(hardware.choose_dtype(dtype, _GPU)))


class VllmEngine:
    """Scores labels and writes replies, with the transformers engine's prompts and checks."""

    def __init__(self, source: ModelSource, *, dtype: str = "auto", tensor_parallel: int | None = None) -> None:
        prepare_environment()
        self._source = source
        self._dtype = hardware.choose_dtype(dtype, _GPU)
        dtype = hardware.dtype_name(self._dtype)
        with explaining_failures(source.name, _GPU):
            description = Description.fetch(source)
            if obstacle := find_obstacle(description, dtype):
                raise CannotServe(source.name, obstacle)
            self._outline = outline = Outline.check(description)
            model, tokenizer = outline.checkpoint.model, outline.checkpoint.tokenizer
            self._parameters = outline.checkpoint.count_parameters()
            self._n_embeddings = outline.checkpoint.n_embeddings
            self._window = context_window(model.config, tokenizer)
            self._vocabulary = vocabulary = Vocabulary(tokenizer)
            self._renderer = ChatRenderer(tokenizer, vocabulary)
            self._encoder = LabelEncoder(model, vocabulary, self._renderer)
            self._replies = ReplyMaker(outline.checkpoint, vocabulary, self._renderer)
        self._gpus = _fewest_gpus(self._parameters, dtype, tensor_parallel)
        self._sequences = _most_sequences(outline, self._parameters * self._dtype.itemsize, self._gpus)
        with self._explaining_failures():
            self._runner = VllmRunner(outline, dtype, self._gpus, self._sequences)
            if source.base:
                self._check_adapter_applies()

    @property
    def settings(self) -> Mapping[str, str]:
        return {
            "engine": "vllm",
            "device": _GPU.type,
            "dtype": hardware.dtype_name(self._dtype),
            "tensor_parallel": str(self._gpus),
            "scoring": "token-ids",
            "sampling": ", ".join(f"{name}={value:g}" for name, value in NEUTRAL_SAMPLING.items()),
            **self._outline.checkpoint.settings,
            **({"weights": "selected"} if needs_staging(self._outline) else {}),
            **self._renderer.settings,
            "prefill": "assistant-turn",
            "context_window": "unlimited" if self._window == UNLIMITED else str(self._window),
            **{library: version(library) for library in ("vllm", "torch", "transformers", "tokenizers")},
        }

    @property
    def diagnostics(self) -> Mapping[str, str]:
        return {
            "gpu": torch.cuda.get_device_properties(0).name,
            "room_for_tokens": str(self._runner.longest),
            "max_num_seqs": str(self._sequences),
        }

    @property
    def parameters(self) -> int | None:
        return self._parameters

    def score_labels(self, requests: Sequence[LabelRequest], progress: Progress | None = None) -> Batch[LabelScores]:
        report = progress or (lambda _: None)
        report(0.0)
        encoded = [p if isinstance(p, Failure) else self._refusal(p) or p for p in self._encoder.encode(requests)]
        scorable = [paths for paths in encoded if not isinstance(paths, Failure)]
        # vLLM scores only the token after a prompt, so a label of several tokens takes a prompt for each.
        wanted: dict[Tokens, set[int]] = defaultdict(set)
        for _, read, context in _reads(scorable):
            wanted[context].add(read.token)
        scores, computed_tokens = self._next_tokens(wanted, progress)
        logprobs: Logprobs = defaultdict(dict)
        for path, read, context in _reads(scorable):
            logprobs[path.forward][read] = scores[context][read.token]
        report(1.0)
        results = [paths if isinstance(paths, Failure) else add_up(paths, logprobs, self._dtype) for paths in encoded]
        return Batch(results, sum(count_tokens(path.forward for path in paths) for paths in scorable), computed_tokens)

    def generate(
        self, requests: Sequence[GenerationRequest], decoding: Decoding, progress: Progress | None = None
    ) -> Batch[Generation]:
        if decoding.thinking:
            self._renderer.check_can_think(self._source.name)
        report = progress or (lambda _: None)
        report(0.0)
        prepared = [self._replies.prepare(request, decoding) for request in requests]
        # The picked token's log-probability is the only sign of NaN.
        sampling = {
            "temperature": decoding.temperature,
            "top_p": decoding.top_p,
            "top_k": decoding.top_k,
            "logprobs": 0,
        }
        calls = [
            TokenRequest(
                reply.prompt,
                {**sampling, "seed": request.seed, "max_tokens": reply.most_tokens},
                partial(self._add, reply),
                reply.planned_tokens,
            )
            for request, reply in zip(requests, prepared, strict=True)
            if isinstance(reply, Reply)
        ]
        with hardware.explaining_lack_of_memory(self._source.name, _GPU):
            computed_tokens = self._runner.run(calls, progress)
        report(1.0)
        return Batch([result_of(reply) for reply in prepared], sum(len(call.prompt) for call in calls), computed_tokens)

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return self._vocabulary.count(texts)

    def _refusal(self, paths: Sequence[LabelPath]) -> Failure | None:
        if any(len(path.forward.tokens) == self._window for path in paths):
            return Failure(
                "too_long", f"The prompt fills the model's window of {self._window}, and vLLM needs one more."
            )
        return refusal_of(paths, self._window, self._n_embeddings)

    def _next_tokens(
        self, wanted: Mapping[Tokens, set[int]], progress: Progress | None = None, *, adapted: bool = True
    ) -> tuple[dict[Tokens, Mapping[int, float]], int]:
        scores: dict[Tokens, Mapping[int, float]] = {}

        def keep(context: Tokens, _: int, logprobs: Mapping[int, float]) -> bool:
            scores[context] = logprobs
            return False

        calls = [
            TokenRequest(
                context,
                {"temperature": 0.0, "max_tokens": 1, "logprob_token_ids": sorted(tokens)},
                partial(keep, context),
            )
            for context, tokens in wanted.items()
        ]
        with hardware.explaining_lack_of_memory(self._source.name, _GPU):
            return scores, self._runner.run(calls, progress, adapted=adapted)

    def _add(self, reply: Reply, token: int, logprobs: Mapping[int, float]) -> bool:
        if math.isfinite(logprobs[token]):
            reply.append(token)
        else:
            reply.result = hardware.not_finite(self._dtype)
        return reply.result is None

    def _check_adapter_applies(self) -> None:
        """vLLM passes over weights whose names it does not match, and the base would run under the adapter's name."""
        (sample,) = self._vocabulary.encode([_SAMPLE])
        wanted = {sample: set(range(min(self._n_embeddings, 200)))}
        if self._next_tokens(wanted)[0] == self._next_tokens(wanted, adapted=False)[0]:
            raise ModelError(f"On vLLM the adapter {self._source.name} changes no score. {USE_TRANSFORMERS}")

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        with hardware.explaining_lack_of_memory(self._source.name, _GPU):
            try:
                yield
            except Exception as error:
                if isinstance(error, PrefboardError) or is_out_of_memory(error):
                    raise
                cause = one_line(error)
                raise ModelError(f"vLLM could not load {self._source.name} ({cause}). {USE_TRANSFORMERS}") from error


def _reads(scorable: Sequence[Sequence[LabelPath]]) -> Iterator[tuple[LabelPath, Read, Tokens]]:
    """Each with the tokens that come before the one that it asks about."""
    for paths in scorable:
        yield from ((path, read, path.forward.tokens[: read.position + 1]) for path in paths for read in path.reads)


def _most_sequences(outline: Outline, weight_bytes: int, gpus: int) -> int:
    """A model whose layers keep states does not start unless memory holds one for each sequence that may run."""
    if not outline.keeps_states:
        return MOST_SEQUENCES
    memory = min(torch.cuda.get_device_properties(at).total_memory for at in range(gpus))
    spare = gpus * (_USED_SHARE * memory - _ACTIVATION_BYTES) - weight_bytes
    return max(FEWEST_SEQUENCES, min(int(spare // _STATE_BYTES), MOST_SEQUENCES))


def _fewest_gpus(parameters: int, dtype: str, asked: int | None) -> int:
    """Splitting costs time, and a small model's attention heads may not divide."""
    memory = [torch.cuda.get_device_properties(at).total_memory for at in range(torch.cuda.device_count())]
    counts = gpu_counts(len(memory), asked)
    return next((count for count in counts if parameters <= parameters_in(memory[:count], dtype)), counts[-1])
