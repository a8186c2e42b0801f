"""Finds and reads the files of an RPR suite: Parquet as published, or JSON Lines or CSV."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from eval_backend.benchmarks.protocol import Splits
from eval_backend.benchmarks.rpr.items import HEADLINE, to_items
from eval_backend.benchmarks.rpr.lite import lite_of
from eval_backend.benchmarks.rpr.records import COLUMNS, Placed, Record, parse_labelled_pairs, parse_records
from eval_backend.benchmarks.rpr.samples import choose_samples
from eval_backend.files.tables import read_rows
from submissions.errors import InputError
from submissions.hashing import digest
from submissions.records.suite import LITE, TEST, TRAIN, VAL
from submissions.settings import Settings
from submissions.store.tables import Item

HUB_FILES = ("data/test-*.parquet", "data/train-*.parquet")
VAL_PROMPTS = 100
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
    return _in_headline(parse_records(_rows_of([file], settings), str(file)))


def load_training(folder: Path, scored: Splits, settings: Settings) -> Splits:
    """The publisher has no `val`, so a tenth of the training prompts are set aside, up to VAL_PROMPTS."""
    if not (files := _files_in(folder, TRAIN)):
        return {}
    tested = {item.data["prompt"] for item in scored[TEST]}
    records = [r for r in parse_records(_rows_of(files, settings), str(files[0])) if r.pair.prompt not in tested]
    prompts = sorted({record.pair.prompt for record in records}, key=lambda prompt: digest([prompt]))
    aside = set(prompts[: min(VAL_PROMPTS, math.ceil(len(prompts) / 10))])
    return {
        split: _in_headline([record for record in records if (record.pair.prompt in aside) == (split == VAL)])
        for split in (TRAIN, VAL)
    }


def _in_headline(records: Sequence[Record]) -> list[Item]:
    items = to_items(records, choose_samples([], []))
    return [replace(item, panels=()) for item in items if item.facets["condition"] in HEADLINE]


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
    return chain.from_iterable(read_rows(file, settings, COLUMNS, verbatim=False) for file in files)
