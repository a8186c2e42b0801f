"""Reads the result files of MPT's publisher. Only their paths say which method made them."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from unicodedata import normalize

from eval_backend.benchmarks.mpt.instances import TIERS
from eval_backend.benchmarks.mpt.publisher import Values, all_values
from eval_backend.engines.protocol import Failure
from eval_backend.engines.text.arguments import storable
from eval_backend.files.data_files import read_json_records, tidy_fields
from eval_backend.files.import_job import MAX_NAME, ImportJob
from submissions.errors import InputError

T = TypeVar("T")
_REQUEST = ("test_utterance", "user_utterance", "injected_utterance")
_REPLY = ("llm_output", "model_output")
_FAILED = ("API_ERROR", "API_KEY_MISSING")


class Method(NamedTuple):
    label: str
    mode: str
    is_ours: bool = True  # otherwise it stands in the nearest mode, with its label in the run's name


FULL, _PREFINE = Method("full dialogue", "full"), Method("PRefine", "prefine")
_METHODS = {
    "prefine|preference.memory|ours?.memory": _PREFINE,
    "mem0": Method("Mem0", "rag", is_ours=False),
    "langmem": Method("LangMem", "rag", is_ours=False),
    "rag": Method("RAG", "rag"),
    "vanilla(?:llm)?": FULL,
}
_TIERS = {f"{theirs}|{ours}": ours for theirs, ours in zip(("easy", "medium", "hard"), TIERS, strict=True)}


class Output(NamedTuple):
    user: str
    request: str
    gold: Values
    result: str | Failure  # the reply as the file has it
    thought: str  # where the file has it in a field of its own


class OutputFile(NamedTuple):
    path: Path
    model: str
    method: Method | None
    tier: str | None
    outputs: list[Output]


def read_outputs(job: ImportJob) -> Iterator[OutputFile]:
    """In a folder, only .json files are read: the .jsonl ones are logs of the same replies, or memories."""
    found = (file for path in job.paths for file in (_files_in(path) if path.is_dir() else [path]))
    for path in {file.resolve(): file for file in found}.values():
        job.report(f"Reading {path.name}")
        records = read_json_records(path, job.settings)
        rows = {(place := f"{path}, row {n}"): tidy_fields(record, place) for n, record in enumerate(records, start=1)}
        if not rows:
            raise InputError(f"{path} holds no replies.")
        outputs = [_output(fields, place) for place, fields in rows.items()]
        model = _model(job, path, {plain(str(fields.get("model_name") or "")) for fields in rows.values()} - {""})
        yield OutputFile(path, model, _named_in(path, _METHODS), _named_in(path, _TIERS), outputs)


def plain(text: str) -> str:
    """The same however its spaces and accents were saved."""
    return " ".join(normalize("NFC", text).split())


def _files_in(folder: Path) -> list[Path]:
    files = sorted(file for file in folder.rglob("*") if file.suffix.lower() == ".json" and file.is_file())
    if visible := [file for file in files if not any(p.startswith(".") for p in file.relative_to(folder).parts)]:
        return visible
    raise InputError(f"{folder} has no .json file. Give the folder of the publisher's result files.")


def _named_in(path: Path, words: Mapping[str, T]) -> T | None:
    """The nearest name wins, since the publisher's whole repository is called PRefine."""
    for part in reversed(path.absolute().parts):
        for pattern, meaning in words.items():
            if re.search(rf"(?<![a-z])(?:{pattern})(?![a-z])", part.lower()):
                return meaning
    return None


def _model(job: ImportJob, path: Path, names: set[str]) -> str:
    if len(names) > 1:
        raise InputError(f"{path} mixes {len(names)} values of 'model_name'. Give each model a file of its own.")
    name = job.model or next(iter(names), "")
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise InputError(f"{path} needs a model's name. Give --model up to {MAX_NAME} printable characters.")
    return name


def _output(fields: dict[str, Any], place: str) -> Output:
    def text(*names: str) -> str:
        value = next((fields[name] for name in names if fields.get(name) not in (None, "", [])), None)
        if value is None:
            raise InputError(f"{place}, field '{names[0]}': it is missing.")
        return _as_lines(value)

    gold = all_values(text("reference_ground_truth"))
    thought = storable(fields.get("reasoning_content") or "")
    return Output(plain(text("example_id")), plain(text(*_REQUEST)), gold, _result(fields, place), thought)


def _result(fields: dict[str, Any], place: str) -> str | Failure:
    given = [fields[name] for name in _REPLY if name in fields]
    if not given:
        raise InputError(f"{place}, field '{_REPLY[0]}': it is missing.")
    reply = _as_lines(given[0])
    if given[0] is None or reply.startswith(_FAILED) or fields.get("status") == "ERROR":
        # Not in its own words, which can quote an API key.
        return Failure("error", "The request failed where the file was made.")
    return reply


def _as_lines(value: Any) -> str:
    entries = value if isinstance(value, list) and all(isinstance(entry, str) for entry in value) else [value]
    return storable("\n".join(entry if isinstance(entry, str) else json.dumps(entry) for entry in entries))
