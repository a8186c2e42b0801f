"""What the board knows of one model: its runs, and for one of its entrants, its place and findings on each suite."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from leaderboard.queries.board import Board
from leaderboard.queries.contenders import Placed
from leaderboard.queries.failures import counts_of
from leaderboard.queries.findings import Finding, findings_on, suites_with_results
from leaderboard.queries.scope import Scope, open_scope, state_of
from leaderboard.queries.shortcuts import Margins, margins
from leaderboard.queries.slices import WorstSlices, worst_slices
from leaderboard.queries.standings import RANKED_KINDS, Entry, entry_for, standings_of
from leaderboard.queries.training import Effect, effects_of
from submissions.errors import NotFoundError, quoted
from submissions.records.entrant import Entrant, names_of
from submissions.records.run import Run
from submissions.records.suite import FailureKind, SuiteCard


@dataclass(frozen=True)
class Place:
    """The run that stands for the entrant on one suite."""

    scope: Scope  # in the run's mode
    entry: Entry
    n_ranked: int
    margins: Margins | None
    worst: WorstSlices
    failures: list[tuple[FailureKind, int]]


@dataclass(frozen=True)
class ModelProfile:
    entrant: Entrant
    names: dict[Entrant, str]  # of all the model's entrants
    runs: list[tuple[Scope, Entry]]  # the newest of each of them on each suite, split and mode
    places: list[Place]
    findings: list[Finding]
    effects: list[Effect]  # of its training

    @property
    def name(self) -> str:
        return self.names[self.entrant]


def profile_of(
    board: Board, name: str | None, as_of: datetime | None = None, cards: list[SuiteCard] | None = None
) -> ModelProfile:
    """`name` is a run's ID or `MODEL[@COMMIT][:PRECISION][+METHOD]`. Of several, the one on most suites is meant."""
    cards = cards or suites_with_results(board)
    keys = tuple(card.key for card in cards)
    in_time = (run for run in board.shown_runs() if as_of is None or run.created_at <= as_of)
    runs = [run for run in in_time if run.manifest.suite_key in keys and _is_a_models(run)]
    entrant = _meant(name, runs)
    own = [run for run in runs if run.entrant.model == entrant.model]
    key = "model", entrant, keys, state_of(board, as_of)
    return board.medium.get(key, lambda: _profile(board, entrant, own, cards, as_of))


def _is_a_models(run: Run) -> bool:
    return run.manifest.kind in RANKED_KINDS and not (run.manifest.uploaded_by or run.manifest.limit)


def _meant(name: str | None, runs: list[Run]) -> Entrant:
    wanted = (name or "").strip().casefold()
    named = [run for run in runs if run.id == wanted] or [r for r in runs if not wanted or r.entrant.answers_to(wanted)]
    named = named or [run for run in runs if run.entrant.model == wanted]  # it has run only with a method
    if not named:
        problem = f"There is no run of {quoted(name)} on a suite's newest edition." if name else "No model has run yet."
        raise NotFoundError(f"{problem} `prefboard overview` lists the models.")
    newest = {run.entrant.method: run.entrant.method_version for run in sorted(named, key=lambda run: run.created_at)}
    named = [run for run in named if run.entrant.method_version == newest[run.entrant.method]]
    n_suites = Counter(entrant for entrant, _ in dict.fromkeys((run.entrant, run.manifest.suite) for run in named))
    return max(n_suites, key=lambda entrant: (n_suites[entrant], entrant.kind == "model"))


def _profile(
    board: Board, entrant: Entrant, runs: list[Run], cards: list[SuiteCard], as_of: datetime | None
) -> ModelProfile:
    listed = []
    for card in cards:
        used = {run.manifest.split for run in runs if run.manifest.suite_key == card.key}
        for split in filter(used.__contains__, card.split_names):
            scope = open_scope(board, card.key, split, card.default_mode, as_of=as_of)
            own = [run for run in scope.current if run.entrant.model == entrant.model and _is_a_models(run)]
            own.sort(key=lambda run: (scope.card.mode_names.index(run.manifest.mode), scope.name(run)))
            listed += [(scope.in_other_mode(run.manifest.mode), entry_for(scope, run)) for run in own]
    suites = [suite for suite in findings_on(board, cards, as_of) if entrant in suite.contenders]
    places = [_place(suite.contenders[entrant].main) for suite in suites]
    findings = [finding for suite in suites for finding in suite.findings if finding.entrant == entrant]
    effects = effects_of([(place.scope, place.entry) for place in places])
    return ModelProfile(entrant, names_of({run.entrant: None for run in runs}), listed, places, findings, effects)


def _place(placed: Placed) -> Place:
    scope, run = placed.scope.in_other_mode(placed.run.manifest.mode), placed.run
    n_ranked = len(standings_of(scope).ranked)
    return Place(scope, placed.entry, n_ranked, margins(scope, run), worst_slices(scope, run), counts_of(scope, run))
