"""Reads data files as people save them, within the limits on size and depth."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from submissions.errors import InputError
from submissions.settings import Settings
from submissions.sizes import describe_bytes, describe_excess

START_BYTES = 1000
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")
# The closing quote is optional, so that a string that is cut off is scanned once.
# The repeat is possessive, or the matcher would keep a way back from every escape.
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*+"?')
_BRACKET = re.compile(r"[\[\]{}]")
_SPACE = re.compile(r"\s*")
_ARCHIVES = (b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_OFFICE_PART = re.compile(rb"\[Content_Types\]\.xml|docProps/|xl/work|opendocument\.spreadsheet")
_AS_JSON = "This takes JSON: write the rows as JSON Lines, as pandas does with `to_json(orient='records', lines=True)`."
_CHUNK_BYTES = 1 << 20
_BYTES_PER_VALUE = 8


def check_size(path: Path, settings: Settings) -> None:
    _check_bytes(path, path.stat().st_size, settings)


def _check_bytes(path: Path, size: int, settings: Settings, verb: str = "is") -> None:
    if size > (limit := settings.max_data_megabytes * 1e6):
        raise InputError(
            f"{path} {verb} {describe_excess(size, limit, describe_bytes)}, over the limit of {describe_bytes(limit)}. "
            "Raise PREFBOARD_MAX_DATA_MEGABYTES to read it."
        )


def _check_not_pointer(path: Path, start: bytes) -> None:
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, not the data. Run `git lfs pull` in its repository.")


def check_is_text(path: Path, start: bytes, cure: str) -> None:
    """Names what a file is instead, from its first bytes. `cure` says how to get its rows in the format needed."""
    _check_not_pointer(path, start)
    packed = start.startswith(_ARCHIVES)
    if start.startswith(_OLD_OFFICE) or (packed and (path.suffix.lower() in WORKBOOKS or _OFFICE_PART.search(start))):
        raise InputError(f"{path} is a spreadsheet's workbook. {cure}")
    if packed:
        raise InputError(f"{path} is compressed. Unpack it, and give the file that is inside.")
    if start.startswith(b"PAR1") or bytes(4) in start:
        raise InputError(f"{path} is {'Parquet' if start.startswith(b'PAR1') else 'binary'}, not UTF-8 text. {cure}")


def read_text(path: Path, settings: Settings) -> str:
    """A JSON or JSON Lines file, in any of the encodings that JSON allows."""
    try:
        check_size(path, settings)
        with path.open("rb") as file:
            raw = bytearray(file.read(START_BYTES))
            check_is_text(path, bytes(raw), _AS_JSON)
            while chunk := file.read(_CHUNK_BYTES):
                raw += chunk
                _check_bytes(path, len(raw), settings, "gives at least")  # a pipe has no size to check beforehand
        text = raw.decode(json.detect_encoding(raw))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    if not text.strip():
        raise InputError(f"{path} is empty.")
    return text


def read_parquet_records(path: Path, settings: Settings) -> list[dict[str, Any]]:
    """The limit also holds for what the file unpacks to, which is measured without unpacking it."""
    try:
        check_size(path, settings)
        with path.open("rb") as opened:
            _check_not_pointer(path, opened.read(64))
            size = 0
            for part in _unpacked_sizes(opened):
                _check_bytes(path, size := size + part, settings, "unpacks to at least")
            return pq.ParquetFile(opened).read().to_pylist()
    except MemoryError:
        raise InputError(f"{path} does not fit in memory. Use a machine with more.") from None
    except (OSError, UnicodeError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or "it is not Parquet, or it is cut short. Download it again"
        raise InputError(f"{path} cannot be read: {cause}.") from None


def _unpacked_sizes(opened: BinaryIO) -> Iterator[int]:
    """First what the footer tells. Only then is anything read: the text that is stored once and stands in many rows."""
    footer = pq.read_metadata(opened)
    groups = [list(map(footer.row_group(at).column, range(footer.num_columns))) for at in range(footer.num_row_groups)]
    yield sum(c.total_uncompressed_size + _BYTES_PER_VALUE * c.num_values for columns in groups for c in columns)
    for at, columns in enumerate(groups):
        if shared := [c.path_in_schema for c in columns if c.has_dictionary_page and c.physical_type == "BYTE_ARRAY"]:
            file = pq.ParquetFile(opened, metadata=footer, read_dictionary=shared)
            table = file.read_row_group(at, shared, use_threads=False)
            yield sum(_repeated_bytes(chunk) for column in table.columns for chunk in column.chunks)


def _repeated_bytes(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        lengths = pc.binary_length(array.dictionary)
        return max(0, (pc.sum(lengths.take(array.indices)).as_py() or 0) - (pc.sum(lengths).as_py() or 0))
    if pa.types.is_struct(array.type):
        return sum(map(_repeated_bytes, array.flatten()))
    return _repeated_bytes(array.values) if pa.types.is_nested(array.type) else 0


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
        raise InputError(
            f"{path}, line {error.lineno}, column {error.colno}: this is not valid JSON ({error.msg})."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}).") from None
    return values


class _Members(dict[str, Any]):
    """A JSON object that remembers a key given twice, which plain parsing would settle silently."""

    __slots__ = ("conflicts",)  # without it, each object would take several times the memory

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.conflicts = [key for key, value in pairs if self[key] != value] if len(self) < len(pairs) else ()


def tidy_fields(record: Any, place: str) -> dict[str, Any]:
    """A flat record with its field names in lower case. `place` names the file and the record in errors."""
    if not isinstance(record, dict):
        raise InputError(f"{place}: expected an object with named fields, found {json.dumps(record)[:40]}.")
    fields = _Members([(_tidy_name(name), value) for name, value in record.items()])
    conflicts = [*getattr(record, "conflicts", []), *fields.conflicts]
    if conflicts:
        raise InputError(f"{place}, field '{conflicts[0]}': it is given twice, with different values.")
    return fields


@lru_cache(maxsize=1024)
def _tidy_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _check_depth(path: Path, text: str, limit: int) -> None:
    depth = 0
    for bracket in _BRACKET.finditer(_STRING.sub("", text)):
        depth += 1 if bracket[0] in "[{" else -1
        if depth > limit:
            raise InputError(
                f"{path} is nested more than {limit} levels deep. Raise PREFBOARD_MAX_JSON_DEPTH to read it."
            )
