"""The model under test: what a manifest calls it, and where an engine finds it."""

import json
from dataclasses import dataclass
from pathlib import Path

from eval_backend.engines.protocol import ModelSource
from submissions.errors import ModelError, PrefboardError
from submissions.hashing import digest, file_digest
from submissions.models.chat_templates import can_think, find_template
from submissions.models.checkpoints import ADAPTER_CONFIG, check_one_kind
from submissions.models.checks import check_model
from submissions.models.ids import looks_like_path, parse_model_id
from submissions.models.reward_heads import (
    as_reward_model,
    check_reward_head,
    config_in,
    is_classifier,
    is_reward_adapter,
)
from submissions.records.request import PinnedModel
from submissions.records.training import TRAINING_FILE, read_training
from submissions.settings import Settings

# What loading reads. Optimiser states and notes beside the weights change no result.
_MODEL_FILES = (".safetensors", ".json", ".jinja", ".model", ".txt", ".tiktoken")


@dataclass(frozen=True)
class Subject:
    model: PinnedModel
    source: ModelSource

    @classmethod
    def on_hub(cls, model: PinnedModel) -> "Subject":
        return cls(model, ModelSource(model.id, model.revision, cls.on_hub(model.base).source if model.base else None))


def resolve_subject(name: str, revision: str | None, settings: Settings, *, under_head: bool = False) -> Subject:
    """For the operator only: a local checkpoint or adapter folder, or else a Hub model. See also `check_model`."""
    if folder := folder_named(name):
        try:
            return _in_folder(folder, settings, under_head)
        except OSError as error:
            raise ModelError(f"{error.filename or folder} cannot be read: {error.strerror}.") from None
    if looks_like_path(name):
        raise ModelError(f"{name} is not a folder. Give the folder that save_pretrained wrote, or a Hub model ID.")
    model_id = parse_model_id(name, revision)
    return Subject.on_hub(
        check_model(*model_id, settings.hub_timeout_seconds, allow_private=True, under_head=under_head)
    )


def folder_named(name: str) -> Path | None:
    try:
        folder = Path(name).expanduser()
        return folder.resolve() if name.strip() and folder.is_dir() else None
    except (OSError, RuntimeError):  # a name too long for a path, or an unknown user's home
        return None


def holds_weights(folder: Path) -> bool:
    return any(folder.glob("*.safetensors"))


def content_hash(folder: Path) -> str:
    return digest((path.name, file_digest(path)) for path in _model_files(folder))


def _model_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix in _MODEL_FILES and path.is_file())


def _in_folder(folder: Path, settings: Settings, under_head: bool) -> Subject:
    files = _model_files(folder)
    if not holds_weights(folder):
        raise ModelError(f"{folder} has no safetensors weights. Save the model there with save_pretrained.")
    check_one_kind(str(folder), [path.name for path in files])
    base = _base_of(folder, settings) if (folder / ADAPTER_CONFIG).is_file() else None

    def read(name: str) -> bytes | None:
        return (folder / name).read_bytes() if folder / name in files else None

    training = read_training(read(TRAINING_FILE), str(folder))
    model = PinnedModel(id=folder.name, revision=content_hash(folder), training=training)
    if base is None and not under_head and is_classifier(config := config_in(folder)):
        check_reward_head(str(folder), config)
        return Subject(as_reward_model(model), ModelSource(str(folder)))
    template = find_template(read)
    thinks = can_think(template) if template else bool(base and base.model.thinking_switch)
    model = model.model_copy(update={"thinking_switch": thinks, "base": base.model if base else None})
    if base and (base.model.reward_head or is_reward_adapter(config_in(folder, ADAPTER_CONFIG))):
        model = as_reward_model(model)
    return Subject(model, ModelSource(str(folder), base=base.source if base else None))


def _base_of(adapter: Path, settings: Settings) -> Subject:
    try:
        config = json.loads((adapter / ADAPTER_CONFIG).read_bytes())
        name = str(config["base_model_name_or_path"] or "")
    except (ValueError, KeyError, TypeError):
        raise ModelError(f"{adapter / ADAPTER_CONFIG} does not name a 'base_model_name_or_path'.") from None
    if (base := folder_named(name)) and (base / ADAPTER_CONFIG).is_file():
        raise ModelError(f"The base of {adapter} is itself an adapter. Merge that one into its own base first.")
    try:
        return resolve_subject(name, str(config.get("revision") or ""), settings, under_head=is_reward_adapter(config))
    except PrefboardError as error:
        raise ModelError(f"{adapter} is an adapter, and its base model could not be used: {error}") from None
