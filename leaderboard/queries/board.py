"""A store opened for reading. Runs and items never change, so whatever is derived from them can be kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from leaderboard.queries.memo import Memo
from leaderboard.queries.parquet import ParquetTable
from leaderboard.queries.results import Results
from leaderboard.stats import Tally
from submissions.errors import PrefboardError
from submissions.judgements import Judgements
from submissions.queue import Queue
from submissions.records.run import Run
from submissions.records.suite import SuiteCard
from submissions.runs import Runs
from submissions.settings import Settings
from submissions.split_index import SplitIndex
from submissions.store import Store
from submissions.suites import Suites


class Board:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.settings = settings
        self.suites = Suites(store)
        self.runs = Runs(store)
        self.judgements = Judgements(store)
        self.queue = Queue(store, settings)
        # Sized by what an entry weighs: up to tens of megabytes, a megabyte or two, and a few kilobytes.
        self.large = Memo(32)
        self.medium = Memo(256)
        self.small = Memo(4096)

    def index(self, card: SuiteCard, split: str) -> SplitIndex:
        def read() -> SplitIndex:
            with _naming_damage(f"the {split} items of {card.name}"):
                return self.suites.index(card, split)

        return self.large.get(("index", card.key, card.recipe, split), read)

    def items_table(self, card: SuiteCard, split: str) -> ParquetTable:
        return self.table(self.suites.items_path(card, split))

    def table(self, path: Path) -> ParquetTable:
        def read() -> ParquetTable:
            with _naming_damage(str(path.relative_to(self.store.root))):
                return ParquetTable(path)

        return self.large.get(("table", path), read)

    def results(self, run: Run, card: SuiteCard) -> Results:
        def read() -> Results:
            with _naming_damage(f"the rows of run {run.id}"):
                return Results(ParquetTable(self.runs.rows_path(run)), self.index(card, run.manifest.split))

        return self.medium.get(("results", run.id), read)

    def tally(self, run: Run, card: SuiteCard) -> Tally:
        """The headline's sums over all of the run's items."""

        def read() -> Tally:
            with _naming_damage(f"the tallies of run {run.id}"):
                return Tally(*self.runs.tallies(run, self.index(card, run.manifest.split)))

        return self.small.get(("tally", run.id), read)


@contextmanager
def _naming_damage(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException):
        raise PrefboardError(f"The store's file for {what} is missing or damaged. Restore it from a backup.") from None
