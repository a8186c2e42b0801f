"""Turns a run's rows into its summary, and stores both."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from eval_backend.benchmarks import get_benchmark
from eval_backend.benchmarks.protocol import Benchmark
from eval_backend.engines.protocol import Chat, Progress
from eval_backend.methods import applying
from eval_backend.methods.method import Method
from eval_backend.methods.totals import Totals
from eval_backend.running.rounds import Rounds
from eval_backend.running.server_flags import server_flags
from eval_backend.running.trials import trial_flag, trial_items
from submissions.hashing import digest
from submissions.records.run import Flag, Manifest, Provenance, Run, Summary, Usage
from submissions.records.suite import SuiteCard
from submissions.store.folder import Store
from submissions.store.runs import Runs
from submissions.store.split_index import SplitIndex, encode
from submissions.store.suites import Suites
from submissions.store.tables import ANSWERED, Item, Row

_UNANSWERED = {
    "too_long": ("too long", "did not fit the model's context window"),
    "error": ("errors", "ended in an error"),
    "cut_off": ("cut off", "ran out of tokens before an answer"),
    "unparsed": ("unparsed", "had no answer that could be read"),
}


@dataclass(frozen=True)
class Assignment:
    """One split of a suite, asked in one mode."""

    store: Store
    card: SuiteCard
    split: str
    mode: str
    items: Sequence[Item]
    limit: int | None = field(default=None, kw_only=True)  # of a trial
    method: Method | None = field(default=None, kw_only=True)

    @classmethod
    def load(cls, store: Store, card: SuiteCard, split: str, mode: str, limit: int | None = None) -> "Assignment":
        items = Suites(store).items(card, split)
        if limit:
            items = trial_items(items, Suites(store).index(card, split), limit)
        return cls(store, card, split, mode, items, limit=limit)

    @property
    def label(self) -> str:
        return f"{self.card.name} {self.split} ({self.mode}{f', {self.method.name}' if self.method else ''})"

    @cached_property
    def benchmark(self) -> Benchmark:
        return get_benchmark(self.card.benchmark)

    @cached_property
    def index(self) -> SplitIndex:
        return Suites(self.store).index(self.card, self.split)

    @cached_property
    def items_by_id(self) -> dict[str, Item]:
        return {item.id: item for item in self.items}

    @cached_property
    def prompt_hash(self) -> str:
        return digest(self.chats())

    def chats(self) -> Iterator[tuple[str, Chat]]:
        """The whole split's, in a trial too, since the store finds a chat by its item's place in the split."""
        items = Suites(self.store).items(self.card, self.split) if self.limit else self.items
        return ((item.id, self.benchmark.chat(item, self.mode)) for item in items)

    def evaluate(self, items: Sequence[Item], rounds: Rounds, progress: Progress) -> tuple[list[Row], Usage]:
        return applying.evaluate(self.benchmark, self.method, items, self.mode, rounds, progress)

    def shard_end(self, start: int, size: int) -> int:
        items, end = self.items, min(start + size, len(self.items))
        while self.card.whole_clusters and end < len(items) and items[end].cluster == items[end - 1].cluster:
            end += 1
        return end

    def manifest(self, **subject: object) -> Manifest:
        place = {"suite": self.card.name, "suite_hash": self.card.hash, "split": self.split, "mode": self.mode}
        if self.method:
            subject |= {"method": self.method.name, "method_settings": dict(self.method.settings)}
        return Manifest.model_validate({**place, "prompt_hash": self.prompt_hash, "limit": self.limit, **subject})

    def calibrated(self, manifest: Manifest, given: Sequence[Run] = ()) -> Manifest:
        """With what a run of the same subject fitted on the card's fit split: one of `given`, or else the newest.

        Anyone can type a name, so an upload takes only what was uploaded with it.
        """
        if self.card.fit_split in (None, self.split):
            return manifest
        of_split = {"split", "prompt_hash", "files", "calibration", "repeat", "derived_from"}
        subject = manifest.model_dump(exclude=of_split)
        for run in [*given, *([] if manifest.uploaded_by else Runs(self.store).all())]:
            if run.summary.fitted and run.manifest.model_dump(exclude=of_split) == subject:
                return manifest.model_copy(
                    update={"calibration": run.summary.fitted.model_copy(update={"run": run.id})}
                )
        return manifest


def publish(assignment: Assignment, manifest: Manifest, rows: pa.Table, provenance: Provenance, usage: Usage) -> Run:
    index, card = assignment.index, assignment.card
    positions = index.positions(rows["id"])
    if (positions < 0).any() or len(np.unique(positions)) < len(positions):
        raise ValueError(f"The rows of {manifest.model} name unknown or repeated items")
    num, den = np.zeros((2, index.size))
    num[positions], den[positions] = rows["num"].to_numpy(), rows["den"].to_numpy()
    answered = np.zeros(index.size, dtype=bool)
    answered[positions] = encode(rows["outcome"], ANSWERED) >= 0

    items = list(map(assignment.items_by_id.__getitem__, rows["id"].to_pylist()))
    assessment = assignment.benchmark.assess(manifest, items, rows)
    trial = [trial_flag(manifest.limit)] if manifest.limit else []
    totals = Totals(rows) if manifest.method else None
    metrics = assessment.metrics | index.metrics(num, den, np.ones(index.size, dtype=bool))
    outcomes = Counter({found["values"]: found["counts"] for found in rows["outcome"].value_counts().to_pylist()})
    summary = Summary(
        score=index.score(num, den, index.headline),
        answered_score=index.score(num, den, index.headline & answered),
        families=dict(zip(card.families, index.family_scores(num, den, index.headline), strict=True)),
        metrics={metric.name: metrics.get(metric.name) for metric in card.metrics},
        outcomes=dict(outcomes),
        n_items=rows.num_rows,
        n_headline=int(index.headline[positions[encode(rows["outcome"], ["unscored"]) < 0]].sum()),
        flags=[
            *trial,
            *_origin_flags(manifest),
            *server_flags(manifest, usage, rows),
            *assessment.flags,
            *(totals.flags() if totals else ()),
            *_unanswered_flags(outcomes),
        ],
        fitted=assessment.fitted,
    )
    if manifest.prompt_hash:
        Suites(assignment.store).add_chats(card, manifest.prompt_hash, assignment.chats())
    run = Run(
        id=manifest.new_run_id(),
        manifest=manifest,
        provenance=provenance,
        summary=summary,
        usage=usage.model_copy(update={"build_tokens": totals.tokens}) if totals else usage,
        private=card.private,
    )
    return Runs(assignment.store).publish(run, rows, index, num, den)


def _origin_flags(manifest: Manifest) -> list[Flag]:
    if manifest.kind == "model" and manifest.revision is None:
        reason = "It ran on a server, which names its model but does not prove which weights it holds."
        return [Flag(code="unpinned", label="weights not pinned", reason=reason)]
    if manifest.uploaded_by is None:
        return []
    reason = "A visitor uploaded these predictions. Whoever has the data has the labels, so it takes no rank."
    return [Flag(code="self_reported", label=f"self-reported by {manifest.uploaded_by}", reason=reason, unranked=True)]


def _unanswered_flags(outcomes: Counter[str]) -> list[Flag]:
    scored = outcomes.total() - outcomes["unscored"]
    nothing_answered = not any(outcomes[outcome] for outcome in ANSWERED)
    return [
        Flag(
            code=outcome,
            label=f"{outcomes[outcome]:,} {label}",
            reason=f"{outcomes[outcome]:,} of {scored:,} scored items {what}. They count as not correct.",
            unranked=nothing_answered,
        )
        for outcome, (label, what) in _UNANSWERED.items()
        if outcomes[outcome]
    ]
