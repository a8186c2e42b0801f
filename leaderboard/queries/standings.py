"""The leaderboard of one scope: scores, intervals and rank ranges. Filters come later and change none of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from leaderboard.queries.notes import NoteOn
from leaderboard.queries.scope import Scope
from leaderboard.queries.small_groups import rule, small_columns, too_few
from leaderboard.queries.soundness import damage_note
from leaderboard.stats import DEFAULT_RESAMPLES, DEFAULT_SEED, Estimate, Resamples, Tally, estimates, resample
from leaderboard.stats.ranking import Ranker
from submissions.records.run import Flag, Run, Summary
from submissions.records.suite import SuiteCard
from submissions.store.split_index import Mask
from submissions.store.tables import ANSWERED, OUTCOMES

Rank = tuple[int, int] | None
RANKED_KINDS = ("model", "imported")
_REPORTED = "Reported by its authors under their own protocol, and not reproduced. It is never ranked with our runs."
_NO_ROWS = "Intervals and ranks need a run's rows, which are in a private store that this board does not have."
_PARTIAL = "partial"
SOLVED_FROM = 0.9
_SUPERSEDED = Flag(
    code="superseded", label="superseded", reason="A newer run of this commit has taken its place.", unranked=True
)


@dataclass(frozen=True, slots=True)
class Score:
    estimate: Estimate | None
    families: dict[str, float | None]
    metrics: dict[str, float | None]
    n_headline: int
    answered: float | None
    outcomes: dict[str, int]
    flags: list[Flag]
    rank: Rank = None

    @classmethod
    def of(cls, summary: Summary, estimate: Estimate | None, *more_flags: Flag, rank: Rank = None) -> "Score":
        figures = summary.families, summary.metrics, summary.n_headline, summary.answered_score, summary.outcomes
        return cls(estimate, *figures, [*summary.flags, *more_flags], rank)

    @property
    def n_clusters(self) -> int | None:
        """None where only totals are known."""
        return self.estimate.n_clusters or None if self.estimate else None


@dataclass(frozen=True, slots=True)
class Entry:
    """A run as every table names it."""

    run: Run
    name: str
    trained_on: list[str]
    score: Score
    card: SuiteCard

    @property
    def pinned(self) -> dict[str, float | None]:
        """The metrics that stand beside the headline wherever it is shown."""
        return {metric.name: self.score.metrics.get(metric.name) for metric in self.card.metrics if metric.pinned}

    @property
    def value(self) -> float | None:
        return self.score.estimate.value if self.score.estimate else None

    @property
    def is_aside(self) -> bool:
        """Neither a check of the scoring nor a mean over fewer families than the others' belongs among them."""
        on_some = _PARTIAL in [flag.code for flag in self.score.flags] and self.kind != "human"
        return self.run.provenance.null_check or (on_some and None in self.score.families.values())

    @property
    def is_shortcut(self) -> bool:
        return is_shortcut(self.run)

    @property
    def kind(self) -> str:
        return self.run.manifest.kind


