"""Builds the imported suite from all its files. The result depends on which files there are, not on their order."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import pyarrow as pa

from eval_backend.benchmarks.event import EventBenchmark
from eval_backend.benchmarks.event.importers import verdicts
from eval_backend.benchmarks.event.importers.annotation import describe_annotator, figures_of
from eval_backend.benchmarks.event.importers.card import POOLED_T2, describe_model, describe_suite, flags_of, pooled_t2
from eval_backend.benchmarks.event.importers.items import describe_items
from eval_backend.benchmarks.event.importers.overlaps import Kept, by_preference, resolve
from eval_backend.benchmarks.event.importers.rows import baselines, row_of
from eval_backend.benchmarks.event.importers.sources import HUMAN, Answer, Source
from eval_backend.benchmarks.protocol import Assessment, Benchmark
from eval_backend.running.publishing import Assignment, publish
from eval_backend.suites.imported_versions import finished_version, new_version
from submissions.hashing import digest
from submissions.records.run import Manifest, Provenance, Run, Usage
from submissions.records.suite import TEST, SuiteCard
from submissions.store.folder import Store
from submissions.store.judgements import Judgements
from submissions.store.runs import Runs
from submissions.store.tables import Item, Row, rows_table

# Raise this with any change to the rows or the card, so that the next import makes a new version.
EDITION = 1


class _Published(EventBenchmark):
    """Adds to a run's summary what only the publisher's files can tell."""

    def __init__(self, answers: Mapping[str, Answer]) -> None:
        self.answers = answers

    def assess(self, manifest: Manifest, items: Sequence[Item], rows: pa.Table) -> Assessment:
        found = super().assess(manifest, items, rows)
        if manifest.kind != "imported":
            return found
        answered = [(item, self.answers[item.id]) for item in items]
        metrics = found.metrics | {POOLED_T2.name: pooled_t2(answered)}
        return Assessment(metrics, [*found.flags, *flags_of(manifest.mode, answered)])


@dataclass(frozen=True)
class _PublishedAssignment(Assignment):
    answers: Mapping[str, Answer]

    @cached_property
    def benchmark(self) -> Benchmark:
        return _Published(self.answers)


class Plan:
    """Making one checks the files against each other, and writes nothing."""

    def __init__(self, store: Store, name: str, sources: Sequence[Source]) -> None:
        self.store = store
        items, self.notes = describe_items(store, sources)
        self.items = {item.id: item for item in items}
        self.resolution = resolve(sources)
        self.runs = {run: rows for run, rows in sorted(self.resolution.runs.items()) if rows}
        self.attached = verdicts.attach(sources, self.resolution, {item.id: item.gold for item in items})
        files = sorted(source.info.hash for source in sources if source.answers or source.readings)
        suite_hash = digest(chain([EDITION, files], ((item.id, item.data) for item in items)))
        self.card = describe_suite(name, suite_hash, items, self.runs) if items else None

    def carry_out(self, report: Callable[[str], None]) -> bool:
        """False where the store already shows this version. The caller holds the suite's lock."""
        if self.card is None:
            return False
        current = finished_version(self.store, self.card.name)
        if current and current.hash == self.card.hash:
            return False
        items = list(self.items.values())
        with new_version(self.store, self.card, items, self.notes):
            for baseline in baselines():
                manifest = _manifest(self.card, self.card.default_mode, kind="baseline", model=baseline.name)
                self._publish(self.card, manifest, baseline.answer(items), Provenance(description=baseline.description))
            for number, ((model, mode), kept) in enumerate(self.runs.items(), start=1):
                report(f"Storing {model}, {mode} (run {number} of {len(self.runs)})")
                self._publish_subject(self.card, model, mode, kept)
        return True

    def _publish_subject(self, card: SuiteCard, model: str, mode: str, kept: Mapping[str, Kept]) -> None:
        answers = {item_id: entry.answer for item_id, entry in kept.items()}
        files: dict[str, str] = {}
        for info in (source.info for source in by_preference({entry.source for entry in kept.values()})):
            files[f"{info.name}@{info.hash[:12]}" if info.name in files else info.name] = info.hash
        if mode == HUMAN:
            manifest = _manifest(card, card.default_mode, kind="human", model=model, files=files)
            figures = figures_of(list(answers.values()), self.items)
            provenance = Provenance(description=describe_annotator(model, figures))
        else:
            manifest = _manifest(card, mode, kind="imported", model=model, files=files)
            provenance = describe_model(model)
        run = Runs(self.store).get(manifest.new_run_id())
        if run is None:
            rows = [row_of(self.items[item_id], answer) for item_id, answer in answers.items()]
            run = self._publish(card, manifest, rows, provenance, answers)
        if mode == verdicts.MODE and model in self.attached:
            Judgements(self.store).publish(*verdicts.judgement_of(run.id, self.attached[model], self.items, answers))

    def _publish(
        self,
        card: SuiteCard,
        manifest: Manifest,
        rows: Sequence[Row],
        provenance: Provenance,
        answers: Mapping[str, Answer] | None = None,
    ) -> Run:
        items = list(self.items.values())
        assignment = _PublishedAssignment(self.store, card, TEST, manifest.mode, items, answers or {})
        return publish(assignment, manifest, rows_table(rows), provenance, Usage())


def _manifest(card: SuiteCard, mode: str, **subject: object) -> Manifest:
    """With no prompt hash, since the prompts are not known."""
    place = {"suite": card.name, "suite_hash": card.hash, "split": TEST, "mode": mode}
    return Manifest.model_validate({**place, **subject})
