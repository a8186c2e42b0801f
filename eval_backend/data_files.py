"""Reads data files as people save them, within the limits on size and depth."""

import codecs
import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from submissions.errors import PrefboardError
from submissions.settings import Settings

# The closing quote is optional, so that a string that is cut off is scanned once.
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?')
_BRACKET = re.compile(r"[\[\]{}]")
_SPACE = re.compile(r"\s*")


def check_size(path: Path, settings: Settings) -> None:
    size = path.stat().st_size
    if size > settings.max_data_megabytes * 1e6:
        raise PrefboardError(
            f"{path} is {size / 1e6:,.1f} MB, over the limit of {settings.max_data_megabytes:,g} MB. "
            "Raise PREFBOARD_MAX_DATA_MEGABYTES to read it."
        )


def check_not_pointer(path: Path, start: str) -> None:
    if start.startswith("version https://git-lfs"):
        raise PrefboardError(f"{path} is a Git LFS pointer, not the data. Run `git lfs pull` in its repository.")


def read_text(path: Path, settings: Settings) -> str:
    try:
        check_size(path, settings)
        raw = path.read_bytes()
    except OSError as error:
        raise PrefboardError(f"{path} cannot be read: {error.strerror}.") from None
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise PrefboardError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    if "\0" in text[:1000]:
        raise PrefboardError(f"{path} is not UTF-8 text. Save the file as UTF-8.")
    check_not_pointer(path, text)
    if not text.strip():
        raise PrefboardError(f"{path} is empty.")
    return text


def read_json_records(path: Path, settings: Settings) -> list[Any]:
    """The entries of a JSON list, or the lines of a JSON Lines file."""
    values = read_json_values(path, settings)
    if len(values) == 1 and isinstance(values[0], dict) and len(values[0]) == 1:
        values = list(values[0].values())  # a list under one key, such as {"items": [...]}
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def read_json_values(path: Path, settings: Settings) -> list[Any]:
    """The top-level values of a file: one for JSON, one a line for JSON Lines."""
    text = read_text(path, settings).rstrip()
    _check_depth(path, text, settings.max_json_depth)
    decoder = json.JSONDecoder(object_pairs_hook=_Members)
    values, at = [], 0
    try:
        while at < len(text):
            space = _SPACE.match(text, at)
            value, at = decoder.raw_decode(text, space.end() if space else at)
            values.append(value)
    except json.JSONDecodeError as error:
        raise PrefboardError(
            f"{path}, line {error.lineno}, column {error.colno}: this is not valid JSON ({error.msg})."
        ) from None
    except (ValueError, RecursionError) as error:
        raise PrefboardError(f"{path} is not valid JSON ({error}).") from None
    return values


class _Members(dict[str, Any]):
    """A JSON object that remembers a key given twice, which plain parsing would settle silently."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.conflicts = [key for key, value in pairs if self[key] != value] if len(self) < len(pairs) else []


def tidy_fields(record: Any, place: str) -> dict[str, Any]:
    """A flat record with its field names in lower case. `place` names the file and the record in errors."""
    if not isinstance(record, dict):
        raise PrefboardError(f"{place}: expected an object with named fields, found {json.dumps(record)[:40]}.")
    fields = _Members([(_tidy_name(name), value) for name, value in record.items()])
    conflicts = [*getattr(record, "conflicts", []), *fields.conflicts]
    if conflicts:
        raise PrefboardError(f"{place}, field '{conflicts[0]}': it is given twice, with different values.")
    return fields


@lru_cache(maxsize=1024)
def _tidy_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _check_depth(path: Path, text: str, limit: int) -> None:
    depth = 0
    for bracket in _BRACKET.finditer(_STRING.sub("", text)):
        depth += 1 if bracket[0] in "[{" else -1
        if depth > limit:
            raise PrefboardError(
                f"{path} is nested more than {limit} levels deep. Raise PREFBOARD_MAX_JSON_DEPTH to read it."
            )
