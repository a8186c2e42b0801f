"""What this machine can run models with: its libraries and its device."""

from importlib.util import find_spec

from submissions.errors import InputError
from submissions.settings import Settings

HOW_TO_ADD_A_WORKER = (
    "Running models needs the worker extra. In a clone of Prefboard run `pip install '.[worker]'`, "
    "then `prefboard worker` on this store."
)


def can_run_models() -> bool:
    return all(find_spec(package) for package in ("torch", "transformers", "peft"))


def choose_device(settings: Settings) -> str:
    if not can_run_models():
        raise InputError(HOW_TO_ADD_A_WORKER)
    if settings.device == "cpu":
        return "cpu"
    import torch

    return device_given(torch.cuda.is_available(), settings)


def device_given(has_gpu: bool, settings: Settings) -> str:
    if settings.device == "cuda" and not has_gpu:
        raise InputError("PREFBOARD_DEVICE is cuda, but torch sees no GPU. Unset it to use the CPU.")
    return "cuda" if has_gpu else "cpu"


def may_use_vllm(device: str, settings: Settings) -> bool:
    """Refuses where vllm is asked for by name and cannot be had."""
    installed = settings.engine != "transformers" and find_spec("vllm") is not None
    if settings.engine == "vllm" and not installed:
        raise InputError(
            "The vllm engine is not installed. On a machine with a GPU run `pip install '.[vllm]'` "
            "in a clone of Prefboard, or use the transformers engine."
        )
    if settings.engine == "vllm" and device != "cuda":
        raise InputError("The vllm engine needs a GPU, and none is in use here. Use the transformers engine.")
    return installed and device == "cuda"