class Standings:
    """The runs that cover the same items are resampled together. Any other is scored alone, and takes no rank."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        contenders = [run for run in scope.in_mode if may_rank(run) and scope.has_rows(run)]
        self.shared: Mask | None = None
        if scope.card.imported and contenders:
            self.shared = np.logical_and.reduce([scope.results(run).present for run in contenders])
        covering = [run for run in scope.in_mode if scope.has_rows(run) and self._covers(run)]
        self.tallies = {run.id: tally for run in covering if not (tally := self._tally(run)).is_empty}
        self.places = {run_id: place for place, run_id in enumerate(self.tallies)}
        self.ranked = {run.id: n for n, run in enumerate(r for r in contenders if r.id in self.tallies)}
        self.ranking = self._ranker().rank([self.tallies[run_id] for run_id in self.ranked]) if self.ranked else None
        self._estimates = self._estimate_all()
        self.scores = {run.id: self._score(run) for run in scope.in_mode}

    @property
    def resamples(self) -> Resamples:
        return self.scope.board.huge.get(self, lambda: resample(list(self.tallies.values())))

    @cached_property
    def best_shortcut(self) -> Run | None:
        """Of those that answer every item. On a tie, the first by name."""
        rules = [run for run in self.scope.in_mode if is_shortcut(run) and run.id in self.tallies]
        return min(rules, key=lambda r: (-round(self.tallies[r.id].score, 12), r.manifest.model), default=None)

    @cached_property
    def solved(self) -> str | None:
        """A warning, where a trivial rule gets nearly all of the headline right."""
        if (best := self.best_shortcut) is None or (score := self.tallies[best.id].score) < SOLVED_FROM:
            return None
        return (
            f"A trivial rule solves {self.scope.card.name}: {best.manifest.model} scores {score:.1%}. "
            "So a high score here does not show that a model has the skill."
        )

    @cached_property
    def notes(self) -> list[str]:
        notes = [] if self.shared is None else [self._shared_note(self.shared)]
        notes += [self.solved] if self.solved else []
        if len({run.manifest.prompt_hash for run in self.scope.in_mode if run.id in self.ranked}) > 1:
            notes.append("These runs were not all given the same prompts. Each run's page has its prompt hash.")
        readers = {run.manifest.decoding.get("parser") for run in self.scope.in_mode if _read_by_rule(run)}
        if len(readers) > 1:
            notes.append("These runs' replies were not all read by the same rules. `prefboard rescore` mends that.")
        # A person's few items make a mean over families differ much from the plain counts, which belong beside it.
        people = [run for run in self.scope.in_mode if run.manifest.kind == "human" and run.provenance.description]
        notes += [NoteOn(run.manifest.model, f"{run.manifest.model}: {run.provenance.description}") for run in people]
        if any(any(small_columns(self.scope, run)) for run in self.scope.in_mode):
            notes.append(f"Some scores are left blank. {rule(self.scope)}")
        if self.ranking and self.ranking.warning and len(self.ranked) > 1:
            notes.append(self.ranking.warning)
        return notes

    def _ranker(self) -> Ranker:
        """The one that ranked this board before the last run came, unless each run changes the items."""
        scope, new = self.scope, partial(Ranker, DEFAULT_RESAMPLES, DEFAULT_SEED)
        key = "ranker", scope.card.key, scope.split, scope.mode
        return scope.board.lasting.get(key, new) if self.shared is None else new()

    def _estimate_all(self) -> dict[str, Estimate]:
        """A run's interval does not depend on the others, so only new runs are resampled."""
        known = self.scope.board.estimates if self.shared is None else {}
        if new := [run_id for run_id in self.tallies if run_id not in known]:
            resamples = resample([self.tallies[run_id] for run_id in new])
            known.update({run_id: resamples.estimate(place) for place, run_id in enumerate(new)})
        return known

    def _covers(self, run: Run) -> bool:
        if self.shared is None or run.manifest.kind == "human":
            return self.shared is None and self.scope.is_complete(run)
        return bool(self.scope.results(run).present[self.shared].all())

    def _tally(self, run: Run) -> Tally:
        if self.shared is None:
            return self.scope.board.tally(run, self.scope.card)
        return self.scope.results(run).tally(self.shared & self.scope.index.headline)

    def _score(self, run: Run) -> Score:
        if run.id not in self.tallies:
            return score_alone(self.scope, run)
        estimate, summary = self._estimates[run.id], run.summary
        rank = None
        if self.ranking and run.id in self.ranked:
            rank = int(self.ranking.rank_low[self.ranked[run.id]]), int(self.ranking.rank_high[self.ranked[run.id]])
        if self.shared is None or self.shared.sum() == summary.n_items:
            return Score.of(summary, estimate, rank=rank)
        index, results = self.scope.index, self.scope.results(run)
        headline = self.shared & index.headline
        families = dict(zip(index.card.families, index.family_scores(results.num, results.den, headline), strict=True))
        # What the benchmark computed over all of the run's items does not hold for these, and stays blank.
        own = {m.name: summary.metrics.get(m.name) if m.own_items else None for m in index.card.metrics}
        metrics = own | index.metrics(results.num, results.den, self.shared)
        n_scored = int((headline & results.scored).sum())
        outcomes = {str(name): n for name in OUTCOMES if (n := int((results.having(name) & self.shared).sum()))}
        answered = index.score(results.num, results.den, headline & np.any([*map(results.having, ANSWERED)], axis=0))
        flags = [
            flag.model_copy(update={"label": f"{flag.label} of its {summary.n_items:,}"})
            if flag.code in OUTCOMES
            else flag
            for flag in summary.flags
        ]
        return Score(estimate, families, metrics, n_scored, answered, outcomes, flags, rank)

    def _shared_note(self, shared: Mask) -> str:
        index = self.scope.index
        if not self.ranked:
            return "These runs share no headline item, so each is scored on its own items and none is ranked."
        note = (
            f"Runs here cover different items. They are scored and ranked on the {shared.sum():,} that all share, "
            f"of which {(shared & index.headline).sum():,} count towards the headline."
        )
        for facet, values in index.card.headline.where.items():
            counts = {value: int((shared & index.headline & index.mask({facet: [value]})).sum()) for value in values}
            if len(set(counts.values())) > 1:
                listed = ", ".join(f"{value} {count:,}" for value, count in counts.items())
                note += f" These are unevenly divided ({listed}), so a trivial rule need not score chance."
        return note


