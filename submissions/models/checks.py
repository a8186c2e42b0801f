"""Checks on the Hub that a worker can run a model, and pins its commit."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from huggingface_hub import HfApi, ModelInfo, errors

from submissions.errors import ModelError, PrefboardError
from submissions.hub import check_access, describe_outage, fetch_small_file
from submissions.models.chat_templates import can_think, find_template, template_in
from submissions.models.checkpoints import (
    ADAPTER_CONFIG,
    ADAPTER_WEIGHTS,
    GENERATOR_SUFFIXES,
    WEIGHTS,
    WEIGHTS_INDEX,
    check_one_kind,
)
from submissions.models.encoders import check_not_encoder
from submissions.models.ids import parse_model_id
from submissions.models.model_types import known_classifier_types, known_model_types, release_needed
from submissions.models.reward_heads import (
    as_reward_model,
    check_reward_head,
    declared_classes,
    is_classifier,
    is_reward_adapter,
)
from submissions.records.request import PinnedModel
from submissions.records.training import TRAINING_FILE, read_training


def check_model(
    model_id: str, revision: str | None, timeout: float, allow_private: bool = False, *, under_head: bool = False
) -> PinnedModel:
    """`under_head` says that it is the base of an adapter that brings a reward head."""
    info = _look_up(model_id, revision, timeout, allow_private)
    check_one_kind(info.id, _file_names(info))
    if ADAPTER_CONFIG not in _file_names(info) or _file_names(info) & {WEIGHTS, WEIGHTS_INDEX}:
        return _check_full_model(info, timeout, under_head)

    if ADAPTER_WEIGHTS not in _file_names(info):
        raise _no_safetensors(info)
    config = _read_config(info, ADAPTER_CONFIG, timeout)
    if config.get("peft_type") != "LORA":
        raise ModelError(f"{info.id} is an adapter but not a LoRA. Merge it into its base and submit the result.")
    try:
        base_id = parse_model_id(str(config.get("base_model_name_or_path") or ""), str(config.get("revision") or ""))
        base = _check_full_model(_look_up(*base_id, timeout, allow_private), timeout, is_reward_adapter(config))
    except PrefboardError as error:
        raise ModelError(f"{info.id} is an adapter, and its base model could not be used: {error}") from None
    pinned = _pinned(info, base.parameters, timeout, base)
    return as_reward_model(pinned) if base.reward_head or is_reward_adapter(config) else pinned


def _check_full_model(info: ModelInfo, timeout: float, under_head: bool) -> PinnedModel:
    if not _file_names(info) & {WEIGHTS, WEIGHTS_INDEX}:
        raise _no_safetensors(info)
    config = info.config or {}
    if "model_type" not in config and "config.json" in _file_names(info):
        config = _read_config(info, "config.json", timeout)
    if under_head and str(config.get("model_type")) in known_classifier_types():
        return _pinned(info, _count_parameters(info), timeout)
    if is_classifier(config):
        # The Hub's excerpt does not count the outputs.
        check_reward_head(info.id, _read_config(info, "config.json", timeout))
        return as_reward_model(_pinned(info, _count_parameters(info), timeout))
    if under_head:
        raise ModelError(f"transformers has no reward head for the architecture of {info.id}.")
    model_type, classes = config.get("model_type"), declared_classes(config)
    built_in = str(model_type) in known_model_types()
    if not built_in and config.get("auto_map"):
        raise ModelError(
            f"{info.id} needs its own code (trust_remote_code), which Prefboard never runs. "
            "Submit a version in an architecture that is built into transformers."
        )
    if not built_in or (classes and not any(name.endswith(GENERATOR_SUFFIXES) for name in classes)):
        if built_in or str(model_type) in known_classifier_types():
            check_not_encoder(info.id, classes)
        named = ", ".join(classes) or str(model_type or "none is declared")
        raise ModelError(
            f"{info.id} has an unknown architecture ({named[:80]}). "
            "Submit a causal or encoder-decoder language model, or a reward model, that transformers can load."
        )
    return _pinned(info, _count_parameters(info), timeout)


def _look_up(model_id: str, revision: str | None, timeout: float, allow_private: bool) -> ModelInfo:
    with _hub_errors(model_id, revision):
        try:
            info = HfApi().model_info(model_id, revision=revision, timeout=timeout, files_metadata=True)
        except errors.RevisionNotFoundError:
            if not allow_private and revision and HfApi().model_info(model_id, timeout=timeout).private:
                raise _not_found(model_id) from None
            raise
        # The operator's token may see a private model, which a visitor must not learn.
        if (info.private and not allow_private) or not info.sha:
            raise _not_found(model_id)
        if info.disabled:
            raise _disabled(model_id)
        if info.gated:
            check_access(info.id, timeout)
    return info


def _read_file(info: ModelInfo, name: str, timeout: float) -> bytes | None:
    with _hub_errors(info.id, info.sha):
        return fetch_small_file(info.id, name, info.sha, timeout) if name in _file_names(info) else None


def _read_config(info: ModelInfo, name: str, timeout: float) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(config := json.loads(_read_file(info, name, timeout) or ""), dict):
            return config
    raise ModelError(f"The {name} of {info.id} is not a valid configuration. Repair it and submit again.")


def _chat_template(info: ModelInfo, timeout: float) -> str | None:
    """The Hub's excerpt saves a download, but a template in a file of its own overrides it."""
    excerpt = template_in((info.config or {}).get("tokenizer_config"))
    if excerpt and "chat_template.jinja" not in _file_names(info):
        return excerpt
    return find_template(lambda name: _read_file(info, name, timeout))


