"""The damaged files that this process has met. Each counts until it is replaced or deleted."""

import errno
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from submissions.errors import StoreError

PARQUET_END = b"PAR1"
_FAULTS_OF_THE_FILE = (None, errno.EINVAL, errno.ENOENT, errno.EACCES)
log = logging.getLogger(__name__)
_versions: dict[Path, tuple[int, int, int] | None] = {}  # None for a file that is missing from its folder


class Damaged(StoreError):
    """A table of the store is missing, or cannot be read."""


def version_of(path: Path) -> tuple[int, int, int]:
    """Changes with the file's content or its permissions."""
    stat = path.stat()
    return stat.st_ino, max(stat.st_mtime_ns, stat.st_ctime_ns), stat.st_size


def note_damage(path: Path, problem: str) -> None:
    if not is_damaged(path) and _version_or_none(path.parent):
        _versions[path] = _version_or_none(path)
        log.warning("Skipping the damaged file %s: %s", path, problem)


def is_damaged(path: Path) -> bool:
    if path in _versions and not (_version_or_none(path.parent) and _version_or_none(path) == _versions.get(path)):
        _versions.pop(path, None)
    return path in _versions


def damaged_files() -> list[Path]:
    return sorted(filter(is_damaged, list(_versions)))


def _version_or_none(path: Path) -> tuple[int, int, int] | None:
    try:
        return version_of(path)
    except OSError:
        return None


def check_table_end(path: Path) -> None:
    """Finds a Parquet file that was lost, cut short or overwritten, at the cost of one small read."""
    try:
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - len(PARQUET_END)))
            if file.read() != PARQUET_END:
                note_damage(path, "It does not end as Parquet does")
    except (FileNotFoundError, PermissionError) as error:
        note_damage(path, str(error.strerror))


@contextmanager
def reading_table(path: Path) -> Iterator[None]:
    """Names a Parquet file of the store that cannot be read."""
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError):
        _check_whole_table(path)
        raise Damaged(
            f"{Path(*path.parts[-3:])} in the store is missing or damaged. "
            "Restore it from a copy, or delete its folder and add or run it again."
        ) from None


def _check_whole_table(path: Path) -> None:
    """A damaged run may be replaced, so a fault of the reader or the machine must not pass for one."""
    try:
        with pq.ParquetFile(path) as file:
            for _ in file.iter_batches():
                pass
    except (pa.ArrowException, OSError) as error:
        if not isinstance(error, MemoryError) and getattr(error, "errno", None) in _FAULTS_OF_THE_FILE:
            note_damage(path, "It cannot be read as Parquet")
