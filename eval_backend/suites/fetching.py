"""Fetches the official suites and the published results behind a running board, and says how that is going."""

import logging
import threading
from functools import partial

from huggingface_hub import get_token

from eval_backend.benchmarks import part_of_benchmark, skipping_broken, working_benchmarks
from eval_backend.benchmarks.protocol import HasPublishedOutputs, HasRelease, PublishedOutputs
from eval_backend.suites.catalog import add_suite, missing_official
from eval_backend.suites.sources import offer_of, published_sets
from submissions.errors import PrefboardError
from submissions.settings import Settings
from submissions.store.folder import Store
from submissions.store.suites import Suites

log = logging.getLogger(__name__)


class OfficialFetcher:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.settings = settings
        self._status: dict[str, str] = {}
        self._published = published_outputs(store, settings)

    def start(self) -> None:
        if self.settings.fetch_official:
            threading.Thread(target=self.fetch, name="official-data", daemon=True).start()

    def fetch(self) -> None:
        for outputs in self._published:
            outputs.expect()
        self._fetch_suites()
        for outputs in self._published:
            outputs.fetch()

    def notices(self) -> list[str]:
        """A sentence for each official suite that the store still lacks, and one for the published results."""
        notices = [
            f"The official {b.name} suite is not here yet. {self._status.get(b.name) or offer_of(b).how_to_add}"
            for b in missing_official(self.store)
        ]
        present = Suites(self.store).named()
        if offered := [f"`prefboard suites add {name}`" for name in published_sets() if name not in present]:
            notices.append(f"Published sets that are fetched only when asked for: {', '.join(offered)}.")
        return notices + [notice for outputs in self._published for notice in outputs.notices()]

    def _fetch_suites(self) -> None:
        for benchmark in missing_official(self.store):
            if benchmark.access and not get_token():
                continue
            report = partial(self._status.__setitem__, benchmark.name)
            public = self.settings.has_visitors or self.store.on_hub
            if public and isinstance(benchmark, HasRelease) and not benchmark.release.states_licence:
                cure = offer_of(benchmark).how_to_add
                report(f"Its release states no licence, so a public board does not fetch it. {cure}")
                continue
            report(f"Looking for it on {offer_of(benchmark).host}.")
            try:
                add_suite(self.store, self.settings, benchmark.name, report=report)
                for outputs in self._published:
                    outputs.take_in_items(log.info)
            except (PrefboardError, OSError) as error:
                log.warning("The official %s suite is missing: %s", benchmark.name, error)
                report(str(error))


def published_outputs(store: Store, settings: Settings) -> list[PublishedOutputs]:
    found = []
    for name, benchmark in working_benchmarks().items():
        if isinstance(benchmark, HasPublishedOutputs):
            with skipping_broken():
                found.append(part_of_benchmark(name, benchmark.published_outputs)(store, settings))
    return found
