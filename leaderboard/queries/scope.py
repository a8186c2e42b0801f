"""Which suite, split and mode a question is about, and the runs that are there."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from leaderboard.queries.board import Board
from leaderboard.queries.contamination import FreshGap, fresh_gaps, on_test_and_fresh
from leaderboard.queries.editions import edition_note
from leaderboard.queries.identity import is_ours, meant_by
from leaderboard.queries.memo import Memo
from leaderboard.queries.notes import NoteOn
from leaderboard.queries.results import Results
from leaderboard.queries.soundness import damage_note, sound_runs
from leaderboard.queries.splits import pick_split
from leaderboard.stats import Tally
from submissions.errors import InputError, NotFoundError
from submissions.records.entrant import Entrant, names_of
from submissions.records.judgement import Judgement
from submissions.records.run import MODELESS, Flag, Run
from submissions.records.suite import LITE, TEST, Mode, SuiteCard
from submissions.store.split_index import SplitIndex

_UNLISTED_MODE = "A mode that was installed on the machine that made these runs."
# The benchmarks that each model commit was declared to have been trained on.
Declarations = dict[tuple[str, str | None], frozenset[str]]


@dataclass(frozen=True)
class Scope:
    """Kept for as long as the store holds the same runs and marks, along with whatever is worked out from it."""

    board: Board
    card: SuiteCard
    split: str
    mode: str
    runs: list[Run]  # of this suite and split, in every mode, newest first
    rowless: frozenset[str]  # the runs of which only totals are at hand
    declared: Declarations
    note: str | None = None
    on_both: tuple[tuple[Run, Run], ...] = ()  # each model's newest runs on `test` and on `fresh`, in every mode
    judged_by: datetime | None = None  # later judgements are left out
    memo: Memo = field(default_factory=lambda: Memo(16), init=False, compare=False)

    @property
    def index(self) -> SplitIndex:
        return self.board.index(self.card, self.split)

    @cached_property
    def current(self) -> list[Run]:
        """The newest run of each entrant in each mode."""
        return list({run.seat: run for run in reversed(self.runs)}.values())[::-1]

    @cached_property
    def in_mode(self) -> list[Run]:
        return [run for run in self.current if run.manifest.mode == self.mode or run.manifest.kind in MODELESS]

    @property
    def modes_with_runs(self) -> list[str]:
        return _modes_of(self.card, self.runs)

    def in_other_mode(self, mode: str) -> "Scope":
        return self if mode == self.mode else self.memo.get(("mode", mode), lambda: replace(self, mode=mode))

    def results(self, run: Run) -> Results:
        return self.board.results(run, self.card)

    def judgements_of(self, run_id: str) -> list[Judgement]:
        """Newest first."""
        found = self.board.judgements.of_run(run_id)
        return [one for one in found if self.judged_by is None or one.created_at <= self.judged_by]

    @property
    def chance(self) -> float:
        return self.card.chance_on(self.split)

    def chance_for(self, tally: Tally) -> float:
        """Chance for a mean over only the families that the tally has."""
        present = [name for n, name in enumerate(self.card.families) if tally.occupied[:, n].any()]
        if len(present) in (0, len(self.card.families)):
            return self.chance
        return sum(self.card.chance_on(self.split, name) for name in present) / len(present)

    @property
    def family_notes(self) -> list[str]:
        notes = self.card.split(self.split).family_notes
        return [NoteOn(family, f"‡ {family}: {note}") for family, note in notes.items()]

    def family_label(self, family: str) -> str:
        return f"{family} ‡" if family in self.card.split(self.split).family_notes else family

    def has_rows(self, run: Run) -> bool:
        return run.id not in self.rowless

    def is_complete(self, run: Run) -> bool:
        return run.summary.n_items == self._n_items

    def versions(self, run: Run) -> list[Run]:
        """The runs of the same entrant and mode, this one included, newest first."""
        return [other for other in self.runs if other.seat == run.seat]

    def name(self, run: Run) -> str:
        """The entrant's name, with its commit and precision where those tell it from another."""
        entrant = run.entrant
        return self._names.get(entrant) or entrant.name()

    def trained_on(self, run: Run) -> list[str]:
        if not self.declared:
            return sorted(set(run.provenance.trained_on))
        model, commit = run.entrant.commit
        # A server's weights could be those of any commit.
        served = run.manifest.kind == "model" and commit is None
        keys = [key for key in self.declared if key[0] == model] if served else [(model, commit)]
        return sorted({*run.provenance.trained_on, *(name for key in keys for name in self.declared.get(key, ()))})

    @cached_property
    def fresh_gaps(self) -> list[FreshGap]:
        if not (pairs := [pair for pair in self.on_both if pair[0].manifest.mode == self.mode]):
            return []
        card, fresh_card = (self.board.suites.get(run.manifest.suite_key) for run in pairs[0])
        key = "fresh gaps", *(run.id for pair in pairs for run in pair)
        return self.board.small.get(key, lambda: fresh_gaps(self.board, card, fresh_card, pairs))

    def suspicions(self, run: Run) -> list[Flag]:
        """They hold for `lite` too, whose items are among those of `test`."""
        gaps = self.fresh_gaps if self.split in (TEST, LITE) else []
        return [gap.flag for gap in gaps if gap.flag and gap.test.seat == run.seat]

    def find(self, name: str, any_mode: bool = True) -> Run:
        """By run ID, or by `MODEL[@COMMIT][:PRECISION][+METHOD]`. Of an entrant's modes, this scope's comes first."""
        wanted = name.strip().casefold()
        if by_id := [run for run in self.runs if run.id == wanted]:
            return by_id[0]
        matches = meant_by(wanted, self.current if any_mode else self.in_mode, self.mode)
        if len(matches) == 1:
            return matches[0]
        if matches:
            choices = ", ".join(f"{run.id} ({self.name(run)}, {run.manifest.mode})" for run in matches[:8])
            raise InputError(f"'{name[:120]}' names {len(matches)} runs. Give one of their IDs: {choices}.")
        names = {card.key: name for name, card in self.board.suites.named().items()}
        elsewhere = {
            f"{names.get(run.manifest.suite_key, run.manifest.suite)} {run.manifest.split} ({run.manifest.mode})"
            for run in self.board.shown_runs()
            if run.id == wanted or run.entrant.answers_to(wanted)
        }
        cure = f"It is on: {', '.join(sorted(elsewhere))}." if elsewhere else "`prefboard scores` lists the runs."
        raise NotFoundError(f"There is no run of '{name[:120]}' on {self.card.name} {self.split}. {cure}")

    @cached_property
    def _n_items(self) -> int:
        return self.card.split(self.split).n_items

    @cached_property
    def _names(self) -> dict[Entrant, str]:
        """Of the models that have several runs, since any other needs nothing to tell it apart."""
        entrants = [run.entrant for run in self.current]
        n_runs = Counter(entrant.model for entrant in entrants)
        return names_of(entrant for entrant in entrants if n_runs[entrant.model] > 1)


