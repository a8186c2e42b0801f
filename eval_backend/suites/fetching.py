"""Fetches the official suites and the published results behind a running board, and says how that is going."""

import logging
import threading
from functools import partial

from huggingface_hub import get_token

from eval_backend.benchmarks.event.importers import PUBLISHED_SUITE
from eval_backend.benchmarks.event.importers.hub import (
    COMMANDS,
    DATASET,
    Part,
    fetch_part,
    missing_parts,
    unfetched_parts,
)
from eval_backend.benchmarks.protocol import HasRelease
from eval_backend.suites.catalog import add_suite, host_of, how_to_add, missing_official
from eval_backend.suites.importing import add_official_text
from submissions.errors import PrefboardError
from submissions.settings import Settings
from submissions.store.folder import Store

_PUBLISHED: dict[Part, str] = {"outputs": "model outputs", "annotation": "human annotation"}
log = logging.getLogger(__name__)


class OfficialFetcher:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.settings = settings
        self._status: dict[str, str] = {}
        self._progress: str | None = None  # of the published results, while they are on their way
        self._failure: str | None = None

    def start(self) -> None:
        if self.settings.fetch_official:
            threading.Thread(target=self.fetch, name="official-data", daemon=True).start()

    def fetch(self) -> None:
        parts = unfetched_parts(self.store)
        self._failure = None
        self._progress = "They follow the official items." if parts else None
        try:
            self._fetch_suites()
            for part in parts:
                self._fetch_published(part)
        finally:
            self._progress = None

    def notices(self) -> list[str]:
        """A sentence for each official suite that the store still lacks, and one for the published results."""
        notices = [
            f"The official {b.name} suite is not here yet. {self._status.get(b.name) or how_to_add(b)}"
            for b in missing_official(self.store)
        ]
        if progress := self._progress:
            notices.append(f"The published results for {PUBLISHED_SUITE} are being fetched. {progress}")
        elif parts := missing_parts(self.store):
            lacking = f"{PUBLISHED_SUITE} lacks the publisher's {' and '.join(map(_PUBLISHED.__getitem__, parts))}."
            cure = f"With a copy of {DATASET} in FOLDER, run {' and '.join(map(COMMANDS.__getitem__, parts))}."
            notices.append(" ".join(filter(None, (lacking, self._failure, cure))))
        return notices

    def _fetch_suites(self) -> None:
        for benchmark in missing_official(self.store):
            if benchmark.access and not get_token():
                continue
            report = partial(self._status.__setitem__, benchmark.name)
            public = self.settings.has_visitors or self.store.on_hub
            if public and isinstance(benchmark, HasRelease) and not benchmark.release.states_licence:
                report(f"Its release states no licence, so a public board does not fetch it. {how_to_add(benchmark)}")
                continue
            report(f"Looking for it on {host_of(benchmark)}.")
            try:
                add_suite(self.store, self.settings, benchmark.name, report=report)
                add_official_text(self.store)
            except (PrefboardError, OSError) as error:
                log.warning("The official %s suite is missing: %s", benchmark.name, error)
                report(str(error))

    def _fetch_published(self, part: Part) -> None:
        report = partial(setattr, self, "_progress")
        report(f"Looking for the {_PUBLISHED[part]} on the Hub.")
        try:
            fetch_part(self.store, self.settings, part, report)
        except (PrefboardError, OSError) as error:
            log.warning("Could not fetch the publisher's %s: %s", _PUBLISHED[part], error)
            self._failure = self._failure or str(error)
