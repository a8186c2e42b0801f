"""Chooses a device and opens an engine. Only here, and only when called, is torch imported."""

import logging
from collections.abc import Mapping
from importlib.util import find_spec

from eval_backend.engines.protocol import Embedder, Engine, ModelSource
from submissions.errors import PrefboardError
from submissions.reward_heads import config_in, is_classifier
from submissions.settings import Settings

HOW_TO_ADD_A_WORKER = (
    "Running models needs the worker extra. In a clone of Prefboard run `pip install '.[worker]'`, "
    "then `prefboard worker` on this store."
)
log = logging.getLogger(__name__)


def can_run_models() -> bool:
    return all(find_spec(package) for package in ("torch", "transformers", "peft"))


def choose_device(settings: Settings) -> str:
    if not can_run_models():
        raise PrefboardError(HOW_TO_ADD_A_WORKER)
    if settings.device == "cpu":
        return "cpu"
    import torch

    return device_given(torch.cuda.is_available(), settings)


def device_given(has_gpu: bool, settings: Settings) -> str:
    if settings.device == "cuda" and not has_gpu:
        raise PrefboardError("PREFBOARD_DEVICE is cuda, but torch sees no GPU. Unset it to use the CPU.")
    return "cuda" if has_gpu else "cpu"


def may_use_vllm(device: str, settings: Settings) -> bool:
    """Refuses where vllm is asked for by name and cannot be had."""
    installed = settings.engine != "transformers" and find_spec("vllm") is not None
    if settings.engine == "vllm" and not installed:
        raise PrefboardError(
            "The vllm engine is not installed. On a machine with a GPU run `pip install '.[vllm]'` "
            "in a clone of Prefboard, or use the transformers engine."
        )
    if settings.engine == "vllm" and device != "cuda":
        raise PrefboardError("The vllm engine needs a GPU, and none is in use here. Use the transformers engine.")
    return installed and device == "cuda"


def open_engine(source: ModelSource, settings: Settings) -> Engine:
    device = choose_device(settings)
    use_vllm = may_use_vllm(device, settings)
    if _has_reward_head(source):
        if settings.engine == "vllm":
            raise PrefboardError(
                f"{source.name} is a reward model, and those run on the transformers engine. Use that."
            )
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


def settings_like(recorded: Mapping[str, str], settings: Settings) -> Settings:
    """As near as this machine can come to the engine that a manifest records."""
    device = "cpu" if recorded.get("device") == "cpu" else settings.device
    engine = "auto" if recorded.get("engine") == "vllm" else "transformers"
    return settings.model_copy(update={"device": device, "engine": engine, "dtype": recorded.get("dtype", "auto")})


def _has_reward_head(source: ModelSource) -> bool:
    from eval_backend.engines.hf.files import fetch_description

    return source.base is None and is_classifier(config_in(fetch_description(source, None)))


def open_embedder(source: ModelSource) -> Embedder:
    if not can_run_models():
        raise PrefboardError(HOW_TO_ADD_A_WORKER)
    from eval_backend.engines.heads.embedding import MeanPoolingEmbedder

    return MeanPoolingEmbedder(source)


def open_server(model: str, base_url: str, api_key: str | None, settings: Settings) -> Engine:
    if not find_spec("openai"):
        raise PrefboardError("The openai engine needs its client. Run `pip install openai`.")
    from eval_backend.engines.openai_api.engine import OpenAIEngine

    return OpenAIEngine(
        model,
        base_url,
        api_key=api_key,
        concurrency=settings.server_concurrency,
        timeout_seconds=settings.server_timeout_seconds,
        max_retries=settings.server_retries,
    )
