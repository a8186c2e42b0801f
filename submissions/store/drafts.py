"""Files are written aside and then renamed, so that a reader sees each whole or not at all."""

import errno
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from submissions.errors import StoreError

SCRATCH = ".scratch"
DRAFT_LIFE_SECONDS = 3600


class DiskFull(StoreError, OSError):
    def __str__(self) -> str:
        return f"The store cannot be written: {self.strerror}. Nothing in it is harmed. Free some space and try again."


def scratch_of(root: Path) -> Path:
    folder = root / SCRATCH
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def draft_folder(root: Path) -> Iterator[Path]:
    try:
        folder = Path(tempfile.mkdtemp(dir=scratch_of(root)))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        full = DiskFull()
        full.errno, full.strerror = error.errno, os.strerror(error.errno)
        raise full from None


def flush(path: Path) -> None:
    """Without this, a power cut can leave a renamed file empty."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def put_in_place(draft: Path, path: Path) -> None:
    """A file replaces another. A folder gives way to one that got there first."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.replace(path)
    except OSError:
        if not (draft.is_dir() and path.is_dir()):
            raise


def write_whole(root: Path, path: Path, content: bytes) -> None:
    with draft_folder(root) as folder:
        draft = folder / path.name
        draft.write_bytes(content)
        flush(draft)
        put_in_place(draft, path)


def remove_whole(root: Path, path: Path) -> None:
    with suppress(FileNotFoundError):
        if not path.is_dir():
            path.unlink()
            return
        with draft_folder(root) as folder:
            path.rename(folder / path.name)


def sweep_drafts(root: Path) -> None:
    """Removes what killed writers left behind: drafts in which nothing has changed for an hour."""
    for folder in scratch_of(root).iterdir():
        with suppress(FileNotFoundError):  # its writer has just finished
            changed = max(path.stat().st_mtime for path in (folder, *folder.rglob("*")))
            if folder.is_dir() and time.time() - changed > DRAFT_LIFE_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
