"""Finds the files of a Pev suite and makes its splits."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from eval_backend.benchmarks.pev.items import is_scorable, to_items
from eval_backend.benchmarks.pev.lite import lite_of
from eval_backend.benchmarks.pev.records import StateRecord, parse_records
from eval_backend.benchmarks.protocol import Splits
from eval_backend.files.data_files import read_json_records, read_text
from submissions.errors import InputError
from submissions.records.suite import DEV, LITE, TEST, TRAIN, VAL
from submissions.settings import Settings
from submissions.store.tables import Item

HALF_SPLITS = ("test_a", "test_b")
FILE_SPLITS = (VAL, TEST, DEV, *HALF_SPLITS)
HUB_FILES = tuple(f"{folder}{split}.jsonl" for folder in ("", "*/") for split in (*FILE_SPLITS, TRAIN))


class LoadedSplits(dict[str, Sequence[Item]]):
    """Splits that came from files, with the hash to set against the published one."""

    test_sha256: str


def load(path: Path, settings: Settings) -> LoadedSplits:
    files = _files_in(path) if path.is_dir() else {TEST: path}
    records = {
        split: parse_records(read_json_records(file, settings), str(file), split) for split, file in files.items()
    }
    test_files = [files[TEST]] if TEST in files else [files[half] for half in HALF_SPLITS]
    if TEST not in records:
        records[TEST] = [record for half in HALF_SPLITS for record in records[half]]
    sources = {TEST: " followed by ".join(map(str, test_files))} | {split: str(file) for split, file in files.items()}
    splits = LoadedSplits(make_splits(records, sources, with_lite=path.is_dir()))
    splits.test_sha256 = _sha256(test_files, settings)
    return splits


def load_training(folder: Path, scored: Splits, settings: Settings) -> Splits:
    if (file := _find(folder, [TRAIN]).get(TRAIN)) is None:
        return {}
    items = to_items(parse_records(read_json_records(file, settings), str(file), TRAIN), str(file))
    taken = {part for split in scored.values() for item in split for part in (item.cluster, item.data["state"])}
    return {TRAIN: [item for item in items if item.cluster not in taken and item.data["state"] not in taken]}


def make_splits(
    records: Mapping[str, Sequence[StateRecord]], sources: Mapping[str, str], with_lite: bool
) -> dict[str, Sequence[Item]]:
    """In running order."""
    items = {split: to_items(records[split], sources[split]) for split in records}
    for split in items:
        if not any(map(is_scorable, items[split])):
            raise InputError(f"{sources[split]} has no question to score: every one has a tied soft_label.")
    if with_lite:
        items[LITE] = lite_of(records[TEST], items[TEST])
    return {split: items[split] for split in (VAL, LITE, *FILE_SPLITS) if split in items}


def _find(folder: Path, splits: Sequence[str]) -> dict[str, Path]:
    nearest_last = sorted(folder.rglob("*.[jJ][sS][oO][nN][lL]"), key=lambda file: (-len(file.parts), file))
    visible = [file for file in nearest_last if not any(p.startswith(".") for p in file.relative_to(folder).parts)]
    files = {}
    for split in splits:
        found = [file for file in visible if file.stem.lower() == split]
        if len(found) > 1 and len(found[-2].parts) == len(found[-1].parts):
            raise InputError(f"{found[-2]} and {found[-1]} could both be {split}. Give a folder with only one.")
        if found:
            files[split] = found[-1]
    return files


def _files_in(folder: Path) -> dict[str, Path]:
    files = _find(folder, FILE_SPLITS)
    if TEST not in files and not all(half in files for half in HALF_SPLITS):
        raise InputError(
            f"{folder} has neither test.jsonl nor both test_a.jsonl and test_b.jsonl. "
            "Give a copy of the dataset's folder, or one file of records."
        )
    return files


def _sha256(files: Sequence[Path], settings: Settings) -> str:
    """Of the lines as the publisher writes them, so that a BOM or CRLF alone does not count as other data."""
    lines = (line.rstrip("\r") for file in files for line in read_text(file, settings).split("\n"))
    return hashlib.sha256("".join(f"{line}\n" for line in lines if line.strip()).encode()).hexdigest()
