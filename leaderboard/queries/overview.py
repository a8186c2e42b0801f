"""Every model across the benchmarks: the headline of each in its default mode or else its written one, on one split."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from math import inf

from leaderboard.queries.board import Board
from leaderboard.queries.memo import Memo
from leaderboard.queries.scope import Scope, open_scope, state_of
from leaderboard.queries.splits import is_sparse, left_on_lite, sparse_note
from leaderboard.queries.standings import RANKED_KINDS, Entry, entries_of, entry_for, standings_of
from leaderboard.stats import Estimate
from leaderboard.stats.across_suites import overall
from submissions.errors import NotFoundError, pick_name
from submissions.records.entrant import Entrant, names_of
from submissions.records.suite import BENCHMARK_NAMES, LITE, TEST, SuiteCard

OPEN, OFFICIAL = COLLECTIONS = ("open", "official")
SPLITS = (LITE, TEST)


@dataclass(frozen=True)
class Profile:
    """One entrant's results, by benchmark."""

    entries: dict[str, Entry]
    overall: Estimate | None

    @property
    def first(self) -> Entry:
        return next(iter(self.entries.values()))

    @property
    def written(self) -> list[Entry]:
        """The results that stand in for one in the default mode."""
        return [entry for entry in self.entries.values() if entry.run.manifest.mode != entry.card.default_mode]

    @property
    def counted(self) -> list[Entry]:
        """The results that Overall may use: ranked ones, on the benchmarks that it is over."""
        return [entry for name, entry in self.entries.items() if name in BENCHMARK_NAMES and entry.score.rank]


@dataclass(frozen=True)
class Overview:
    collection: str
    split: str
    note: str | None
    scopes: dict[str, Scope | None]  # by benchmark; None where this board lacks the suite or the split
    profiles: list[Profile]
    memo: Memo = field(default_factory=lambda: Memo(4), init=False, compare=False)

    @property
    def present(self) -> dict[str, Scope]:
        return {benchmark: scope for benchmark, scope in self.scopes.items() if scope}

    def name(self, profile: Profile) -> str:
        """With its commit and precision where those tell it from another row."""
        return self._names[profile.first.run.entrant]

    @cached_property
    def _names(self) -> dict[Entrant, str]:
        return names_of(profile.first.run.entrant for profile in self.profiles)

    @cached_property
    def shortcuts(self) -> dict[str, Entry]:
        """The best trivial rule of each suite."""
        best = {benchmark: standings_of(scope).best_shortcut for benchmark, scope in self.present.items()}
        return {benchmark: entry_for(self.present[benchmark], run) for benchmark, run in best.items() if run}


def open_overview(
    board: Board,
    collection: str | None = None,
    split: str | None = None,
    as_of: datetime | None = None,
    versions: Sequence[str] = (),
) -> Overview:
    """`versions` pins the suites by their keys. Open and official suites are never mixed."""
    collection = pick_name(collection or OPEN, COLLECTIONS, "The overview has no suites called")
    key = "overview", collection, split, tuple(versions), state_of(board, as_of)
    return board.large.get(key, lambda: _overview(board, collection, split, as_of, versions))


def _overview(
    board: Board, collection: str, split: str | None, as_of: datetime | None, versions: Sequence[str]
) -> Overview:
    pinned = [board.suites.get(key) for key in versions]
    cards = {card.benchmark: card for card in pinned or board.suites.current() if _belongs(card, collection)}
    if not board.suites.current():
        raise NotFoundError("This store has no suite yet. Add one with `prefboard suites add`.")
    known = pinned or [card for card in board.suites.current() if _belongs(card, OPEN)]
    benchmarks = dict.fromkeys([*BENCHMARK_NAMES, *(card.benchmark for card in known)])

    def on(name: str) -> Overview:
        scopes = {
            benchmark: open_scope(board, card.key, name, card.default_mode, as_of=as_of)
            if (card := cards.get(benchmark)) and name in card.split_names
            else None
            for benchmark in benchmarks
        }
        return Overview(collection, name, None, scopes, _profiles(board, scopes))

    found = on(pick_name(split, SPLITS, "The overview has no split")) if split else _fuller(on(TEST), on(LITE))
    notes = [found.note, *(scope.note for scope in found.present.values())]
    return replace(found, note=" ".join(filter(None, notes)) or None)


def _fuller(test: Overview, lite: Overview) -> Overview:
    """One early run on `test` must not empty the page of models that have their results on `lite`."""
    on_test, on_lite = ({profile.first.run.entrant for profile in found.profiles} for found in (test, lite))
    if on_lite and not on_test:
        return replace(lite, note=f"Showing {LITE}, since {TEST} has only baselines so far.")
    if _most_results(lite) > _most_results(test):
        return replace(lite, note=f"Showing {LITE}, since no model has as many results on {TEST} so far.")
    if is_sparse(on_test, on_lite):
        return replace(lite, note=sparse_note(on_test, on_lite))
    return replace(test, note=left_on_lite(on_test, on_lite))


def _most_results(overview: Overview) -> int:
    return max((len(profile.entries.keys() & BENCHMARK_NAMES) for profile in overview.profiles), default=0)


def _belongs(card: SuiteCard, collection: str) -> bool:
    return card.official and not card.imported if collection == OFFICIAL else card.recipe is not None


def _profiles(board: Board, scopes: dict[str, Scope | None]) -> list[Profile]:
    """Those with an overall figure first, then those with most results."""
    by_entrant: dict[Entrant, dict[str, Entry]] = {}
    for benchmark, scope in scopes.items():
        if scope is None:
            continue
        for in_mode in (scope.in_other_mode(mode) for mode in scope.card.main_modes if mode in scope.modes_with_runs):
            covering = standings_of(in_mode).tallies
            for entry in entries_of(in_mode):
                if entry.kind in RANKED_KINDS and not entry.run.manifest.uploaded_by and entry.run.id in covering:
                    own = by_entrant.setdefault(entry.run.entrant, {})
                    if benchmark not in own or (entry.score.rank and not own[benchmark].score.rank):
                        own[benchmark] = entry
    profiles = [Profile(entries, None) for entries in by_entrant.values()]
    profiles = [
        Profile(p.entries, _overall(board, p.counted)) if len(p.counted) == len(BENCHMARK_NAMES) else p
        for p in profiles
    ]
    return sorted(profiles, key=lambda p: (-p.overall.value if p.overall else inf, -len(p.entries), p.first.name))


def _overall(board: Board, entries: Sequence[Entry]) -> Estimate:
    def compute() -> Estimate:
        return overall([board.tally(e.run, e.card) for e in entries], [e.card.chance for e in entries])

    return board.lasting.get(("overall", *((e.run.id, e.card.chance) for e in entries)), compute)
