"""What each method gained over the same model without it, on the same items."""

from dataclasses import dataclass, replace

from leaderboard.queries.comparison import Paired, compare, compare_parts
from leaderboard.queries.scope import Scope
from leaderboard.queries.standings import Entry, entry_for, may_rank
from leaderboard.stats import ALPHA, Difference, holm
from submissions.records.decoding import decoded_alike
from submissions.records.run import Run
from submissions.records.suite import Metric


@dataclass(frozen=True)
class Gain:
    entry: Entry
    plain: Entry | None = None
    paired: Paired | None = None
    p: float | None = None  # after Holm's correction over the scope's methods
    lacking: str | None = None  # why there is no figure

    @property
    def verdict(self) -> str:
        if self.paired is None or self.p is None:
            return self.lacking or ""
        return verdict_of(self.paired.difference, self.p)


def verdict_of(difference: Difference, p: float) -> str:
    return "no clear change" if p >= ALPHA else "better" if difference.delta > 0 else "worse"


def gains_in(scope: Scope) -> dict[str, Gain]:
    """By the ID of each method's run in this mode, the largest first. A trial has none."""

    def compute() -> dict[str, Gain]:
        plain = {run.entrant: run for run in scope.in_mode if not run.manifest.method}
        gains = [
            _gain(scope, run, plain.get(run.entrant.without_method))
            for run in scope.in_mode
            if run.manifest.method and run.manifest.kind == "model" and not run.manifest.limit
        ]
        measured = sorted(((g.paired.difference, g) for g in gains if g.paired), key=lambda pair: -pair[0].delta)
        adjusted = holm([difference.p for difference, _ in measured])
        tested = [replace(gain, p=p) for (_, gain), p in zip(measured, adjusted, strict=True)]
        return {gain.entry.run.id: gain for gain in (*tested, *(gain for gain in gains if not gain.paired))}

    return scope.memo.get("gains", compute)


def what_moved(scope: Scope, gain: Gain) -> list[tuple[Metric, Paired]]:
    """The card's conditions and controls that changed by more than noise, after Holm's correction over them."""
    if not (gain.plain and gain.paired):
        return []
    pairs = compare_parts(scope, gain.entry.run, gain.plain.run).metrics
    shown = [metric for metric in scope.card.metrics if metric.name in pairs and (metric.shown or metric.pinned)]
    adjusted = holm([pairs[metric.name].difference.p for metric in shown])
    return [(metric, pairs[metric.name]) for metric, p in zip(shown, adjusted, strict=True) if p < ALPHA]


def tokens_per_item(run: Run) -> tuple[float, float] | None:
    """For building and for answering, read and written. None where a server did not count them."""
    usage, n_items = run.usage, run.summary.n_items
    n_counted = n_items - usage.uncounted_items
    if not (usage.prompt_tokens and n_counted):
        return None
    return usage.build_tokens / n_items, (usage.prompt_tokens + usage.completion_tokens) / n_counted


def asked_alike(run: Run, other: Run) -> bool:
    """What must hold for a difference to be the method's, or the training's."""
    made = run.manifest, other.manifest
    ways = {(each.engine.get("engine"), each.prompt_hash, each.judgement is None) for each in made}
    return len(ways) == 1 and decoded_alike(made[0].decoding, made[1].decoding)


def _gain(scope: Scope, run: Run, plain: Run | None) -> Gain:
    entry = entry_for(scope, run)
    if plain is None:
        return Gain(entry, lacking="run the model without it, in this mode and precision")
    alike = next((other for other in scope.versions(plain) if asked_alike(other, run)), None)
    beside = entry_for(scope, plain := alike or plain)
    if alike is None:
        return Gain(entry, beside, lacking="the two runs differ in their engine, prompts or reading of replies")
    if not (may_rank(run) and may_rank(plain)):
        return Gain(entry, beside, lacking="a flag bars one of the two runs")
    compared = compare(scope, run, plain) if scope.has_rows(run) and scope.has_rows(plain) else None
    return Gain(entry, beside, compared.headline) if compared else Gain(entry, beside, lacking="no items to compare")
