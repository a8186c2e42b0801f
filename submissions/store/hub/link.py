"""The link between one mirror and its repository: when to look, when to send, and whether the Hub is there."""

import logging
import os
import re
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

from huggingface_hub import constants
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id

from submissions.errors import PrefboardError, StoreError, quoted
from submissions.settings import Settings
from submissions.store import drafts
from submissions.store.hub.leases import drop_late_work
from submissions.store.hub.mirror import Mirror
from submissions.store.hub.pulling import download, install, pull
from submissions.store.hub.pushing import pack, push
from submissions.store.hub.repo import Repo
from submissions.store.hub.retrying import retry_clashes, retry_outages
from submissions.store.layout import MARKER, check_format

RATE_WINDOW_SECONDS = 300
log = logging.getLogger(__name__)


class Link:
    def __init__(self, location: str, settings: Settings, private: bool) -> None:
        setting = "PREFBOARD_PRIVATE_STORE" if private else "PREFBOARD_STORE"
        self.repo = Repo(_repo_id(location, setting), setting, settings)
        self.mirror = Mirror(_mirror_folder(self.repo.id, settings))
        self.private = private
        self.outage_seconds = settings.hub_timeout_seconds  # how long a call keeps trying while the Hub is away
        self.before_packing: Callable[[], None] = lambda: None
        self._settings = settings
        self._missed_at = 0.0  # when a look last failed
        self._resting_until = 0.0

    @property
    def has_copy(self) -> bool:
        return self.mirror.snapshot().sha is not None

    def look(self, outage_seconds: float) -> None:
        """Brings the mirror up to the Hub's head."""
        # The first copy of a large store takes more downloads than one window allows.
        longest_limit = 0 if self.has_copy else RATE_WINDOW_SECONDS
        try:
            retry_outages(lambda: retry_clashes(self._look_once), outage_seconds, longest_limit)
        except (PrefboardError, OSError):
            self._missed_at = time.time()
            raise
        self.mirror.just("reached")

    def send(self, outage_seconds: float) -> None:
        def attempt() -> None:
            with self.mirror.talking():
                if self.mirror.unsent():
                    self.look(outage_seconds)
                    self.commit({}, outage_seconds)

        retry_clashes(attempt)

    def commit(self, staged: Mapping[str, Path], outage_seconds: float) -> None:
        """All that is unsent, and then `staged`. The caller has looked, and has held `talking` since."""
        with drafts.draft_folder(self.mirror.root) as aside:
            with self.mirror.writing():
                drop_late_work(self.mirror)
                self.before_packing()
                parcels = pack(self.mirror, aside, staged)
            for parcel in parcels:
                push(self.repo, self.mirror, parcel, staged, outage_seconds)

    def fetch(self, folder: str) -> None:
        def attempt() -> None:
            with self.mirror.talking():
                on_hub = self.mirror.snapshot()
                arrived = download(self.repo, self.mirror, on_hub.sha or "", missing())
                with self.mirror.writing():
                    install(self.mirror, arrived)

        def missing() -> dict[str, str]:
            on_hub = self.mirror.snapshot()
            return {name: on_hub.files[name] for name in on_hub.under(folder) if not (self.mirror.root / name).exists()}

        if missing():
            retry_outages(attempt, self.outage_seconds)

    def keep_up(self, send: Callable[[], None], quietly: bool) -> None:
        if time.time() < self._resting_until or not (self._time_to_look() or self._time_to_send()):
            return
        try:
            with self.mirror.talking():  # another process may have seen to it while we waited
                if self._time_to_send():
                    send()
                elif self._time_to_look():
                    self.look(0)
        except (PrefboardError, OSError) as error:
            if not (self._resting_until or quietly):
                log.warning("%s is out of step with its mirror. %s Trying again.", self.repo.location, error)
            self._resting_until = time.time() + min(self._settings.hub_poll_seconds, self._settings.commit_seconds / 2)
        else:
            self._resting_until = 0

    def idle_seconds(self) -> float:
        """Since the last look, answered or not."""
        return time.time() - max(self.mirror.last("reached"), self._missed_at)

    def stale_since(self) -> datetime | None:
        reached = self.mirror.last("reached")
        return datetime.fromtimestamp(reached, UTC) if 0 < reached < self._missed_at else None

    def _time_to_look(self) -> bool:
        return self.idle_seconds() >= self._settings.hub_poll_seconds

    def _time_to_send(self) -> bool:
        due = time.time() - self.mirror.last("sent") >= self._settings.commit_seconds
        if not (due or self._time_to_look()):
            return False
        # A new store's first files wait for company, so that only reading it sends nothing.
        return any(note.urgent or (due and "/" in note.name) for note in self.mirror.unsent().values())

    def _look_once(self) -> None:
        with self.mirror.talking():
            head = self.repo.head()
            if self.private and not head.private:
                raise StoreError(
                    f"The private store {self.repo.location} is a public repository, where anyone could read its "
                    "items. Make it private in its settings, or set PREFBOARD_PRIVATE_STORE to one that is."
                )
            pull(self.repo, self.mirror, head.sha)
            if MARKER in self.mirror.snapshot().files:
                check_format(self.mirror.root, self.repo.location)


def _repo_id(location: str, setting: str) -> str:
    match = re.fullmatch(r"(?i:hf://datasets)/([^/]+/[^/]+)/?", location)
    try:
        validate_repo_id(match[1] if match else "")
    except HFValidationError:
        match = None
    if match is None:
        raise StoreError(f"{quoted(location)} names no dataset. Give {setting} as hf://datasets/ORG/NAME.")
    return match[1]


def _mirror_folder(repo_id: str, settings: Settings) -> Path:
    home = settings.hub_mirror or Path(os.environ.get("HF_HOME") or constants.HF_HOME) / "prefboard"
    host = re.sub(r"[^\w.]", "-", urlsplit(constants.ENDPOINT).netloc)
    return (Path(home).expanduser() / host / repo_id.lower()).resolve()
