"""Finds and reads the files of an RPR suite: Parquet as published, or JSON Lines or CSV."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from eval_backend.benchmarks.protocol import Splits
from eval_backend.benchmarks.rpr.items import HEADLINE, to_items
from eval_backend.benchmarks.rpr.lite import lite_of
from eval_backend.benchmarks.rpr.records import COLUMNS, Placed, parse_labelled_pairs, parse_records
from eval_backend.benchmarks.rpr.samples import choose_samples
from eval_backend.files.data_files import WORKBOOKS, read_json_records, read_parquet_records, tidy_fields
from eval_backend.files.sheets import open_sheet
from submissions.errors import InputError
from submissions.records.suite import LITE, TEST, TRAIN
from submissions.settings import Settings
from submissions.store.tables import Item

HUB_FILES = ("data/test-*.parquet", "data/train-*.parquet")
_FILE_NAME = re.compile(r"(?P<split>test|train)(?:-(?P<part>\d+)-of-(?P<parts>\d+))?\.(?:parquet|jsonl?|[ct]sv)")


def load(path: Path, settings: Settings) -> Splits:
    test, train = (_files_in(path, TEST), _files_in(path, TRAIN)) if path.is_dir() else ([path], [])
    if not test:
        raise InputError(
            f"{path} has no data/test-00000-of-00001.parquet, test.jsonl or test.csv. "
            "Give a copy of the dataset's folder, or one file of rows."
        )
    records = parse_records(_rows_of(test, settings), str(test[0]))
    items = to_items(records, choose_samples(parse_labelled_pairs(_rows_of(train, settings)), records))
    return {LITE: lite_of(items), TEST: items} if path.is_dir() else {TEST: items}


def headline_items(file: Path, settings: Settings) -> list[Item]:
    """A row's criteria, then its scenarios, each with its two sides next to each other."""
    records = parse_records(_rows_of([file], settings), str(file))
    return [item for item in to_items(records, choose_samples([], [])) if item.facets["condition"] in HEADLINE]


def _files_in(folder: Path, split: str) -> list[Path]:
    """One file, or all the numbered parts of one."""
    for place in (folder / "data", folder):
        named = {file: _FILE_NAME.fullmatch(file.name.lower()) for file in sorted(place.glob("*"))}
        parts = {file: int(name["parts"] or 1) for file, name in named.items() if name and name["split"] == split}
        files = list(parts)
        if len({(count, file.suffix.lower()) for file, count in parts.items()}) > 1:
            raise InputError(f"{files[0]} and {files[-1]} could both be {split}. Give a folder with only one.")
        if files and len(files) != parts[files[0]]:
            raise InputError(f"{place} has {len(files)} of the {parts[files[0]]} files of {split}. Copy them all.")
        if files:
            return files
    return []


def _rows_of(files: Sequence[Path], settings: Settings) -> Iterator[Placed]:
    readers = {".parquet": _parquet_rows} | dict.fromkeys((".csv", ".tsv", *WORKBOOKS), _sheet_rows)
    return chain.from_iterable(readers.get(file.suffix.lower(), _json_rows)(file, settings) for file in files)


def _json_rows(file: Path, settings: Settings) -> Iterator[Placed]:
    return _placed(file, read_json_records(file, settings))


def _parquet_rows(file: Path, settings: Settings) -> Iterator[Placed]:
    return _placed(file, read_parquet_records(file, settings))


def _sheet_rows(file: Path, settings: Settings) -> Iterator[Placed]:
    with open_sheet(file, settings, COLUMNS) as sheet:
        present = [name for name in COLUMNS if name in sheet.columns]
        for cells in sheet:
            yield f"{file}, row {cells.number}", {name: cells.text(name) for name in present}


def _placed(file: Path, rows: Sequence[object]) -> Iterator[Placed]:
    for number, row in enumerate(rows, start=1):
        place = f"{file}, record {number}"
        yield place, tidy_fields(row, place)
