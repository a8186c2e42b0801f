"""What training changed: an adapter against its base, on the same items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from leaderboard.queries.comparison import Paired, compare, pair_on
from leaderboard.queries.gains import asked_alike, verdict_of
from leaderboard.queries.scope import Scope
from leaderboard.queries.small_groups import sift
from leaderboard.queries.standings import Entry, entry_for, may_rank
from leaderboard.stats import holm
from submissions.records.run import Run


@dataclass(frozen=True)
class Effect:
    scope: Scope
    entry: Entry
    base: Entry
    part: str
    paired: Paired
    p: float = 1.0  # after Holm's correction over the adapter's effects

    @property
    def verdict(self) -> str:
        return verdict_of(self.paired.difference, self.p)


def effects_of(placed: Sequence[tuple[Scope, Entry]]) -> list[Effect]:
    effects = [effect for scope, entry in placed for effect in _effects_on(scope, entry)]
    adjusted = holm([effect.paired.difference.p for effect in effects])
    return [replace(effect, p=p) for effect, p in zip(effects, adjusted, strict=True)]


def _base_of(scope: Scope, run: Run) -> Run | None:
    """Asked alike, and where there is a choice, in the same precision."""
    made = run.manifest
    wanted = (made.base_model or "").casefold(), made.base_revision, made.method, made.method_settings
    alike = [
        other
        for other in scope.in_mode
        if (*other.entrant.commit, other.manifest.method, other.manifest.method_settings) == wanted
        and asked_alike(other, run)
        and may_rank(other)
        and scope.has_rows(other)
    ]
    return min(alike, key=lambda other: other.entrant.precision != run.entrant.precision, default=None)


def _effects_on(scope: Scope, entry: Entry) -> Iterator[Effect]:
    run, card = entry.run, scope.card
    base = _base_of(scope, run) if run.manifest.base_model else None
    if base is None or (compared := compare(scope, run, base)) is None:
        return
    whole = Effect(scope, entry, entry_for(scope, base), "all", compared.headline)
    yield whole
    training, facet = run.provenance.training, card.unseen_facet
    if not (training and training.seen and facet and training.suite.partition("@")[0] == card.name):
        return
    seen = scope.index.mask({facet: training.seen})
    results = scope.results(run), scope.results(base)
    parts = {
        f"{facet}s {word} in training": pair
        for word, among in (("seen", seen), ("not seen", ~seen))
        if (pair := pair_on(*results, among & scope.index.headline))
    }
    if len(sift(scope, parts.values(), "comparison").shown) == 2:
        yield from (replace(whole, part=part, paired=pair) for part, pair in parts.items())
