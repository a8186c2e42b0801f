"""The names in a checkpoint on which the check of a submission and the engine must agree."""

from collections.abc import Collection

from submissions.errors import ModelError

WEIGHTS = "model.safetensors"
WEIGHTS_INDEX = "model.safetensors.index.json"
ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_WEIGHTS = "adapter_model.safetensors"
GENERATOR_SUFFIXES = ("CausalLM", "ConditionalGeneration", "LMHeadModel", "ImageTextToText")


def check_one_kind(name: str, file_names: Collection[str]) -> None:
    """Whole weights beside an adapter may be its merger, its base, or what either was before."""
    whole = [file for file in (WEIGHTS, WEIGHTS_INDEX) if file in file_names]
    if whole and ADAPTER_CONFIG in file_names and ADAPTER_WEIGHTS in file_names:
        raise ModelError(
            f"{name} holds both a whole model ({whole[0]}) and an adapter ({ADAPTER_WEIGHTS}), so one may be stale, "
            "and nothing says which is meant. Keep one of them."
        )