def open_scope(
    board: Board,
    suite: str | None = None,
    split: str | None = None,
    mode: str | None = None,
    *,
    near: str | None = None,
    beside: str | None = None,
    as_of: datetime | None = None,
    judged_by: datetime | None = None,
    fullest: bool = False,
) -> Scope:
    """What is not given is taken from the runs that `near` and `beside` name, or else from where there are results.

    With `fullest`, a few results on `test` do not outweigh many on `lite`.
    """
    every_run = board.shown_runs()
    runs = in_time = [run for run in every_run if as_of is None or run.created_at <= as_of]
    names = [name.strip().casefold() for name in (near, beside) if name]
    by_id = {run.id: run for run in runs if run.id in names}
    anchor = next((by_id[name].manifest for name in names if name in by_id), None)
    suite = suite or (anchor.suite_key if anchor else _fullest_suite(board, runs).key)
    card = board.suites.get(suite, split)
    if anchor and not split and (own := board.suites.get(anchor.suite_key)).fresh_of == card.key:
        card = own
    if anchor and anchor.suite_key == card.key:
        mode = mode or (None if anchor.kind in MODELESS else anchor.mode)
    on_both = on_test_and_fresh(board, card, runs)
    runs = [run for run in runs if run.manifest.suite_hash == card.hash and run.manifest.suite == card.name]
    unlisted = {run.manifest.mode for run in runs} - set(card.mode_names)
    card = card.with_modes(Mode(name=name, description=_UNLISTED_MODE) for name in sorted(unlisted))
    mode = card.mode(mode) if mode else None

    note = None
    if not split:
        named = {name: _meant(name, by_id.get(name), card, runs) for name in names}
        if anchor and anchor.suite_key == card.key:
            named = {name: own for name, own in named.items() if name in by_id}
        split, note = pick_split(card, runs, mode, named, fullest)
        if anchor and anchor.suite_key == card.key and anchor.split != split:
            split, note = anchor.split, None
    split = card.split(split).name
    runs, rowless = sound_runs(board, card, split, [run for run in runs if run.manifest.split == split])
    modes = _modes_of(card, [run for run in runs if is_ours(run)] or runs)
    mode = mode or (card.default_mode if card.default_mode in modes else modes[0])
    note = (
        " ".join(filter(None, [note, edition_note(board, card, split, in_time), damage_note(board, card, split)]))
        or None
    )
    scope = Scope(board, card, split, mode, runs, rowless, _declarations(board, every_run), note, on_both, judged_by)
    state = (
        card.key,
        card.added_at,
        tuple(card.mode_names),
        split,
        mode,
        note,
        judged_by,
        rowless,
        frozenset(scope.declared.items()),
    )
    paired = tuple(run.id for pair in on_both for run in pair)
    return board.medium.get(("scope", *state, paired, *(run.id for run in runs)), lambda: scope)


