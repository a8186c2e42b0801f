"""What every tab starts from: the address, the scope that it names, and links to other views."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, TypeVar

from leaderboard.queries.board import Board
from leaderboard.queries.gains import Gain
from leaderboard.queries.item_search import SCORED
from leaderboard.queries.reruns import Reruns
from leaderboard.queries.scope import Scope, open_scope
from leaderboard.queries.standings import Entry, entries_of, entry_for
from leaderboard.stats import DEFAULT_SEED
from leaderboard.tables.model import Table, marks_of
from leaderboard.tabs.address import MAX_TEXT, Address, Value
from leaderboard.tabs.choices import Choice, follow, instead
from submissions.errors import PrefboardError
from submissions.records.run import MODELESS, Run
from submissions.records.suite import SuiteCard, Where

T = TypeVar("T")
Options = list[tuple[str, str]]  # of a menu: value, label
FACET_PARAM = "f."
TRACE_PARAM = "t."
PLAIN_ONLY = "none"  # as the value of `methods`
_PIN_PARAMS = ("asof", "judged")
_SCOPE_PARAMS = ("suite", "split", "mode", *_PIN_PARAMS)
_RUN_PARAMS = ("run", "other")
_PAIRED_TABS = ("compare", "items")
_FILTER_PARAMS = (
    *("search", "kind", "size", "runs", "outcome", "cell", "confidence", "all_fail", "lost", "failure", "cluster"),
    *("claim", "verdict", "methods"),
    *(FACET_PARAM, TRACE_PARAM),
)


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


@dataclass(frozen=True)
class Export:
    """What is wanted of a view that is built for a file."""

    table: str | None = None  # by default the view's first
    rows: Collection[str] = ()  # by default all
    max_rows: int | None = None


class ManyRows(Exception):
    """An export has more than its `max_rows`. It is raised before the rows are worked out."""


class Page:
    def __init__(
        self,
        board: Board,
        address: Address,
        notices: Callable[[], list[str]] = list,
        export: Export | None = None,
    ) -> None:
        self.board = board
        self.export = export
        self.chosen_rows = export.rows if export else ()
        # A row stays chosen while a filter hides it.
        self.address = address.without(*_FILTER_PARAMS) if self.chosen_rows else address
        self.notices = notices
        self.reruns = Reruns(board)
        self.pins: dict[str, Value] = {}  # for the permalink of a view that has no one scope
        self.changes: dict[str, str] = {}  # by parameter, why this view is not the one that was asked for
        self._link_starts: dict[tuple[str, str], str] = {}
        self._resolved: dict[str, Value] = {}

    @cached_property
    def scope(self) -> Scope:
        suite, split, mode, run, other = map(self.address.text, ("suite", "split", "mode", *_RUN_PARAMS))
        return open_scope(
            self.board,
            suite,
            split,
            mode,
            near=run,
            beside=other if self._is_paired else None,
            as_of=self.as_of,
            judged_by=self.address.moment("judged"),
            fullest=True,
        )

    @property
    def exporting(self) -> bool:
        return self.export is not None

    @property
    def as_of(self) -> datetime | None:
        return self.address.moment("asof")

    @cached_property
    def suite_name(self) -> str:
        key = self.scope.card.fresh_of or self.scope.card.key
        return next((name for name, card in self.board.suites.named().items() if card.key == key), key)

    @cached_property
    def entries(self) -> list[Entry]:
        return entries_of(self.scope)

    @property
    def shows_items(self) -> bool:
        return not self.board.withholds(self.scope.card)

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
        rival = self.board.run_with_id(self.address.text("other")) if self._is_paired else None

        def place(entry: Entry) -> tuple[bool, ...]:
            is_rival = rival is not None and entry.run.entrant == rival.entrant
            return not entry.run.has_rows, is_rival, entry.kind == "baseline", entry.score.rank is None

        if (default := min(self.entries, key=place, default=None)) is None:
            raise PrefboardError(f"{self.scope.card.name} has no run on {self.scope.split} yet.")
        return self._settle("run", self._named("run", default)) or default

    def rival(self, subject: Entry, default: Entry | None = None) -> Entry | None:
        """The run that the address sets beside the subject, which is never the subject itself."""
        choice = self._named("other", default)
        if choice.entry and choice.entry.run.id == subject.run.id:
            # Where a change of mode has made A into B, the pair is kept by changing sides.
            was = self.board.run_with_id(self.address.text("run"))
            if was and was.id != subject.run.id and any(member.id == was.id for member in self.scope.runs):
                default = entry_for(self.scope, was)
            in_full = default is not None and default.run.entrant == subject.run.entrant
            choice = Choice(default, f"A and B would be the same run, so {instead(default, True, in_full)}.")
        return self._settle("other", choice)

    def drop(self, param: str, why: str) -> None:
        """Takes out of the address what this view cannot honour, and tells the visitor."""
        if param in self.address.params:
            self.address = self.address.without(param)
            self.changes[param] = why

    def run_options(self, selected: Entry | None, every_mode: bool = False) -> Options:
        scope = self.scope
        marked = scope.memo.get("labels", lambda: {e.run.id: " · ".join([e.name, *marks_of(e)]) for e in self.entries})
        totals_too = selected and not selected.run.has_rows
        labels = {entry.run.id: marked[entry.run.id] for entry in self.entries if totals_too or entry.run.has_rows}
        others = [run for run in scope.current if every_mode and run.has_rows and run.id not in labels]
        labels |= {run.id: f"{scope.name(run)} · mode {run.manifest.mode}" for run in others}
        if every_mode:  # the menu of run B
            labels.pop(str(self._resolved.get("run")), None)
        if selected:
            labels.setdefault(selected.run.id, f"{selected.name} · superseded")
        return list(labels.items())

    def mode_options(self) -> Options:
        """Those with a run come first."""
        used = self.scope.modes_with_runs
        unused = [(mode, f"{mode} (no runs)") for mode in self.scope.card.mode_names if mode not in used]
        return [*zip(used, used, strict=True), *unused]

    def listed(self, entries: Sequence[Entry], table: str, is_first: bool = True) -> Sequence[Entry]:
        """Those whose rows must be worked out for this table: for an export, no others than it will hold."""
        if self.export and (self.export.table or (table if is_first else "")).casefold() != table:
            return []
        return [entry for entry in entries if entry.run.id in self.chosen_rows] if self.chosen_rows else entries

    def window(self, members: Sequence[T], size: int, param: str = "page", showing: int | None = None) -> Window[T]:
        """An export takes the whole list. `showing` is a member's place, which picks the page that holds it."""
        if self.export:
            if self.export.max_rows is not None and len(members) > self.export.max_rows:
                raise ManyRows
            size = max(1, len(members))
        last = max(1, -(-len(members) // size))
        asked = self.address.whole(param) if showing is None else showing // size + 1
        number = min(max(1, asked or 1), last)
        start = (number - 1) * size
        return Window(members[start : start + size], start, len(members), number, last, param)

    def link(self, **changes: Value) -> str:
        """This view, changed. It names the scope and the runs, so that a new result does not move it elsewhere."""
        return str(self.address.changed(**{**self._scope_params, **self._resolved, **changes}))

    def scope_link(self) -> str:
        """What a change of suite, split or mode starts from. A run that is missing here may be there again."""
        return self.link(**{param: self.address.text(param) for param in _RUN_PARAMS if param in self.changes})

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
        """To the items behind a score, which leaves out the unscored ones. Empty where they are not shown."""
        return self.run_link(entry, "items", **_filters(entry.run, where) | params) if self.shows_items else ""

    def items_of(self, card: SuiteCard, run: Run, where: Where, **params: Value) -> str:
        """As `items_link`, from a view that spans suites. The run's ID says which suite, split and mode."""
        return "" if self.board.withholds(card) else self.goto("items", run=run.id, **_filters(run, where) | params)

    def model_link(self, run: Run) -> str:
        """To the page of the run's entrant. A name outlasts the run, where it is enough to tell the entrant."""
        if run.manifest.kind in MODELESS or run.manifest.uploaded_by or run.manifest.limit:
            return ""
        name = run.entrant.name(commit=True, precision=True, version=True)
        pinned = {param: self.address.many(param) for param in (*_PIN_PARAMS, "version")}
        if self.has_scope and (self.as_of or self.suite_name != self.scope.card.name):
            pinned["version"] = [self.scope.card.fresh_of or self.scope.card.key]
        return str(Address({"tab": "model", "model": name if len(name) <= MAX_TEXT else run.id, **pinned}))

    def gain_link(self, gain: Gain) -> str:
        return self.goto("compare", run=gain.entry.run.id, other=gain.plain.run.id if gain.plain else None)

    def tab_link(self, tab: str) -> str:
        return str(Address({"tab": tab, **self.address.only(*_SCOPE_PARAMS, *_RUN_PARAMS).params}))

    def permalink(self, **changes: Value) -> str:
        """Pinned to this edition and to the runs and judgements published so far, so its numbers never move."""
        if self.pins:
            return str(self.address.without(*_SCOPE_PARAMS, *_RUN_PARAMS).changed(**self.pins, **self._moments))
        if not self.has_scope:
            return str(self.address)
        return self.link(**{"suite": self.scope.card.key, **self._moments, **changes})

    @property
    def defaults(self) -> str:
        """What the page's script writes into an address that lacks it, so that a new result swaps nothing."""
        return str(Address({"suite": self.suite_name if self.has_scope else None, **self._resolved}))

    @property
    def place(self) -> str:
        """Where rows are ticked. It stays the same under search, filters and paging."""
        return str(Address({**self._scope_params, **self.pins}))

    @cached_property
    def _moments(self) -> dict[str, Value]:
        """They take in the whole board, since a pin goes along to other suites and splits.

        Judgements have a moment of their own: a link from before they were pinned has `asof` alone, and shows them all.
        """
        runs_by = _newest((run.created_at for run in self.board.shown_runs()), self.as_of)
        judged = (judgement.created_at for judgement in self.board.judgements.all())
        judged_by = _newest(judged, self.address.moment("judged")) or runs_by
        return {"asof": _stamp(runs_by), "judged": _stamp(judged_by)}

    @property
    def _scope_params(self) -> dict[str, Value]:
        pin: dict[str, Value] = {name: self.address.text(name) for name in _PIN_PARAMS}
        if not self.has_scope:
            return pin
        suite = self.scope.card.key if pin["asof"] else self.suite_name
        return {"suite": suite, "split": self.scope.split, "mode": self.scope.mode, **pin}

    @property
    def _is_paired(self) -> bool:
        return (self.address.text("tab") or "").casefold() in _PAIRED_TABS

    def _named(self, param: str, default: Entry | None) -> Choice:
        name, beside = self.address.text(param), param != "run"
        if not name:
            return Choice(default)
        if (run := self.board.run_with_id(name)) is None:
            return Choice(entry_for(self.scope, self.scope.find(name, any_mode=beside)))
        # B changes mode along with A where they had the same one, and else keeps its own.
        first = self.board.run_with_id(self.address.text("run"))
        together = first and first.manifest.kind not in MODELESS and first.manifest.mode == run.manifest.mode
        keeps_mode = beside and not together and run.manifest.mode in self.scope.card.mode_names
        return follow(self.scope, run, run.manifest.mode if keeps_mode else self.scope.mode, default, beside)

    def _settle(self, param: str, choice: Choice) -> Entry | None:
        self._resolved[param] = choice.entry.run.id if choice.entry else None
        if choice.change:
            self.changes[param] = choice.change
        return choice.entry


def _filters(run: Run, where: Where) -> dict[str, Value]:
    scored = {"outcome": SCORED} if "unscored" in run.summary.outcomes else {}
    return {**{FACET_PARAM + facet: values for facet, values in where.items()}, **scored}


def _newest(moments: Iterable[datetime], limit: datetime | None) -> datetime | None:
    """The limit itself where nothing is as old, so that what a pin leaves out stays out."""
    return max((moment for moment in moments if limit is None or moment <= limit), default=limit)


def _stamp(moment: datetime | None) -> str | None:
    if moment is None:
        return None
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")
