"""`Board`: a store's results as DataFrames."""

import logging
import os
from collections.abc import Iterator, Sequence
from types import SimpleNamespace

import pandas as pd

from eval_backend.running.local_names import run_name
from eval_backend.suites.preparing import prepare_store
from leaderboard import answers
from leaderboard.queries import board as queries
from leaderboard.queries.breakdown import HEADLINE
from leaderboard.queries.facets import GivenWhere
from prefboard.frames import CELL_FIELDS, FINDING_FIELDS, ITEM_FIELDS, OVERVIEW_FIELDS, SCORE_FIELDS, frame_of
from submissions.settings import load_settings
from submissions.store.opening import open_store

log = logging.getLogger(__name__)


class Comparison(SimpleNamespace):
    """A minus B. Its attributes are the fields of `prefboard compare --json`, which `vars` gives as a dict."""

    def __repr__(self) -> str:
        return "<Comparison: {}>".format("\n".join([self.verdict, *self.large_changes]))


class Board:
    """The results in a store: a folder, `hf://datasets/ORG/NAME`, or by default that of the command line.

    Each call reads the store as it then is. Keywords are the reading commands' flags, and columns their JSON fields.
    What the commands say on standard error, such as which split is shown, is logged once as a warning.
    """

    def __init__(self, store: str | os.PathLike[str] | None = None) -> None:
        settings = load_settings(store=None if store is None else os.fspath(store))
        self._queries = queries.Board(open_store(settings), settings)
        self._prepared: set[str | None] = set()
        self._told: set[str] = set()

    def __repr__(self) -> str:
        return f"Board({self._queries.store.location!r})"

    def overview(self, suites: str = "open", split: str | None = None) -> pd.DataFrame:
        """Each model's headline on every benchmark, and its overall figure. `suites` is "open" or "official"."""
        return frame_of(answers.overview(self._opened(), suites, split, self._tell), OVERVIEW_FIELDS)

    def findings(self, suite: str | None = None, model: str | os.PathLike[str] | None = None) -> pd.DataFrame:
        """Each paper's claims, tested on every model. `model` filters the rows, and changes no verdict."""
        board = self._opened(suite)
        return frame_of(answers.findings(board, suite, self._named(model) if model else None), FINDING_FIELDS)

    def scores(
        self,
        suite: str,
        split: str | None = None,
        mode: str | None = None,
        search: str | None = None,
        max_params: float | None = None,
    ) -> pd.DataFrame:
        """The leaderboard: scores as fractions, 95% intervals and rank ranges. `max_params` is in billions."""
        rows = answers.scores(self._opened(suite), suite, split, mode, search, max_params, self._tell)
        return frame_of(rows, SCORE_FIELDS)

    def compare(
        self, a: str, b: str, suite: str, split: str | None = None, mode: str | None = None, seed: int | None = None
    ) -> Comparison:
        """A minus B on the items that both have, with a paired interval. Each is a run's ID, a name or a folder."""
        board, a, b = self._opened(suite), self._named(a), self._named(b)
        return Comparison(**answers.compare(board, a, b, suite, split, mode, seed, self._tell))

    def items(
        self,
        run: str,
        suite: str,
        split: str | None = None,
        mode: str | None = None,
        outcome: str | None = None,
        search: str | None = None,
        where: GivenWhere | None = None,
        limit: int | None = None,
    ) -> pd.DataFrame:
        """All of a run's items, with chat, answer and trace. `where` gives facets' values: `{"family": "style"}`."""
        return frame_of(self._each_item(run, suite, split, mode, outcome, search, where, limit), ITEM_FIELDS)

    def breakdown(
        self,
        run: str | os.PathLike[str],
        suite: str,
        by: str | Sequence[str] = "family",
        split: str | None = None,
        mode: str | None = None,
        among: str = HEADLINE,
        where: GivenWhere | None = None,
    ) -> pd.DataFrame:
        """A run's score, with its interval, for each value of one facet or each pair of values of two.

        `among` is "headline", "all" or a metric's name. A facet in `by` or `where` may leave the headline's values.
        """
        board, facets = self._opened(suite), [by] if isinstance(by, str) else by
        axes, cells = answers.breakdown(board, self._named(run), suite, facets, split, mode, among, where, self._tell)
        return frame_of(cells, [*axes, *CELL_FIELDS])

    def _each_item(
        self,
        run: str,
        suite: str,
        split: str | None,
        mode: str | None,
        outcome: str | None,
        search: str | None,
        where: GivenWhere | None,
        limit: int | None,
    ) -> Iterator[answers.Answer]:
        board = self._opened(suite)
        return answers.items(board, self._named(run), suite, split, mode, outcome, search, 0, limit, self._tell, where)

    def _opened(self, suite: str | None = None) -> queries.Board:
        """The store, up to date, with this built-in suite or else all of them."""
        self._queries.store.keep_up()
        if not self._prepared & {suite, None}:
            self._prepare(suite)
            self._prepared.add(suite)
        return self._queries

    def _named(self, run: str | os.PathLike[str]) -> str:
        return run_name(os.fspath(run), self._queries.runs.all())

    def _prepare(self, suite: str | None) -> None:
        prepare_store(self._queries.store, self._queries.settings, suite)

    def _tell(self, note: str) -> None:
        if note not in self._told:
            self._told.add(note)
            log.warning("%s", note)
