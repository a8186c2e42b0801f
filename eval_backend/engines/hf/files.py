"""Brings the files of a checkpoint to disk, and no others."""

import glob
from collections.abc import Sequence
from pathlib import Path

import httpx2
from huggingface_hub import errors, snapshot_download

from eval_backend.engines.protocol import ModelSource
from submissions.errors import ModelError, PrefboardError
from submissions.models.checkpoints import ADAPTER_CONFIG, ADAPTER_WEIGHTS, WEIGHTS_INDEX

GENERATION_CONFIG = "generation_config.json"
TEKKEN = "tekken.json"
VOCABULARY_FILES = ("tokenizer.json", TEKKEN, "vocab.*", "*.model")
TOKENIZER_FILES = (
    *VOCABULARY_FILES,
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "merges.txt",
    "chat_template.jinja",
    "chat_template.json",
)


def fetch_description(source: ModelSource, token: str | None) -> Path:
    """Everything but the weights, so that a model can be refused before its large files are downloaded."""
    folder = _fetch(source, ["config.json", GENERATION_CONFIG, WEIGHTS_INDEX, *TOKENIZER_FILES], token)
    # transformers would apply such an adapter unasked, to whichever commit of its base is newest.
    if (folder / ADAPTER_CONFIG).is_file():
        raise ModelError(f"{source.name} is an adapter, but no base came with it. Name its base model.")
    if not (folder / "config.json").is_file():
        raise ModelError(f"{source.name} has no config.json. Use a model saved with save_pretrained.")
    return folder


def fetch_more(source: ModelSource, folder: Path, names: Sequence[str], token: str | None) -> None:
    """Adds to a fetched folder those of these files that the model has."""
    if not _is_local(source):
        # A snapshot's folder is named after its commit, which holds even if the branch has moved since.
        _fetch(ModelSource(source.name, folder.name), [glob.escape(name) for name in names], token)


def fetch_adapter(source: ModelSource, token: str | None) -> Path:
    folder = _fetch(source, [ADAPTER_CONFIG, ADAPTER_WEIGHTS, GENERATION_CONFIG, *TOKENIZER_FILES], token)
    if not (folder / ADAPTER_WEIGHTS).is_file():
        raise no_safetensors(source)
    return folder


def has_tokenizer(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in VOCABULARY_FILES)


def _is_local(source: ModelSource) -> bool:
    # A pinned Hub ID stays one even if the working directory holds a folder of the same name.
    path = Path(source.name)
    return path.is_absolute() or source.name.startswith(".") or (source.revision is None and path.is_dir())


def _fetch(source: ModelSource, patterns: Sequence[str], token: str | None) -> Path:
    name = source.name
    if _is_local(source):
        if not Path(name).is_dir():
            raise ModelError(f"There is no model folder at {name}. Check the path.")
        return Path(name)
    try:
        folder = snapshot_download(
            name, revision=source.revision, allow_patterns=list(patterns), ignore_patterns="*/*", token=token
        )
    except errors.RevisionNotFoundError as error:
        raise ModelError(
            f"{name} no longer has commit {source.revision}. Submit the model again to pin a current one."
        ) from error
    except errors.GatedRepoError as error:
        raise ModelError(f"{name} is gated. Give the worker an HF_TOKEN that has access to it.") from error
    except (errors.RepositoryNotFoundError, errors.DisabledRepoError) as error:
        raise ModelError(
            f"{name} is not on the Hub: it may be deleted, disabled or private. Check the ID and submit it again."
        ) from error
    except (httpx2.HTTPError, errors.LocalEntryNotFoundError, ConnectionError, TimeoutError) as error:
        # A mirror of the Hub answers 404 without saying whether the model or the commit is missing.
        if isinstance(error.__cause__, errors.HfHubHTTPError) and error.__cause__.response.status_code == 404:
            raise ModelError(
                f"The Hub has no {name} at {source.revision or 'main'}. Check the ID and submit it again."
            ) from error
        raise ModelError(
            f"The Hub could not be reached to download {name}. This is no fault of the model: try again later."
        ) from error
    except OSError as error:
        raise ModelError(
            f"The download of {name} failed ({error.strerror or type(error).__name__}). "
            "This is no fault of the model: check the worker's disk and connection, then try again."
        ) from error
    return Path(folder)


def no_safetensors(source: ModelSource) -> PrefboardError:
    return ModelError(
        f"{source.name} has no complete set of safetensors weights, and other formats can run code. "
        "Convert it to safetensors."
    )
