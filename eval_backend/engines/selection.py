"""Opens the engine that suits a model. Its libraries are imported only then."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec

from eval_backend.engines.devices import HOW_TO_ADD_A_WORKER, can_run_models, choose_device, may_use_vllm
from eval_backend.engines.protocol import Embedder, Engine, ModelSource
from submissions.errors import InputError, ModelError
from submissions.models.checkpoints import ADAPTER_CONFIG
from submissions.models.reward_heads import config_in, is_classifier, is_reward_adapter
from submissions.settings import Settings

log = logging.getLogger(__name__)


def open_engine(source: ModelSource, settings: Settings) -> Engine:
    device = choose_device(settings)
    use_vllm = may_use_vllm(device, settings)
    if _has_reward_head(source):
        if settings.engine == "vllm":
            raise ModelError(f"{source.name} is a reward model, and those run on the transformers engine. Use that.")
        from eval_backend.engines.heads.reward import RewardEngine

        return RewardEngine(source, device=device, dtype=settings.dtype)
    if use_vllm:
        from eval_backend.engines.vllm.engine import CannotServe, VllmEngine

        try:
            return VllmEngine(source, dtype=settings.dtype, tensor_parallel=settings.tensor_parallel)
        except CannotServe as refusal:
            if settings.engine == "vllm":
                raise
            log.info("Using transformers for %s, not vLLM: %s.", source.name, refusal.obstacle)
    from eval_backend.engines.hf.engine import TransformersEngine

    return TransformersEngine(source, device=device, dtype=settings.dtype)


@contextmanager
def borrowed_engine(model: object, tokenizer: object, settings: Settings) -> Iterator[Engine]:
    """An engine over a transformers or PEFT model in memory, which is left as it was found, as is its tokenizer.

    The model runs where it is, in its own precision and with its own hooks. Use the engine only inside the block.
    """
    if settings.engine == "vllm":
        raise InputError("vLLM loads a model from its files. Leave engine out, or save the model and give its folder.")
    if not can_run_models():
        raise InputError(HOW_TO_ADD_A_WORKER)
    from eval_backend.engines.heads.reward import RewardEngine
    from eval_backend.engines.hf.borrowing import borrow, has_score_head
    from eval_backend.engines.hf.engine import TransformersEngine

    with borrow(model, tokenizer, settings.dtype) as checkpoint:
        yield RewardEngine(checkpoint) if has_score_head(checkpoint.model) else TransformersEngine(checkpoint)


def weights_hash(model: object, tokenizer: object) -> str:
    """Stands for the commit of a model in memory: a SHA-256 of its weights, adapters, settings and tokenizer."""
    if not can_run_models():
        raise InputError(HOW_TO_ADD_A_WORKER)
    from eval_backend.engines.hf.borrowing import borrow
    from eval_backend.engines.hf.fingerprint import fingerprint

    with borrow(model, tokenizer) as checkpoint:
        return fingerprint(checkpoint)


def settings_like(recorded: Mapping[str, str], settings: Settings) -> Settings:
    """As near as this machine can come to the engine that a manifest records."""
    device = "cpu" if recorded.get("device") == "cpu" else settings.device
    engine = "auto" if recorded.get("engine") == "vllm" else "transformers"
    return settings.model_copy(update={"device": device, "engine": engine, "dtype": recorded.get("dtype", "auto")})


def _has_reward_head(source: ModelSource) -> bool:
    from eval_backend.engines.hf.files import fetch_adapter, fetch_description

    if source.base is None:
        return is_classifier(config_in(fetch_description(source, None)))
    return is_reward_adapter(config_in(fetch_adapter(source, None), ADAPTER_CONFIG)) or _has_reward_head(source.base)


def open_embedder(source: ModelSource) -> Embedder:
    if not can_run_models():
        raise ModelError(HOW_TO_ADD_A_WORKER)
    from eval_backend.engines.heads.embedding import MeanPoolingEmbedder

    return MeanPoolingEmbedder(source)


def open_server(model: str, base_url: str, api_key: str | None, settings: Settings) -> Engine:
    if not find_spec("openai"):
        raise ModelError("The openai engine needs its client. Run `pip install openai`.")
    from eval_backend.engines.openai_api.engine import OpenAIEngine

    return OpenAIEngine(
        model,
        base_url,
        api_key=api_key,
        concurrency=settings.server_concurrency,
        timeout_seconds=settings.server_timeout_seconds,
        max_retries=settings.server_retries,
        crash_is_error=settings.server_crash_is_error,
    )