def standings_of(scope: Scope) -> Standings:
    def shared_with_other_scopes() -> Standings:
        key = ("standings", scope.card.key, scope.split, scope.rowless, tuple(run.id for run in scope.in_mode))
        return scope.board.large.get(key, lambda: Standings(scope))

    # Asked for once for each run of a page, so the key that lists them all must not be made each time.
    return scope.memo.get("standings", shared_with_other_scopes)


def score_alone(scope: Scope, run: Run, *more_flags: Flag) -> Score:
    """On all of the run's own items, with a flag that says so where other runs are scored on others."""
    summary = run.summary
    if not scope.has_rows(run):
        why = damage_note(scope.board, scope.card, scope.split) or _NO_ROWS if run.has_rows else _REPORTED
        estimate = None if summary.score is None else Estimate(summary.score, None, None, None, 0, "none", why)
    elif (tally := scope.board.tally(run, scope.card)).is_empty:
        estimate = None
    else:
        estimate = scope.board.small.get(("estimate", run.id), lambda: estimates([tally])[0])
    flags = []
    if run.has_rows and (scope.card.imported or not scope.is_complete(run)):
        reason = (
            f"It is scored on its own {summary.n_headline:,} headline items, which are not those of the other runs. "
            "Compare pairs it with any run on the items that both have."
        )
        flags.append(Flag(code=_PARTIAL, label=f"own items, n = {summary.n_headline:,}", reason=reason, unranked=True))
    return Score.of(summary, estimate, *flags, *more_flags)


def entry_for(scope: Scope, run: Run) -> Entry:
    """Any run of the scope's split: also one in another mode, or one that a newer run has superseded."""
    home = scope if run.id in standings_of(scope).scores else scope.in_other_mode(run.manifest.mode)
    score = standings_of(home).scores.get(run.id) or score_alone(scope, run, _SUPERSEDED)
    return _entry(home, run, score)


def _entry(scope: Scope, run: Run, score: Score) -> Entry:
    if suspicions := scope.suspicions(run):
        score = replace(score, flags=[*score.flags, *suspicions])
    return Entry(run, scope.name(run), scope.trained_on(run), _without_small_groups(scope, run, score), scope.card)


def _without_small_groups(scope: Scope, run: Run, score: Score) -> Score:
    families, metrics = small_columns(scope, run)
    if not (families or metrics):
        return score
    if too_few(scope, score.n_headline) and not scope.is_complete(run):
        score = replace(score, estimate=None, answered=None)
    blank = dict.fromkeys
    return replace(score, families=score.families | blank(families), metrics=score.metrics | blank(metrics))


def entries_of(scope: Scope) -> list[Entry]:
    """Best first. On a tie a trivial rule comes first, so that matching one never looks like beating it."""

    def place(entry: Entry) -> tuple[bool, bool, float, bool, str]:
        value = entry.value
        return entry.is_aside, value is None, -round(value or 0, 12), entry.kind != "baseline", entry.name

    def compute() -> list[Entry]:
        scores = standings_of(scope).scores
        return sorted((_entry(scope, run, scores[run.id]) for run in scope.in_mode), key=place)

    return scope.memo.get("entries", compute)


def filter_entries(
    entries: Sequence[Entry], search: str | None = None, kinds: Sequence[str] = (), max_billions: float | None = None
) -> list[Entry]:
    """Baselines and people have no size, and pass a limit on it. A model of unknown size does not."""

    def fits(entry: Entry) -> bool:
        if max_billions is None or entry.kind in ("baseline", "human"):
            return True
        return (entry.run.provenance.parameters or np.inf) <= max_billions * 1e9

    words = (search or "").casefold().split()
    return [
        entry
        for entry in entries
        if all(word in entry.name.casefold() for word in words) and (not kinds or entry.kind in kinds) and fits(entry)
    ]


def is_shortcut(run: Run) -> bool:
    return run.manifest.kind == "baseline" and not run.provenance.null_check


def _read_by_rule(run: Run) -> bool:
    return run.manifest.kind == "model" and not (run.manifest.judgement or run.manifest.limit)


def may_rank(run: Run) -> bool:
    barred = run.manifest.uploaded_by or any(flag.unranked for flag in run.summary.flags)
    return run.manifest.kind in RANKED_KINDS and not barred
