"""A mirror's bookkeeping: what the Hub held when last seen, and what has been written here since."""

import hashlib
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from filelock import BaseFileLock, FileLock
from pydantic import ValidationError

from submissions.records.base import Record
from submissions.store import drafts
from submissions.store.damage import version_of

BOOKS = ".mirror"
Kind = Literal["file", "folder", "removal"]


class Snapshot(Record):
    """One commit. A file that we sent has several hashes, since the Hub chooses the kind."""

    sha: str | None = None
    files: dict[str, str] = {}

    def under(self, name: str) -> list[str]:
        return [file for file in self.files if is_under(file, name)]

    def has(self, name: str, hashes: str) -> bool:
        known = self.files.get(name, "")
        return known == hashes or not set(known.split()).isdisjoint(hashes.split())


class Unsent(Record):
    """Noted before the write that it stands for, so that a kill between the two loses nothing."""

    name: str
    kind: Kind
    urgent: bool = False  # someone was waiting for it to reach the Hub
    request: str | None = None  # it is sent only while this request has this lease
    token: str | None = None
    noted_ns: int = 0


class Mirror:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.incoming = root / BOOKS / "incoming"
        self._notes = root / BOOKS / "unsent"
        self._snapshot_path = root / BOOKS / "snapshot.json"
        self._snapshot: tuple[tuple[int, int, int] | None, Snapshot] = None, Snapshot()

    def talking(self) -> BaseFileLock:
        """Held through any exchange with the Hub. Take it before `writing`."""
        return FileLock(drafts.scratch_of(self.root) / "hub.lock", is_singleton=True)

    def writing(self) -> BaseFileLock:
        """Held while files and their notes change. A job takes only this one, so a slow Hub does not hold it up."""
        return FileLock(drafts.scratch_of(self.root) / "queue.lock", is_singleton=True)

    def snapshot(self) -> Snapshot:
        """Empty if it is damaged: the next look at the Hub then checks every file."""
        try:
            if (version := version_of(self._snapshot_path)) != self._snapshot[0]:
                self._snapshot = version, Snapshot.model_validate_json(self._snapshot_path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return Snapshot()
        return self._snapshot[1]

    def save(self, snapshot: Snapshot) -> None:
        drafts.write_whole(self.root, self._snapshot_path, snapshot.model_dump_json().encode())
        self._snapshot = version_of(self._snapshot_path), snapshot

    def unsent(self) -> dict[str, Unsent]:
        """By name, in the order of writing."""
        notes = []
        for path in self._notes.glob("*.json"):
            with suppress(FileNotFoundError, ValidationError):
                notes.append(Unsent.model_validate_json(path.read_bytes()))
        return {note.name: note for note in sorted(notes, key=lambda note: note.noted_ns)}

    def note(self, unsent: Unsent) -> None:
        stamped = unsent.model_copy(update={"noted_ns": time.time_ns()})
        drafts.write_whole(self.root, self._note_path(unsent.name), stamped.model_dump_json().encode())

    def forget(self, notes: Iterable[Unsent]) -> None:
        """Not those that have been written again since."""
        current = self.unsent()
        for note in notes:
            if current.get(note.name) == note:
                self._note_path(note.name).unlink()

    def files_under(self, name: str) -> list[str]:
        path = self.root / name
        found = sorted(path.rglob("*")) if path.is_dir() else [path]
        return [file.relative_to(self.root).as_posix() for file in found if file.is_file()]

    def last(self, event: Literal["reached", "sent"]) -> float:
        """When any process on this mirror did so, or 0."""
        try:
            return (self.root / BOOKS / event).stat().st_mtime
        except FileNotFoundError:
            return 0

    def just(self, event: Literal["reached", "sent"]) -> None:
        path, moment = self.root / BOOKS / event, time.time()
        path.touch()
        os.utime(path, (moment, moment))

    def _note_path(self, name: str) -> Path:
        return self._notes / f"{short_hash(name)}.json"


def is_under(name: str, folder: str) -> bool:
    return name == folder or name.startswith(folder + "/")


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def hashes_of(path: Path) -> str:
    """All that the Hub may know a file by: its content's hash if it is large, or git's of either kind."""
    try:
        with path.open("rb") as file:
            header = b"blob %d\0" % os.fstat(file.fileno()).st_size
            digests = hashlib.sha256(), hashlib.sha1(header, usedforsecurity=False), hashlib.sha256(header)
            while chunk := file.read(1 << 20):
                for digest in digests:
                    digest.update(chunk)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return "none"
    return " ".join(digest.hexdigest() for digest in digests)
