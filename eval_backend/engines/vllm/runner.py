"""Every call into vLLM's engine. Only token IDs go in, and only token IDs and log-probabilities come out."""

import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from eval_backend.engines.hf.vocabulary import Tokens
from eval_backend.engines.protocol import Progress
from eval_backend.engines.vllm.outline import Outline, lora_rank
from eval_backend.engines.vllm.staging import needs_staging, stage
from submissions.errors import ModelError

_ENVIRONMENT_DEFAULTS = {
    "VLLM_LOGGING_STREAM": "ext://sys.stderr",  # standard output belongs to `--json`
    "VLLM_LOGGING_LEVEL": "WARNING",
    "VLLM_NO_USAGE_STATS": "1",
    # In this process, so that killing a job frees the GPU, and a failure keeps its cause.
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "VLLM_WORKER_MULTIPROC_METHOD": "spawn",
}
# All that shapes a reply besides what `Decoding` holds. Manifests record it.
NEUTRAL_SAMPLING = {"repetition_penalty": 1.0, "presence_penalty": 0.0, "frequency_penalty": 0.0, "min_p": 0.0}


@dataclass(frozen=True)
class TokenRequest:
    """A prompt to continue, token by token."""

    prompt: Tokens
    sampling: Mapping[str, Any]
    # Given each new token and the log-probabilities at its place. Returns whether it wants another.
    take: Callable[[int, Mapping[int, float]], bool]
    planned_tokens: int = 1  # the GPU must have room for these, beside the prompt


def prepare_environment() -> None:
    """vLLM reads some of it on import."""
    for name, value in _ENVIRONMENT_DEFAULTS.items():
        os.environ.setdefault(name, value)


class VllmRunner:
    """Holds one model in vLLM, in this process."""

    def __init__(self, outline: Outline, dtype: str, tensor_parallel: int, max_sequences: int) -> None:
        from vllm import LLM
        from vllm.lora.request import LoRARequest

        description, adapter = outline.description, outline.description.adapter
        self._name = description.source.name
        self._adapter = LoRARequest("adapter", 1, str(adapter.folder)) if adapter else None
        folder = description.folder
        if needs_staging(outline):
            folder = Path(tempfile.mkdtemp(prefix="prefboard-vllm-"))
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            stage(outline, folder)
        with redirect_stdout(sys.stderr):
            llm = LLM(
                str(folder),
                runner="generate",
                dtype=dtype,
                tensor_parallel_size=tensor_parallel,
                distributed_executor_backend="mp" if tensor_parallel > 1 else "uni",  # also inside a Ray actor
                trust_remote_code=False,
                load_format="safetensors",
                config_format="hf",
                tokenizer_mode="hf",
                generation_config="vllm",
                logprobs_mode="raw_logprobs",
                enable_prefix_caching=True,
                language_model_only=True,
                max_num_seqs=max_sequences,
                max_model_len=-1,  # the model's window, or as much of it as memory holds
                **({"enable_lora": True, "max_lora_rank": lora_rank(adapter)} if adapter else {}),
            )
        self._llm = llm
        self._ids = count()
        self.longest: int = llm.model_config.max_model_len

    def run(self, calls: Sequence[TokenRequest], progress: Progress | None = None, *, adapted: bool = True) -> int:
        """Steps the engine itself, to report progress and end replies early. Returns the prompt tokens computed."""
        self._check_room(calls)
        engine, adapter = self._llm.llm_engine, self._adapter if adapted else None
        # Neighbours in this order share the most, while it is still in the cache.
        running = {str(next(self._ids)): call for call in sorted(calls, key=lambda call: call.prompt)}
        computed = {}
        try:
            for name, call in running.items():
                engine.add_request(name, *_in_vllm_terms(call), lora_request=adapter)
            while running:
                for output in engine.step():
                    if (name := output.request_id) in running:
                        computed[name] = len(running[name].prompt) - (output.num_cached_tokens or 0)
                        if not self._deliver(running[name], output):
                            del running[name]
                            engine.abort_request([name])
                if progress:
                    progress(1 - len(running) / len(calls))
        finally:
            if running:
                engine.abort_request(list(running))
        return sum(computed.values())

    def _check_room(self, calls: Sequence[TokenRequest]) -> None:
        """An item that fits the model and not this GPU is no fault of the model, so it may not count against it."""
        needed = max((len(call.prompt) + call.planned_tokens for call in calls), default=0)
        if needed > self.longest:
            raise ModelError(
                f"An item needs {needed:,} tokens, and vLLM has room for {self.longest:,} of {self._name} here. "
                "Use a worker with more GPU memory, or set PREFBOARD_ENGINE=transformers."
            )

    def _deliver(self, call: TokenRequest, output: Any) -> bool:
        (new,) = output.outputs
        for token, scores in zip(new.token_ids, new.logprobs or (), strict=True):
            if not call.take(token, {other: score.logprob for other, score in scores.items()}):
                return False
        if output.finished:
            raise ModelError(f"vLLM ended a request to {self._name} early ({new.finish_reason}). Run it again.")
        return True


def _in_vllm_terms(call: TokenRequest) -> tuple[Any, Any]:
    from vllm.inputs import tokens_input
    from vllm.sampling_params import RequestOutputKind, SamplingParams

    options = {**NEUTRAL_SAMPLING, **call.sampling, "detokenize": False, "ignore_eos": True}
    return tokens_input(list(call.prompt)), SamplingParams(output_kind=RequestOutputKind.DELTA, **options)
