"""A folder of JSON and Parquet files, written so that a reader sees each whole or not at all."""

import codecs
import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from pydantic import ValidationError

from submissions.errors import PrefboardError, StoreError
from submissions.records.base import Record
from submissions.store import drafts
from submissions.store.damage import damaged_files, is_damaged, note_damage, version_of
from submissions.store.layout import FIRST_FILES, MARKER, MARKER_TEXT, check_format

R = TypeVar("R", bound=Record)
T = TypeVar("T")
log = logging.getLogger(__name__)


class StoreAway(StoreError, OSError):
    """The Hub does not answer for now. Whatever waits out a full disk waits this out too."""


class ReadOnly(StoreError, OSError):
    """The store can be read, but takes no change."""


class Store:
    """Also the base of a store on the Hub, whose `root` is a mirror. The steps for keeping up do nothing here."""

    on_hub = False

    def __init__(
        self,
        location: str | Path,
        private: "str | Path | Callable[[Store], Store] | None" = None,
        poll_seconds: float | None = None,
    ) -> None:
        """`private` is a folder, or opens the private store. `poll_seconds` is set where either is on the Hub."""
        if "://" in str(location):
            raise StoreError(
                f"The store '{location}' is not a folder. Set PREFBOARD_STORE to a folder, or hf://datasets/ORG/NAME."
            )
        self.root = Path(location).expanduser().resolve()
        self._private_home = private or self.root.with_name(f"{self.root.name}-private")
        self._poll_seconds = poll_seconds
        self._records: dict[Path, tuple[tuple[int, int, int], Record | None]] = {}
        try:
            self._open()
        except StoreAway:
            raise
        except OSError as error:
            setting = "PREFBOARD_HUB_MIRROR" if self.on_hub else "PREFBOARD_STORE"
            raise StoreError(
                f"The store {self.root} cannot be opened: {error.strerror}. Set {setting} to a writable folder."
            ) from None

    @property
    def location(self) -> str:
        return str(self.root)

    @property
    def read_only(self) -> bool:
        """By its permissions or its mount, or because a damaged marker leaves its format in doubt."""
        folders = [self.root, *self.root.glob(drafts.SCRATCH)]
        as_running = os.access in os.supports_effective_ids
        denied = not all(os.access(folder, os.W_OK, effective_ids=as_running) for folder in folders)
        return denied or is_damaged(self.root / MARKER)

    def check_writable(self) -> None:
        if is_damaged(self.root / MARKER):
            raise ReadOnly(f"The store's {MARKER} is damaged, so it takes no change. It should read {MARKER_TEXT}.")
        if self.read_only:
            raise ReadOnly(
                "The store is read-only, so its results can be read but nothing can be added or changed. "
                "Its operator can allow writing, or set PREFBOARD_STORE to a writable copy."
            )

    def holding(self, private: bool) -> "Store":
        """The store for a suite's items, shards and per-item results: this one, or the private one."""
        return self._private if private else self

    @cached_property
    def _private(self) -> "Store":
        if callable(self._private_home):
            return self._private_home(self)
        home = Path(self._private_home).expanduser().resolve()
        if home.is_relative_to(self.root):
            raise StoreError(
                "The private store lies inside the public one, where publishing that would leak it. "
                "Set PREFBOARD_PRIVATE_STORE to a folder outside."
            )
        try:
            return (_AbsentStore if self.read_only and not home.exists() else Store)(home)
        except PrefboardError as error:
            raise StoreError(str(error).replace("PREFBOARD_STORE", "PREFBOARD_PRIVATE_STORE")) from None

    @property
    def _private_in_use(self) -> "Store | None":
        return vars(self).get("_private")

    def lock(self, name: str) -> AbstractContextManager[object]:
        """Excludes other threads and processes, and is freed when its holder dies."""
        self.check_writable()
        return FileLock(drafts.scratch_of(self.root) / f"{name}.lock")

    def atomically(self, change: Callable[[], T]) -> T:
        """Runs a function that takes the lock "queue". On the Hub it runs again if another machine came first."""
        return change()

    def batch(self) -> AbstractContextManager[object]:
        """What is written inside goes to the Hub together, at the end."""
        return nullcontext()

    def on_lease(self, request: Path, token: str) -> AbstractContextManager[object]:
        """What is written inside goes to the Hub later, and only if the request still has this lease."""
        return nullcontext()

    def read(self, path: Path, kind: type[R]) -> R | None:
        """The record, shared between callers, or None. A damaged file is named in the log once and skipped."""
        try:
            version = version_of(path)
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
            note_damage(path, error.errors()[0]["msg"])
        except PermissionError:
            note_damage(path, "Its permissions keep this user from reading it")
        return None

    def read_all(self, paths: Iterable[Path], kind: type[R]) -> list[R]:
        return [record for path in paths if (record := self.read(path, kind)) is not None]

    def write(self, path: Path, record: Record) -> None:
        with self.new_file(path) as draft:
            write_record(draft, record)

    @contextmanager
    def new_file(self, path: Path) -> Iterator[Path]:
        """Yields a draft that replaces `path` in one step."""
        self.check_writable()
        with drafts.draft_folder(self.root) as folder:
            draft = folder / path.name
            yield draft
            drafts.flush(draft)
            self._place(draft, path)

    @contextmanager
    def new_folder(self, path: Path) -> Iterator[Path]:
        """Yields a draft that becomes `path` in one step. If another writer got there first, theirs stays."""
        self.check_writable()
        with drafts.draft_folder(self.root) as folder:
            draft = folder / path.name
            draft.mkdir()
            yield draft
            for file in draft.rglob("*.*"):
                drafts.flush(file)
            self._place(draft, path)

    def remove(self, path: Path) -> None:
        """A file or a folder, in one step."""
        self.check_writable()
        drafts.remove_whole(self.root, path)

    def sweep_drafts(self) -> None:
        drafts.sweep_drafts(self.root)

    def damaged(self) -> list[str]:
        """The files that this process has had to skip, by their paths in the store."""
        own = [path.relative_to(self.root).as_posix() for path in damaged_files() if path.is_relative_to(self.root)]
        private = self._private_in_use.damaged() if self._private_in_use else []
        return own + [f"{name} (private store)" for name in private]

    def fetch(self, folder: Path) -> None:
        """Makes sure that `root` has all that the Hub holds in this folder."""

    def send(self) -> None:
        """Sends the Hub all that waits for it, or raises."""

    def keep_up(self) -> None:
        """Looks at the Hub, or sends it what has piled up, if it is time to. An outage raises nothing."""
        if self._private_in_use:
            self._private_in_use.keep_up()

    def keep_fresh(self) -> Callable[[], None]:
        """Keeps up with the Hub in the background. Returns the function that stops it."""
        stop = threading.Event()

        def follow(seconds: float) -> None:
            while not stop.wait(seconds):
                try:
                    self.keep_up()
                except Exception:
                    log.exception("The store could not be refreshed")

        if self._poll_seconds:
            threading.Thread(target=follow, args=[self._poll_seconds / 10], daemon=True).start()
        return stop.set

    def stale_since(self) -> datetime | None:
        """When the Hub was last reached, if it now cannot be."""
        return self._private_in_use.stale_since() if self._private_in_use else None

    def _place(self, draft: Path, path: Path) -> None:
        drafts.put_in_place(draft, path)

    def _open(self) -> None:
        if not (self.root / MARKER).exists():
            self.root.mkdir(parents=True, exist_ok=True)
            names = {path.name for path in self.root.iterdir() if not path.name.startswith(".")} - {"lost+found"}
            if names and not (self.root / MARKER).exists():
                raise StoreError(
                    f"{self.root} holds other files and is not a Prefboard store. "
                    "Set PREFBOARD_STORE to a store, or to a new or empty folder."
                )
            for name, text in FIRST_FILES.items():
                drafts.write_whole(self.root, self.root / name, text.encode())
        check_format(self.root, self.location)


class _AbsentStore(Store):
    """The private store of a read-only one that came without it. It reads as empty, and is not created."""

    def _open(self) -> None:
        pass


def write_record(path: Path, record: Record) -> None:
    path.write_text(record.model_dump_json(indent=1), encoding="utf-8")
