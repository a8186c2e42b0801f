"""A store opened for reading. Runs and items never change, so whatever is derived from them can be kept."""

from pathlib import Path

from leaderboard.queries.memo import Memo
from leaderboard.queries.parquet import ParquetTable
from leaderboard.queries.results import Results
from leaderboard.stats import Estimate, Tally
from submissions.errors import NotFoundError
from submissions.queue.hiding import HiddenRuns
from submissions.queue.requests import Queue
from submissions.records.run import Run
from submissions.records.suite import SuiteCard
from submissions.settings import Settings
from submissions.store.damage import reading_table
from submissions.store.folder import Store
from submissions.store.judgements import Judgements
from submissions.store.runs import Runs
from submissions.store.split_index import SplitIndex
from submissions.store.suites import Suites


class Board:
    def __init__(self, store: Store, settings: Settings, for_visitors: bool = False) -> None:
        self.for_visitors = for_visitors
        self.store = store
        self.settings = settings
        self.suites = Suites(store)
        self.runs = Runs(store)
        self.judgements = Judgements(store)
        self.queue = Queue(store, settings)
        # Sized by what an entry weighs: up to a hundred megabytes, tens of them, one or two, and a few kilobytes.
        self.huge = Memo(4)
        self.large = Memo(32)
        self.medium = Memo(256)
        self.small = Memo(4096)
        # What every ranking needs of each run. These grow with the store, since dropping any would cost them all.
        self.lasting = Memo(None)
        self._tallies: dict[str, Tally] = {}
        self.readable: set[str] = set()
        self.estimates: dict[str, Estimate] = {}

    def shown_runs(self) -> list[Run]:
        """Newest first, without those that an operator has hidden."""
        hidden = self.hidden_runs()
        return [run for run in self.runs.all() if run not in hidden]

    def hidden_runs(self) -> HiddenRuns:
        return HiddenRuns(self.runs, self.queue.all())

    def run_with_id(self, text: str | None) -> Run | None:
        """For whatever a user typed."""
        run = self.runs.get(text.strip().casefold()) if text else None
        return run if run and run not in self.hidden_runs() else None

    def withholds(self, card: SuiteCard) -> bool:
        return self.for_visitors and card.private

    def check_items_shown(self, card: SuiteCard) -> None:
        """Everything that reads an item's text, its label or one run's answer to it passes through here."""
        if self.withholds(card):
            raise NotFoundError(
                "A fresh split is secret, so its items and the answers to them are not shown. Scores are."
                if card.fresh_of
                else f"{card.name} is gated, so its items and the answers to them are not shown. "
                "Scores and other aggregates are. To read items, run your own board with your own copy."
            )

    def index(self, card: SuiteCard, split: str) -> SplitIndex:
        def read() -> SplitIndex:
            if not self.suites.has_items(card):
                cure = card.missing or "They are in its private store: set PREFBOARD_PRIVATE_STORE to that."
                raise NotFoundError(f"This board does not have the items of {card.name}, only its scores. {cure}")
            return self.suites.index(card, split)

        return self.large.get(("index", card.key, card.added_at, split), read)

    def items_table(self, card: SuiteCard, split: str) -> ParquetTable:
        self.check_items_shown(card)
        return self._table(self.suites.items_path(card, split))

    def chats_table(self, card: SuiteCard, prompt_hash: str) -> ParquetTable:
        self.check_items_shown(card)
        return self._table(self.suites.chats_path(card, prompt_hash))

    def results(self, run: Run, card: SuiteCard) -> Results:
        def read() -> Results:
            if not run.has_rows:
                raise NotFoundError(
                    f"Only the totals of {run.manifest.model} were published, so it has no items to open or to pair."
                )
            index = self.index(card, run.manifest.split)
            with reading_table(self.runs.rows_path(run)):
                return Results(ParquetTable(self.runs.rows_path(run)), index)

        return self.medium.get(("results", run.id), read)

    def tally(self, run: Run, card: SuiteCard) -> Tally:
        """The headline's sums over all of the run's items."""
        if run.id not in self._tallies:
            self._tallies.setdefault(run.id, Tally(*self.runs.tallies(run, self.index(card, run.manifest.split))))
        return self._tallies[run.id]

    def _table(self, path: Path) -> ParquetTable:
        with reading_table(path):
            return self.large.get(("table", path), lambda: ParquetTable(path))
