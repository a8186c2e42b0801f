"""A folder of JSON and Parquet files, written so that a reader sees each whole or not at all."""

import codecs
import json
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
from filelock import FileLock
from pydantic import ValidationError

from submissions.errors import PrefboardError
from submissions.records.base import Record
from submissions.settings import Settings

FORMAT_VERSION = 1
MARKER = "prefboard.json"
SCRATCH = ".scratch"
DRAFT_LIFE_SECONDS = 3600

DATASET_CARD = """\
---
configs:
- config_name: scores
  default: true
  data_files: runs/*/score.parquet
- config_name: rows
  data_files: runs/*/rows.parquet
---
# Prefboard results

`scores` has one row for each run. `rows` has one for each item of each run.
"""

R = TypeVar("R", bound=Record)
log = logging.getLogger(__name__)


class Store:
    def __init__(self, location: str | Path, private: str | Path | None = None) -> None:
        if "://" in str(location):
            raise PrefboardError(f"The store '{location}' is not a folder. Set PREFBOARD_STORE to a local folder.")
        self.root = Path(location).expanduser().resolve()
        self._private_location = private or self.root.with_name(f"{self.root.name}-private")
        self._records: dict[Path, tuple[tuple[int, int, int], Record | None]] = {}
        try:
            self._create_if_new()
            self._check_format()
        except OSError as error:
            raise PrefboardError(
                f"The store {self.root} cannot be opened: {error.strerror}. Set PREFBOARD_STORE to a writable folder."
            ) from None

    @classmethod
    def of(cls, settings: Settings) -> "Store":
        return cls(settings.store, settings.private_store)

    def holding(self, private: bool) -> "Store":
        """The store for a suite's items, shards and per-item results: this one, or the private one."""
        return self._private if private else self

    @cached_property
    def _private(self) -> "Store":
        if Path(self._private_location).expanduser().resolve().is_relative_to(self.root):
            raise PrefboardError(
                "The private store lies inside the public one, where publishing that would leak it. "
                "Set PREFBOARD_PRIVATE_STORE to a folder outside."
            )
        try:
            return Store(self._private_location)
        except PrefboardError as error:
            raise PrefboardError(str(error).replace("PREFBOARD_STORE", "PREFBOARD_PRIVATE_STORE")) from None

    def lock(self, name: str) -> FileLock:
        """Excludes other threads and processes, and is freed when its holder dies."""
        return FileLock(self._scratch() / f"{name}.lock")

    def read(self, path: Path, kind: type[R]) -> R | None:
        """The record, shared between callers, or None. A damaged file is named in the log once and skipped."""
        try:
            stat = path.stat()
            version = (stat.st_ino, stat.st_mtime_ns, stat.st_size)
            if path not in self._records or self._records[path][0] != version:
                self._records[path] = version, self.read_fresh(path, kind)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None
        record = self._records[path][1]
        return record if isinstance(record, kind) else None

    def read_fresh(self, path: Path, kind: type[R]) -> R | None:
        """A private copy, straight from disk, for changing under a lock."""
        try:
            return kind.model_validate_json(path.read_bytes().removeprefix(codecs.BOM_UTF8))
        except FileNotFoundError:
            return None
        except ValidationError as error:
            log.warning("Skipping the damaged file %s: %s", path, error.errors()[0]["msg"])
            return None

    def read_all(self, paths: Iterable[Path], kind: type[R]) -> list[R]:
        return [record for path in paths if (record := self.read(path, kind)) is not None]

    def write(self, path: Path, record: Record) -> None:
        with self.new_file(path) as draft:
            write_record(draft, record)

    @contextmanager
    def new_file(self, path: Path) -> Iterator[Path]:
        """Yields a draft that replaces `path` in one step."""
        with self._draft_folder() as folder:
            draft = folder / path.name
            yield draft
            _sync(draft)
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(path)

    @contextmanager
    def new_folder(self, path: Path) -> Iterator[Path]:
        """Yields a draft that becomes `path` in one step. If another writer got there first, theirs stays."""
        with self._draft_folder() as folder:
            draft = folder / path.name
            draft.mkdir()
            yield draft
            for file in draft.rglob("*.*"):
                _sync(file)
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.rename(path)
            except OSError:
                if not path.is_dir():
                    raise

    def sweep_drafts(self) -> None:
        """Removes what killed writers left behind: drafts in which nothing has changed for an hour."""
        for folder in self._scratch().iterdir():
            with suppress(FileNotFoundError):  # its writer has just finished
                changed = max(path.stat().st_mtime for path in (folder, *folder.rglob("*")))
                if folder.is_dir() and time.time() - changed > DRAFT_LIFE_SECONDS:
                    shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def _draft_folder(self) -> Iterator[Path]:
        folder = Path(tempfile.mkdtemp(dir=self._scratch()))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _scratch(self) -> Path:
        folder = self.root / SCRATCH
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _create_if_new(self) -> None:
        if (self.root / MARKER).exists():
            return
        self.root.mkdir(parents=True, exist_ok=True)
        names = {path.name for path in self.root.iterdir() if not path.name.startswith(".")} - {"lost+found"}
        if names and not (self.root / MARKER).exists():
            raise PrefboardError(
                f"{self.root} holds other files and is not a Prefboard store. "
                "Set PREFBOARD_STORE to a store, or to a new or empty folder."
            )
        for name, text in ((MARKER, json.dumps({"format": FORMAT_VERSION})), ("README.md", DATASET_CARD)):
            with self.new_file(self.root / name) as draft:
                draft.write_text(text, encoding="utf-8")

    def _check_format(self) -> None:
        marker = self.root / MARKER
        try:
            version = int(json.loads(marker.read_bytes())["format"])
        except (ValueError, KeyError, TypeError, OverflowError):
            raise PrefboardError(f'{marker} is damaged. It should read {{"format": {FORMAT_VERSION}}}.') from None
        if version > FORMAT_VERSION:
            raise PrefboardError(
                f"The store {self.root} has format {version}, and this release reads up to format {FORMAT_VERSION}. "
                "Upgrade Prefboard."
            )


@contextmanager
def reading_table(path: Path) -> Iterator[None]:
    """Names a Parquet file of the store that cannot be read."""
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError):
        raise PrefboardError(
            f"{Path(*path.parts[-3:])} in the store is missing or damaged. "
            "Restore it from a copy, or delete its folder and add or run it again."
        ) from None


def write_record(path: Path, record: Record) -> None:
    path.write_text(record.model_dump_json(indent=1), encoding="utf-8")


def _sync(path: Path) -> None:
    """Without this, a power cut can leave a renamed file empty."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