@contextmanager
def _hub_errors(model_id: str, revision: str | None) -> Iterator[None]:
    try:
        yield
    except PrefboardError:
        raise
    except errors.GatedRepoError:
        raise ModelError(
            f"{model_id} is gated, and this board has no access. "
            "Its operator must accept the model's terms on the Hub and set HF_TOKEN."
        ) from None
    except errors.RevisionNotFoundError:
        raise ModelError(
            f"{model_id} has no revision '{revision}'. Give a branch, a tag or a commit, or leave it empty for main."
        ) from None
    except errors.DisabledRepoError:
        raise _disabled(model_id) from None
    except errors.RepositoryNotFoundError:
        raise _not_found(model_id) from None
    except Exception as error:
        if isinstance(error, errors.HfHubHTTPError) and "Invalid credentials" in (error.server_message or ""):
            raise ModelError(
                f"The Hub refused this board's token, so {model_id} could not be checked. "
                "Its operator must renew or unset HF_TOKEN."
            ) from None
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            raise _not_found(model_id, f" (HTTP {error.response.status_code})") from None
        raise ModelError(
            f"The Hugging Face Hub is unreachable ({describe_outage(error)}), so {model_id} could not be checked. "
            "This says nothing about the model: try again in a few minutes."
        ) from None


def _file_names(info: ModelInfo) -> set[str]:
    return {sibling.rfilename for sibling in info.siblings or []}


def _count_parameters(info: ModelInfo) -> int | None:
    if info.safetensors and info.safetensors.total:
        return int(info.safetensors.total)
    weights = [s for s in info.siblings or [] if s.rfilename.startswith("model") and s.rfilename.endswith("tensors")]
    # The Hub has not counted them: assume two bytes a weight.
    return sum(sibling.size or 0 for sibling in weights) // 2 or None


def _pinned(info: ModelInfo, parameters: int | None, timeout: float, base: PinnedModel | None = None) -> PinnedModel:
    template = _chat_template(info, timeout)
    licence = info.card_data.get("license") if info.card_data else None
    return PinnedModel(
        id=info.id,
        revision=str(info.sha),
        parameters=parameters,
        licence=", ".join(map(str, licence)) if isinstance(licence, list) else licence and str(licence),
        thinking_switch=can_think(template) if template else bool(base and base.thinking_switch),
        needs_transformers=base.needs_transformers if base else release_needed((info.config or {}).get("model_type")),
        base=base,
        training=read_training(_read_file(info, TRAINING_FILE, timeout), info.id),
    )


def _not_found(model_id: str, detail: str = "") -> PrefboardError:
    return ModelError(f"{model_id} was not found on the Hub{detail}. Check the spelling, and that it is public.")


def _disabled(model_id: str) -> PrefboardError:
    return ModelError(f"{model_id} has been disabled on the Hub, so its weights cannot be downloaded.")


def _no_safetensors(info: ModelInfo) -> PrefboardError:
    return ModelError(
        f"{info.id} has no safetensors weights that transformers can load, and other formats are not read. "
        "Save it again with save_pretrained and submit that commit."
    )
