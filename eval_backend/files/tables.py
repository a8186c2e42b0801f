"""Reads a table's rows alike from CSV, TSV, JSON, JSON Lines and Parquet, and finds the table among other files."""

import ast
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from eval_backend.files.data_files import WORKBOOKS, check_size, read_json_records, read_parquet_records, tidy_fields
from eval_backend.files.sheets import open_sheet
from submissions.errors import InputError, PrefboardError, quoted
from submissions.settings import Settings

SHEETS = (".csv", ".tsv", *WORKBOOKS)
TABLES = (".csv", ".tsv", ".json", ".jsonl", ".parquet")
MOST_ROWS = 200_000
_PART = re.compile(r"-\d+-of-(\d+)(-\w+)?$")
_NO_TABLES = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")


class TableRow(NamedTuple):
    """Its fields have tidy names, in lower case."""

    place: str
    fields: dict[str, Any]

    def error(self, column: str, problem: str) -> PrefboardError:
        return InputError(f"{self.place}, column '{column}': {problem}.")

    def text(self, column: str) -> str:
        """Trimmed, and empty where there is none."""
        return self.as_text(column, self.fields.get(column)).strip()

    def needed(self, column: str) -> str:
        if not (text := self.text(column)):
            raise self.error(column, "it is empty" if column in self.fields else "it is missing")
        return text

    def as_text(self, column: str, value: Any) -> str:
        if isinstance(value, list | dict | bytes):
            raise self.error(column, "expected text")
        text = "" if value is None or value != value else str(value)
        if not text.isascii():
            try:
                text.encode()
            except UnicodeEncodeError:
                raise self.error(column, "it holds half of a surrogate pair, which is not text") from None
        return text.replace("\r\n", "\n")

    def nested(self, column: str) -> Any:
        """A list or an object, which in a sheet's cell is written as JSON, or as Python prints it."""
        value = self.fields.get(column)
        if not isinstance(value, str):
            return value
        for read in (json.loads, ast.literal_eval) if value.strip() else ():
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return read(value.strip())
        return value.strip() or None


def read_rows(file: Path, settings: Settings, known: Collection[str], verbatim: bool = True) -> Iterator[TableRow]:
    """`known` tells a sheet's header from title rows. Unless `verbatim`, a cell that says NA is empty."""
    if file.suffix.lower() in SHEETS:
        with open_sheet(file, settings, known) as sheet:
            for cells in sheet:
                read = cells.verbatim if verbatim else cells.text
                yield TableRow(f"{file}, row {cells.number}", {name: read(name) for name in sheet.columns})
        return
    records = (read_parquet_records if file.suffix.lower() == ".parquet" else read_json_records)(file, settings)
    for number, record in enumerate(records, start=1):
        place = f"{file}, record {number}"
        yield TableRow(place, tidy_fields(record, place))


def read_tables(files: Sequence[Path], settings: Settings, known: Collection[str]) -> list[TableRow]:
    """A user's own table: at least one row, and at most MOST_ROWS."""
    rows: list[TableRow] = []
    for file in files:
        _check_count(file, len(rows) + _evident_rows(file, settings, known))
        for row in read_rows(file, settings, known):
            if any(value not in (None, "") for value in row.fields.values()):
                rows.append(row)
                _check_count(file, len(rows))
    if not rows:
        raise InputError(f"{files[0]} has no rows.")
    return rows


def _check_count(file: Path, count: int) -> None:
    if count > MOST_ROWS:
        raise InputError(f"{file} has more than the limit of {MOST_ROWS:,} rows. Add a sample, or several suites.")


def _evident_rows(file: Path, settings: Settings, known: Collection[str]) -> int:
    """As many as show without keeping any. A fault in the file is left for its reader to name."""
    with suppress(OSError, pa.ArrowException):
        check_size(file, settings)
        if file.suffix.lower() == ".parquet":
            return int(pq.read_metadata(file).num_rows)
        if file.suffix.lower() == ".jsonl" and file.is_file():
            return _occurrences(file, b"\n{")
        # A cell can hold line breaks.
        if file.suffix.lower() in SHEETS and file.is_file() and _occurrences(file, b"\n") > MOST_ROWS:
            with open_sheet(file, settings, known) as sheet:
                return sum(1 for _ in islice(sheet, MOST_ROWS + 1))
    return 0


def _occurrences(file: Path, wanted: bytes) -> int:
    with file.open("rb") as opened:
        return sum(chunk.count(wanted) for chunk in iter(partial(opened.read, 1 << 20), b""))


def files_under(folder: Path) -> list[str]:
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(path.as_posix() for path in found if not any(part.startswith((".", "__")) for part in path.parts))


def tables_at(path: Path) -> list[Path]:
    return [path / name for name in one_table(files_under(path), str(path))] if path.is_dir() else [path]


def one_table(names: Iterable[str], place: str) -> list[str]:
    """The file, or the numbered parts, of the one table among these. Of several splits, it is the test split."""
    tables: dict[str, list[str]] = {}
    for name in sorted(names):
        path = PurePosixPath(name)
        if path.suffix.lower() in TABLES and path.name not in _NO_TABLES:
            tables.setdefault(f"{path.parent}/{_PART.sub('', path.stem)}{path.suffix}", []).append(name)
    # RewardBench calls its test split filtered.
    tests = [key for key in tables if {"test", "filtered"} & set(re.split(r"[^a-z]+", key.lower()))]
    if len(found := tests or list(tables)) != 1:
        listed = ", ".join(quoted(tables[key][0]) for key in found[:5])
        problem = f"has several tables, such as {listed}" if found else "has no CSV, TSV, JSON or Parquet file"
        raise InputError(f"{place} {problem}. Add the file or folder that you mean to the end of --from.")
    files = tables[found[0]]
    if (part := _PART.search(PurePosixPath(files[0]).stem)) and int(part[1]) != len(files):
        raise InputError(f"{place} has {len(files)} of the {int(part[1])} parts of {files[0]}. Copy them all.")
    return files
