"""The one rule for small groups: no visitor gets a score over so few gated items that it gives their labels away."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from leaderboard.queries.scope import Scope
from submissions.records.run import Run
from submissions.records.suite import Where

MIN_GATED_ITEMS = 10


class Counted(Protocol):
    @property
    def n_items(self) -> int: ...


Group = TypeVar("Group", bound=Counted)


@dataclass(frozen=True)
class Sifted(Generic[Group]):
    shown: list[Group]
    notes: list[str]  # says how many were left out, if any


def too_few(scope: Scope, n_items: int) -> bool:
    return 0 < n_items < MIN_GATED_ITEMS and scope.board.withholds(scope.card)


def sift(scope: Scope, groups: Iterable[Group], noun: str) -> Sifted[Group]:
    """`noun` is what the reader sees a group as, such as "cell"."""
    given = list(groups)
    shown = [group for group in given if not too_few(scope, group.n_items)]
    return Sifted(shown, left_out(scope, len(given) - len(shown), noun))


def small_columns(scope: Scope, run: Run) -> tuple[set[str], set[str]]:
    """The families and the metrics of a run's summary that the rule bars."""

    def compute() -> tuple[set[str], set[str]]:
        card, index, scored = scope.card, scope.index, scope.results(run).scored

        def is_small(where: Where) -> bool:
            return too_few(scope, int((index.mask(where) & scored).sum()))

        families = {name for name in card.families if is_small({**card.headline.where, "family": [name]})}
        metrics = {m.name for m in card.metrics if is_small(card.headline.where if m.where is None else m.where)}
        return families, metrics | {m.name for m in card.metrics if m.gap and metrics.intersection(m.gap)}

    if not (scope.board.withholds(scope.card) and scope.has_rows(run)):
        return set(), set()
    return scope.board.small.get(("small columns", run.id), compute)


def left_out(scope: Scope, count: int, noun: str) -> list[str]:
    """The note that goes wherever the rule has removed something."""
    return [f"{count:,} {noun}{' is' if count == 1 else 's are'} left out. {rule(scope)}"] if count else []


def rule(scope: Scope) -> str:
    why = "This split is secret" if scope.card.fresh_of else "This suite is gated"
    return f"{why}, so no score over fewer than {MIN_GATED_ITEMS} items is shown."
