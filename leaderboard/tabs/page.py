"""What every tab starts from: the address, the scope that it names, and links to other views."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Generic, TypeVar

from leaderboard.queries.board import Board
from leaderboard.queries.item_search import SCORED
from leaderboard.queries.reruns import Reruns
from leaderboard.queries.scope import Scope, open_scope
from leaderboard.queries.standings import Entry, entries_of, entry_for
from leaderboard.stats import DEFAULT_SEED
from leaderboard.tables.model import Table, marks_of
from leaderboard.tabs.address import Address, Value
from submissions.errors import PrefboardError
from submissions.records.run import MODELESS, Run
from submissions.records.suite import Where

T = TypeVar("T")
Options = list[tuple[str, str]]  # of a menu: value, label
FACET_PARAM = "f."
_SCOPE_PARAMS = ("suite", "split", "mode", "asof")


@dataclass(frozen=True)
class Content:
    template: str
    values: dict[str, Any]
    tables: list[Table] = field(default_factory=list)
    scopes: list[Scope] | None = None  # of a view that spans several suites


@dataclass(frozen=True)
class Window(Generic[T]):
    """One page of a long list."""

    members: Sequence[T]
    start: int
    total: int
    number: int
    last: int
    param: str


class Page:
    def __init__(
        self,
        board: Board,
        address: Address,
        notices: Callable[[], list[str]] = list,
        exporting: bool = False,
        chosen_rows: Collection[str] = (),
    ) -> None:
        self.board = board
        self.address = address
        self.notices = notices
        self.reruns = Reruns(board)
        self.exporting = exporting
        self.chosen_rows = chosen_rows
        self.pins: dict[str, Value] = {}  # for the permalink of a view that has no one scope
        self._link_starts: dict[tuple[str, str], str] = {}
        self._resolved: dict[str, Value] = {}

    @cached_property
    def scope(self) -> Scope:
        suite, split, mode, _ = map(self.address.text, _SCOPE_PARAMS)
        return open_scope(self.board, suite, split, mode, near=self.address.text("run"), as_of=self.as_of)

    @property
    def as_of(self) -> datetime | None:
        return _moment(self.address.text("asof"))

    @cached_property
    def suite_name(self) -> str:
        key = self.scope.card.fresh_of or self.scope.card.key
        return next((name for name, card in self.board.suites.named().items() if card.key == key), key)

    @cached_property
    def entries(self) -> list[Entry]:
        return entries_of(self.scope)

    @property
    def seed(self) -> int:
        seed = self.address.whole("seed")
        return DEFAULT_SEED if seed is None else seed

    @property
    def has_scope(self) -> bool:
        """Whether this view has asked for one, and got it."""
        return "scope" in self.__dict__

    def subject(self) -> Entry:
        """The run that the address names, or else the best that can be opened and is no baseline."""
        candidates = sorted(
            self.entries, key=lambda entry: (not entry.run.has_rows, entry.kind == "baseline", entry.score.rank is None)
        )
        if not candidates:
            raise PrefboardError(f"{self.scope.card.name} has no run on {self.scope.split} yet.")
        return self.chosen("run", candidates[0]) or candidates[0]

    def chosen(self, param: str, default: Entry | None = None) -> Entry | None:
        """After a change of suite, split or mode, the same model's run there takes the place of the one named."""
        name, entry = self.address.text(param), default
        run = self.board.run_with_id(name)
        if run and self._belongs(run, any_mode=param != "run"):
            entry = entry_for(self.scope, run)
        elif run:
            entry = self._counterpart(run) or default
        elif name:
            entry = entry_for(self.scope, self.scope.find(name, any_mode=param != "run"))
        self._resolved[param] = entry.run.id if entry else None
        return entry

    def run_options(self, selected: Entry | None, every_mode: bool = False) -> Options:
        scope = self.scope
        marked = scope.memo.get("labels", lambda: {e.run.id: " · ".join([e.name, *marks_of(e)]) for e in self.entries})
        totals_too = selected and not selected.run.has_rows
        labels = {entry.run.id: marked[entry.run.id] for entry in self.entries if totals_too or entry.run.has_rows}
        others = [run for run in scope.current if every_mode and run.has_rows and run.id not in labels]
        labels |= {run.id: f"{scope.name(run)} · mode {run.manifest.mode}" for run in others}
        if selected:
            labels.setdefault(selected.run.id, f"{selected.name} · superseded")
        return list(labels.items())

    def mode_options(self) -> Options:
        """Those with a run come first."""
        used = self.scope.modes_with_runs
        unused = [(mode, f"{mode} (no runs)") for mode in self.scope.card.mode_names if mode not in used]
        return [*zip(used, used, strict=True), *unused]

    def window(self, members: Sequence[T], size: int, param: str = "page", showing: int | None = None) -> Window[T]:
        """An export takes the whole list. `showing` is a member's place, which picks the page that holds it."""
        size = max(1, len(members)) if self.exporting else size
        last = max(1, -(-len(members) // size))
        asked = self.address.whole(param) if showing is None else showing // size + 1
        number = min(max(1, asked or 1), last)
        start = (number - 1) * size
        return Window(members[start : start + size], start, len(members), number, last, param)

    def link(self, **changes: Value) -> str:
        """This view, changed. It names the scope and the runs, so that a new result does not move it elsewhere."""
        return str(self.address.changed(**{**self._scope_params, **self._resolved, **changes}))

    def goto(self, tab: str, **params: Value) -> str:
        return str(Address({"tab": tab, **self._scope_params, **params}))

    def run_link(self, entry: Entry, tab: str = "run", **params: Value) -> str:
        manifest = entry.run.manifest
        mode = self.scope.mode if manifest.kind in MODELESS else manifest.mode
        if params:
            return self.goto(tab, mode=mode, run=entry.run.id, **params)
        # A plot links to every run.
        if (tab, mode) not in self._link_starts:
            self._link_starts[tab, mode] = self.goto(tab, mode=mode)
        return f"{self._link_starts[tab, mode]}&run={entry.run.id}"

    def items_link(self, entry: Entry, where: Where, **params: Value) -> str:
        """To the items behind a score, which leaves out the unscored ones."""
        scored: dict[str, Value] = {"outcome": SCORED} if "unscored" in entry.run.summary.outcomes else {}
        facets = {FACET_PARAM + facet: values for facet, values in where.items()}
        return self.run_link(entry, "items", **{**facets, **scored, **params})

    def tab_link(self, tab: str) -> str:
        return str(Address({"tab": tab, **self.address.only(*_SCOPE_PARAMS, "run").params}))

    def permalink(self, **changes: Value) -> str:
        """Pinned to this version of the suite and to the runs published so far, so its numbers never move."""
        if not self.has_scope:
            return str(self.address.changed(**self.pins))
        runs = [*self.scope.runs, *(run for pair in self.scope.on_both for run in pair)]
        return self.link(**{"suite": self.scope.card.key, "asof": timestamp(runs), **changes})

    @property
    def _scope_params(self) -> dict[str, Value]:
        if not self.has_scope:
            return {}
        scope = self.scope
        return {"suite": self.suite_name, "split": scope.split, "mode": scope.mode, "asof": self.address.text("asof")}

    def _counterpart(self, run: Run) -> Entry | None:
        """The same entrant where it has a run here, or else the nearest. An upload stands in for nobody else's."""
        wanted = run.entrant

        def distance(entry: Entry) -> tuple[bool, ...]:
            found = entry.run.entrant
            return found.method != wanted.method, found.revision != wanted.revision, found != wanted

        subject = wanted.model, wanted.uploaded_by
        namesakes = [e for e in self.entries if (e.run.entrant.model, e.run.entrant.uploaded_by) == subject]
        return min(namesakes, key=distance, default=None)

    def _belongs(self, run: Run, any_mode: bool) -> bool:
        in_mode = any_mode or run.manifest.kind in MODELESS or run.manifest.mode == self.scope.mode
        return in_mode and any(member.id == run.id for member in self.scope.runs)


def timestamp(runs: Sequence[Run]) -> str | None:
    """The `asof` that takes in all of these runs."""
    newest = max((run.created_at for run in runs), default=None)
    return newest.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ") if newest else None


def _moment(text: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text) if text else None
    except ValueError:
        raise PrefboardError(f"'{text}' is no good as 'asof'. Give a time such as 2026-12-01T12:00:00Z.") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC) if moment else None
