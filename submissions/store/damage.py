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
log = logging.getLogger(__name__)
_versions: dict[Path, tuple[int, int, int]] = {}


def version_of(path: Path) -> tuple[int, int, int]:
    stat = path.stat()
    return stat.st_ino, stat.st_mtime_ns, stat.st_size


def note_damage(path: Path, problem: str) -> None:
    if path not in damaged_files() and path.exists():
        _versions[path] = version_of(path)
        log.warning("Skipping the damaged file %s: %s", path, problem)


def damaged_files() -> list[Path]:
    for path, version in list(_versions.items()):
        if not path.exists() or version_of(path) != version:
            _versions.pop(path, None)
    return sorted(_versions)


def check_table_end(path: Path) -> None:
    """Finds a Parquet file that was cut short or overwritten, at the cost of one small read."""
    try:
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - len(PARQUET_END)))
            if file.read() != PARQUET_END:
                note_damage(path, "It does not end as Parquet does")
    except FileNotFoundError:
        pass


@contextmanager
def reading_table(path: Path) -> Iterator[None]:
    """Names a Parquet file of the store that cannot be read."""
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError):
        _check_whole_table(path)
        raise StoreError(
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
        if not isinstance(error, MemoryError) and getattr(error, "errno", None) in (None, errno.EINVAL):
            note_damage(path, "It cannot be read as Parquet")