def state_of(board: Board, as_of: datetime | None) -> Hashable:
    """Changes with whatever can change a view that spans suites, so it keys what is kept of one."""
    runs = board.shown_runs()
    shown = tuple(run.id for run in runs if as_of is None or run.created_at <= as_of)
    cards = tuple((card.key, card.added_at, board.suites.has_items(card)) for card in board.suites.current())
    return shown, cards, frozenset(_declarations(board, runs).items()), tuple(board.store.damaged())


def _meant(name: str, with_id: Run | None, card: SuiteCard, runs: list[Run]) -> list[Run]:
    """The runs of this suite that a name could mean. The ID of a run on another suite means its entrant."""
    if with_id is None:
        found = [run for run in runs if run.entrant.answers_to(name)]
        return list(filter(is_ours, found)) or found
    if with_id.manifest.suite_key == card.key:
        return [with_id]
    return [run for run in runs if run.entrant == with_id.entrant]


def _declarations(board: Board, runs: list[Run]) -> Declarations:
    """A declaration holds for every run of the commit, also for one published before it was made."""
    requests = (request for request in board.queue.all() if request.trained_on and not request.hidden)
    made = [((request.model.id.casefold(), request.model.revision), request.trained_on) for request in requests]
    declared: Declarations = {}
    marked = (run for run in runs if run.provenance.trained_on and not run.manifest.uploaded_by)
    for commit, benchmarks in [*made, *((run.entrant.commit, run.provenance.trained_on) for run in marked)]:
        declared[commit] = declared.get(commit, frozenset()).union(benchmarks)
    return declared


def _fullest_suite(board: Board, runs: list[Run]) -> SuiteCard:
    cards = board.suites.current()
    if not cards:
        raise NotFoundError("This store has no suite yet. Add one with `prefboard suites add`.")
    models = {(r.manifest.suite_key, r.manifest.model) for r in runs if is_ours(r)}
    counts = Counter(key for key, _ in models)
    return max(cards, key=lambda card: (counts[card.key], card.recipe is not None, not card.missing))


def _modes_of(card: SuiteCard, runs: list[Run]) -> list[str]:
    used = {run.manifest.mode for run in runs if run.manifest.kind not in MODELESS}
    return [mode for mode in card.mode_names if mode in used] or [card.default_mode]
