"""Fetches the official suites behind a running board, and says how that is going."""

import logging
import threading
from functools import partial

from eval_backend.catalog import add_suite, how_to_add, missing_official
from submissions.errors import PrefboardError
from submissions.settings import Settings
from submissions.store import Store

log = logging.getLogger(__name__)


class OfficialFetcher:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.settings = settings
        self._status: dict[str, str] = {}

    def start(self) -> None:
        if self.settings.fetch_official:
            threading.Thread(target=self.fetch, name="official-data", daemon=True).start()

    def fetch(self) -> None:
        for benchmark in missing_official(self.store):
            report = partial(self._status.__setitem__, benchmark.name)
            report("Looking for it on the Hub.")
            try:
                add_suite(self.store, self.settings, benchmark.name, report=report)
            except (PrefboardError, OSError) as error:
                log.warning("The official %s suite is missing: %s", benchmark.name, error)
                report(str(error))

    def notices(self) -> list[str]:
        """A sentence for each official suite that the store still lacks."""
        return [
            f"The official {b.name} suite is not here yet. {self._status.get(b.name) or how_to_add(b)}"
            for b in missing_official(self.store)
        ]
