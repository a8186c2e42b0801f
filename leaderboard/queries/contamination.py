"""Whether a model does better on the public `test` items than on `fresh` ones, by more than other models do."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from leaderboard.queries.board import Board
from leaderboard.queries.soundness import sound_runs
from leaderboard.stats import ALPHA, Difference, holm
from leaderboard.stats.across_suites import MIN_MODELS, excess_gaps
from submissions.records.run import Flag, Run
from submissions.records.suite import FRESH, TEST, SuiteCard

MAX_ERROR_SHARE = 0.01
LEFT_OUT = f"A run that is unranked, or has errors on over {MAX_ERROR_SHARE:.0%} of its items, is left out."
LIMITS = (
    "The templates and events are public, so this catches only memorised items: "
    "a model that was trained on the generator's other output is not flagged."
)


@dataclass(frozen=True)
class FreshGap:
    test: Run
    fresh: Run
    gap: float
    excess: Difference | None = None  # over the other models' median gap; None while there are too few of them
    p: float | None = None  # one-sided, after Holm's adjustment

    @property
    def flag(self) -> Flag | None:
        if self.excess is None or self.p is None or self.p >= ALPHA:
            return None
        reason = (
            f"Its {TEST} score minus its {FRESH} score is {100 * self.gap:+.1f} points, which is "
            f"{100 * self.excess.delta:.1f} above the other models' median and more than noise. {LIMITS}"
        )
        return Flag(code="contaminated", label="may have seen the test items", reason=reason)


def on_test_and_fresh(board: Board, card: SuiteCard, runs: list[Run]) -> tuple[tuple[Run, Run], ...]:
    """The newest run on each split, for each entrant and mode that has both."""
    fresh_card = card if card.fresh_of else board.suites.fresh_of(card)
    if fresh_card is None:
        return ()

    def newest(key: str | None, split: str) -> dict[Hashable, Run]:
        own = [r for r in reversed(runs) if (r.manifest.suite_key, r.manifest.split) == (key, split)]
        own, rowless = sound_runs(board, board.suites.get(str(key)), split, own) if own else ([], frozenset())
        return {r.seat: r for r in own if r.manifest.kind == "model" and r.id not in rowless}

    test, fresh = newest(fresh_card.fresh_of, TEST), newest(fresh_card.key, FRESH)
    pairs = ((run, fresh[key]) for key, run in test.items() if key in fresh)
    return tuple(pair for pair in pairs if all(map(_measures_the_model, pair)))


def _measures_the_model(run: Run) -> bool:
    """A gap that comes of failed requests, or of a probe that read nothing, is no sign of memory."""
    summary = run.summary
    too_many_errors = summary.outcomes.get("error", 0) > MAX_ERROR_SHARE * summary.n_items
    return not too_many_errors and not any(flag.unranked for flag in summary.flags)


def fresh_gaps(
    board: Board, card: SuiteCard, fresh_card: SuiteCard, pairs: Sequence[tuple[Run, Run]]
) -> list[FreshGap]:
    """`pairs` holds each model's run on `test` and on `fresh`."""
    seen = [board.tally(test, card) for test, _ in pairs]
    unseen = [board.tally(fresh, fresh_card) for _, fresh in pairs]
    gaps = [FreshGap(*pair, a.score - b.score) for pair, a, b in zip(pairs, seen, unseen, strict=True)]
    if len(gaps) < MIN_MODELS:
        return gaps
    same_clusters = list(board.index(card, TEST).clusters) == list(board.index(fresh_card, FRESH).clusters)
    excesses = excess_gaps(seen, unseen, same_clusters)
    adjusted = holm([excess.p_one_sided for excess in excesses])
    return [FreshGap(g.test, g.fresh, g.gap, excess, p) for g, excess, p in zip(gaps, excesses, adjusted, strict=True)]
