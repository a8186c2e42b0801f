"""Tells a reward model by its config.json, alike at submission and in the engine."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from submissions.errors import ModelError
from submissions.models.model_types import known_classifier_types
from submissions.records.request import PinnedModel

# What transformers calls the layer that gives a classifier's scores.
HEAD_NAMES = ("score", "classifier", "classification_head")


def declared_classes(config: Mapping[str, Any]) -> list[str]:
    declared = config.get("architectures") or []
    return [str(name) for name in (declared if isinstance(declared, list) else [declared])]


def is_classifier(config: Mapping[str, Any]) -> bool:
    return any(name.endswith("ForSequenceClassification") for name in declared_classes(config))


def is_reward_adapter(adapter_config: Mapping[str, Any]) -> bool:
    """Whether it was trained on a classifier. Given no task, peft records the model's class instead."""
    task, saved = adapter_config.get("task_type"), adapter_config.get("modules_to_save")
    saves_head = isinstance(saved, list) and any(name in saved for name in HEAD_NAMES)
    return task == "SEQ_CLS" or saves_head or "ForSequenceClassification" in str(adapter_config.get("auto_mapping"))


def config_in(folder: Path, name: str = "config.json") -> dict[str, Any]:
    """Empty if it is missing or broken, which the engine explains when it loads the model."""
    with suppress(OSError, ValueError, RecursionError):
        if isinstance(config := json.loads((folder / name).read_bytes()), dict):
            return config
    return {}


def check_reward_head(name: str, config: Mapping[str, Any], built_in: bool | None = None) -> None:
    """Refuses a classifier that cannot serve as a reward model."""
    if built_in is None:
        built_in = str(config.get("model_type")) in known_classifier_types()
    code = config.get("auto_map")
    # A head of its own may reuse the library's class name, and would load and then score nonsense.
    if code and (not built_in or "AutoModelForSequenceClassification" in str(code)):
        raise ModelError(
            f"{name} needs its own code (trust_remote_code) for its head, which Prefboard never runs. "
            "Use a reward model in an architecture that is built into transformers."
        )
    if not built_in:
        raise ModelError(
            f"{name} has an unknown architecture ({', '.join(declared_classes(config))[:80]}). "
            "Use a reward model that transformers can load."
        )
    labels = config.get("id2label")
    outputs = len(labels) if isinstance(labels, dict) else config.get("num_labels", 2)  # the library's default
    if outputs != 1:
        raise ModelError(
            f"{name} is a classifier with {str(outputs)[:20]} outputs, and nothing says which is the reward. "
            "Use a reward model with one output (num_labels=1)."
        )


def as_reward_model(model: PinnedModel) -> PinnedModel:
    return model.model_copy(update={"reward_head": True, "thinking_switch": False})
