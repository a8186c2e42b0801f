"""A store whose `root` is a mirror of a Hub dataset repository. Reads are local. See docs/reference/store.md."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from submissions.errors import PrefboardError, StoreError
from submissions.settings import Settings, is_on_hub
from submissions.store import drafts
from submissions.store.folder import R, Store, StoreAway, T
from submissions.store.hub.link import Link
from submissions.store.hub.mirror import Kind, Unsent, is_under
from submissions.store.hub.pulling import ON_DEMAND
from submissions.store.hub.retrying import Moved, NoAccess, Unconfirmed, retry_clashes
from submissions.store.layout import FIRST_FILES, check_format
from submissions.store.runs import RUN, SCORE

UNHURRIED = ("shards", "workers", "judge-cache", "chats")  # these wait for a commit that is made anyway
LEASED = ("requests", "runs", "shards")
FRESH_SECONDS = 10  # a lock does not look at the Hub again so soon
log = logging.getLogger(__name__)


class _Scope(threading.local):
    """What the blocks around a write say about it. A store and its private one share this."""

    def __init__(self) -> None:
        self.batches = 0
        self.owing: list[HubStore] = []
        self.lease: tuple[Path, str] | None = None
        self.change: tuple[HubStore, Path] | None = None  # and where its files wait for the Hub's consent


class HubStore(Store):
    on_hub = True

    def __init__(self, settings: Settings, beside: Store | None = None) -> None:
        """With `beside`, that store's private one."""
        private = settings.private_store or f"{settings.store.rstrip('/')}-private"
        self.link = Link(private if beside else settings.store, settings, private=beside is not None)
        if beside and beside.root == self.link.mirror.root:
            raise StoreError("The private store is the public one. Set PREFBOARD_PRIVATE_STORE to another.")
        self._scope: _Scope = beside._scope if isinstance(beside, HubStore) else _Scope()
        self._may_be_absent = beside is not None and not settings.private_store
        self._private_mirror = None
        if beside is None:
            self.link.before_packing = self._follow_private_runs
            self._private_mirror = Link(private, settings, private=True).mirror if is_on_hub(private) else None
        home = partial(HubStore, settings) if is_on_hub(private) else private
        super().__init__(self.link.mirror.root, home, settings.hub_poll_seconds)

    @property
    def location(self) -> str:
        return self.link.repo.location

    def lock(self, name: str) -> AbstractContextManager[object]:
        """Only "queue" holds among machines. Under another name, the first to publish a folder wins."""
        if name != "queue":
            return self._locked_batch(super().lock(name))
        return self.link.mirror.writing() if self._scope.lease or self._scope.change else self._changing()

    def atomically(self, change: Callable[[], T]) -> T:
        return change() if self._scope.change else retry_clashes(change)

    @contextmanager
    def batch(self) -> Iterator[None]:
        scope = self._scope
        scope.batches += 1
        try:
            yield
        finally:
            scope.batches -= 1
            owing, scope.owing = ([], scope.owing) if scope.batches else (scope.owing, [])
        for store in dict.fromkeys(owing):
            store.send()

    @contextmanager
    def on_lease(self, request: Path, token: str) -> Iterator[None]:
        outer, self._scope.lease = self._scope.lease, (request, token)
        try:
            yield
        finally:
            self._scope.lease = outer

    def read(self, path: Path, kind: type[R]) -> R | None:
        return self.read_fresh(path, kind) if self._staged(path) else super().read(path, kind)

    def read_fresh(self, path: Path, kind: type[R]) -> R | None:
        return super().read_fresh(self._staged(path) or path, kind)

    def remove(self, path: Path) -> None:
        if path.exists() or self.link.mirror.snapshot().under(self._name(path)):
            with self._writing(path, "removal"):
                super().remove(path)

    def fetch(self, folder: Path) -> None:
        if not (folder.exists() or is_under(self._name(folder), ON_DEMAND)):
            self.link.look(self.link.outage_seconds)
        self.link.fetch(self._name(folder))

    def send(self) -> None:
        try:
            self._send(self.link.outage_seconds)
        except StoreAway as away:
            raise StoreAway(f"{away} What was written is kept here, and the next command sends it.") from None

    def keep_up(self) -> None:
        super().keep_up()
        self.link.keep_up(lambda: self._send(0), quietly=self._may_be_absent and not self.link.has_copy)

    def stale_since(self) -> datetime | None:
        return self.link.stale_since() or super().stale_since()

    def _open(self) -> None:
        self.root.mkdir(mode=0o700 if self.link.private else 0o777, parents=True, exist_ok=True)
        try:
            self.link.look(0 if self.link.has_copy else self.link.outage_seconds)
        except NoAccess:
            if not self._may_be_absent:
                raise
        except OSError as error:
            if since := self.link.stale_since():
                log.warning("%s Using the copy from %s UTC.", error, f"{since:%Y-%m-%d %H:%M}")
            elif not self.link.private:
                raise
        else:
            if any(note.urgent for note in self.link.mirror.unsent().values()):
                try:
                    self._send(0)
                except (PrefboardError, OSError) as error:
                    log.warning("What an earlier command wrote has still not reached the Hub. %s", error)
        with self.link.mirror.writing():
            for name, text in FIRST_FILES.items():
                if not (self.root / name).exists():
                    self.link.mirror.note(Unsent(name=name, kind="folder"))  # as a folder does, it gives way
                    drafts.write_whole(self.root, self.root / name, text.encode())
        check_format(self.root, self.location)

    def _place(self, draft: Path, path: Path) -> None:
        if self._scope.change and self._scope.change[0] is self and draft.is_file():
            drafts.put_in_place(draft, self._scope.change[1] / self._name(path))
        elif draft.is_dir() and path.is_dir():
            with self.batch():  # a write that is tried again must not pass for sent
                self._scope.owing += [] if self._scope.lease else [self]
        else:
            with self._writing(path, "folder" if draft.is_dir() else "file"):
                drafts.put_in_place(draft, path)

    @contextmanager
    def _writing(self, path: Path, kind: Kind) -> Iterator[None]:
        if not self.link.has_copy:
            self.link.look(
                self.link.outage_seconds
            )  # to refuse a private store that is missing, before it takes anything
        name, lease = self._name(path), self._scope.lease
        note = Unsent(name=name, kind=kind, urgent=not lease and set(name.split("/")[:3]).isdisjoint(UNHURRIED))
        if lease and lease[0].is_relative_to(self.root) and name.partition("/")[0] in LEASED:
            note.request, note.token = self._name(lease[0]), lease[1]
        with self.batch(), self.link.mirror.writing():
            self.link.mirror.note(note)
            yield
            self._scope.owing += [self] if note.urgent else []
        if not (lease or note.urgent or self._scope.batches):
            self.keep_up()

    @contextmanager
    def _locked_batch(self, lock: AbstractContextManager[object]) -> Iterator[None]:
        if not (self._scope.lease or self._scope.change) and self.link.idle_seconds() > FRESH_SECONDS:
            with suppress(OSError):
                self.link.look(0)
        with self.batch(), lock:
            yield

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Files written inside reach the mirror only once the Hub has taken them, on top of what was read."""
        mirror = self.link.mirror
        try:
            with self.batch(), mirror.talking():
                self.link.look(self.link.outage_seconds)
                self._send_private(self.link.outage_seconds)
                with mirror.writing(), drafts.draft_folder(self.root) as aside:
                    self._scope.change = self, aside
                    try:
                        yield
                    finally:
                        # As in a folder, what was written before an error stands.
                        self._scope.change = None
                        files = (file for file in aside.rglob("*") if file.is_file())
                        if staged := {file.relative_to(aside).as_posix(): file for file in files}:
                            self.link.commit(staged, self.link.outage_seconds)
        except Unconfirmed as away:
            raise StoreAway(f"{away} The change may have been made: look at the queue once it is back.") from None
        except StoreAway as away:
            raise (Moved if isinstance(away, Moved) else StoreAway)(f"{away} Nothing changed. Try again.") from None

    def _send(self, outage_seconds: float) -> None:
        self._send_private(outage_seconds)
        self.link.send(outage_seconds)

    def _send_private(self, outage_seconds: float, besides_shards: bool = False) -> None:
        """Also what a job wrote, for which this process may not have opened the private store."""
        names = [name for name in self._private_mirror.unsent() if "/" in name] if self._private_mirror else []
        wanted = any(not (besides_shards and is_under(name, ON_DEMAND)) for name in names)
        if wanted and isinstance(self._private, HubStore):
            self._private.link.send(outage_seconds)

    def _follow_private_runs(self) -> None:
        """A private run's totals go after its rows, and are those of whichever copy the private store kept."""
        self._send_private(0, besides_shards=True)
        if self._private_mirror is None:
            return
        runs = (name for name in self.link.mirror.unsent() if is_under(name, "runs"))
        for name in (f"{run}/{file}" for run in runs for file in (RUN, SCORE)):
            kept, ours = self._private_mirror.root / name, self.root / name
            if kept.exists() and ours.exists() and kept.read_bytes() != ours.read_bytes():
                drafts.write_whole(self.root, ours, kept.read_bytes())

    def _name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def _staged(self, path: Path) -> Path | None:
        change = self._scope.change
        staged = change[1] / self._name(path) if change and change[0] is self else None
        return staged if staged and staged.is_file() else None
