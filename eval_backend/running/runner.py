"""Runs one model on one assignment, shard by shard, and publishes the result whole."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eval_backend.engines.protocol import BatchUnfinished, Embedder, Engine, ModelSource
from eval_backend.engines.selection import open_embedder
from eval_backend.failures import is_out_of_memory
from eval_backend.methods.method import MethodError
from eval_backend.running.passing_faults import faulted_items
from eval_backend.running.publishing import Assignment, publish
from eval_backend.running.rounds import Rounds
from eval_backend.running.stored_outputs import reusable_rows
from submissions.errors import ModelError, PrefboardError
from submissions.records.request import PinnedModel
from submissions.records.run import Manifest, Provenance, Run, Usage
from submissions.store.runs import Runs
from submissions.store.shards import Shards
from submissions.store.tables import rows_table
from submissions.store.writing import retry_write

WITHHELD = "The message may quote a private item, so only the log has it."
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pace:
    """How far a run has come. `seconds_left` extrapolates from the `seconds` spent since it started or resumed."""

    share: float
    seconds: float
    seconds_left: float | None


class Finished(NamedTuple):
    run: Run
    reused: bool  # the store had its rows already, so the model was asked nothing


@dataclass
class Runner:
    """Makes a model's runs. `watch` and `before_publishing` may raise to stop one, and a later attempt resumes it."""

    model: PinnedModel
    engine: Engine
    shard_items: int
    provenance: Provenance = field(default_factory=Provenance)
    watch: Callable[[Pace], None] = lambda pace: None
    before_publishing: Callable[[], None] = lambda: None
    open_embedder: Callable[[ModelSource], Embedder] = open_embedder
    make_shards: Callable[[Assignment, Shards], None] = lambda assignment, shards: None  # elsewhere, as on a cluster
    again: bool = False  # asks every item anew, into a run of its own, even if the store has this very run
    label: str | None = None  # for the board, in place of the model's own name

    def run(self, assignment: Assignment) -> Run:
        return self.finish(assignment).run

    def finish(self, assignment: Assignment) -> Finished:
        """Asks only for what the store lacks, be that all, the rest of an unfinished run, or nothing."""
        runs, manifest = Runs(assignment.store), self._manifest(assignment)
        earlier = _last_repeat(runs, manifest)
        repeat = manifest.model_copy(update={"repeat": earlier.manifest.repeat + 1 if earlier else 1})
        stored = runs.rows(earlier) if earlier else None
        faulted = faulted_items(stored) if stored else set()
        reused = False
        if earlier and faulted and not self.again:
            manifest = repeat
            rows, usage = self._mended_rows(assignment, _shards_of(assignment, manifest), stored, faulted)
            usage += earlier.usage
        elif self.again or _shards_of(assignment, repeat).begun:
            _shards_of(assignment, manifest).discard()
            manifest = repeat
            rows, usage = self._all_rows(assignment, _shards_of(assignment, manifest))
        elif earlier:
            # A calibration changes no row, so the rows of a run made with another, or with none, serve again.
            manifest = earlier.manifest.model_copy(update={"calibration": None})
            rows, usage, reused = stored, earlier.usage, True
        else:
            kept = rows_table(reusable_rows(assignment, manifest))
            rows, usage = self._rows_beyond(assignment, _shards_of(assignment, manifest), kept)
            usage += Usage(uncounted_items=len(kept))
            reused = len(kept) == len(rows)
        shards, manifest = _shards_of(assignment, manifest), assignment.calibrated(manifest)
        if (finished := runs.get(manifest.new_run_id())) and runs.has_rows(finished):
            shards.discard()
            return Finished(finished, reused)
        return Finished(self._publish(assignment, manifest, shards, rows, usage), reused)

    def _manifest(self, assignment: Assignment) -> Manifest:
        base = self.model.base
        return assignment.manifest(
            kind="model",
            model=self.label or self.model.id,
            source=self.model.id if self.label and self.provenance.place is None else None,
            revision=self.model.revision or None,
            base_model=base.id if base else None,
            base_revision=base.revision if base else None,
            decoding=assignment.benchmark.decoding(assignment.mode),
            engine=dict(self.engine.settings),
        )

    def _publish(self, assignment: Assignment, manifest: Manifest, shards: Shards, rows: pa.Table, usage: Usage) -> Run:
        if set(rows["outcome"].to_pylist()) - {"unscored"} == {"error"}:
            shards.discard()
            first = next(iter(rows["note"].drop_null()), "")
            if assignment.card.private:
                log.error("Every item of %s ended in an error. The first: %s", assignment.card.name, first)
                raise ModelError(f"Every item ended in an error. {WITHHELD}")
            raise ModelError(f"Every item ended in an error. The first: {first}")
        provenance = self.provenance.model_copy(
            update={
                "description": assignment.method.description if assignment.method else self.provenance.description,
                "parameters": self.model.parameters or self.engine.parameters,
                "licence": self.model.licence,
                "trained_on": sorted({*self.provenance.trained_on, *self.model.trained_on}),
                "training": self.model.training,
                "diagnostics": dict(self.engine.diagnostics),
            }
        )

        def store_run() -> Run:
            self.before_publishing()
            with assignment.store.batch():
                run = publish(assignment, manifest, rows, provenance, usage)
                shards.discard()
            return run

        return retry_write(store_run)

    def _mended_rows(
        self, assignment: Assignment, shards: Shards, stored: pa.Table, faulted: set[str]
    ) -> tuple[pa.Table, Usage]:
        """The stored rows, with new ones for the faulted items. The usage is that of the new ones."""
        whole = assignment.card.whole_clusters
        clusters = {item.cluster for item in assignment.items if whole and item.id in faulted}
        items = [item for item in assignment.items if item.id in faulted or item.cluster in clusters]
        log.warning("The stored run holds faults of the server. Asking again for %s items.", f"{len(items):,}")
        kept = stored.filter(pc.invert(pc.is_in(stored["id"], pa.array([item.id for item in items]))))
        return self._rows_beyond(assignment, shards, kept)

    def _rows_beyond(self, assignment: Assignment, shards: Shards, kept: pa.Table) -> tuple[pa.Table, Usage]:
        """The kept rows, with new ones for all other items. The usage is that of the new ones."""
        if not kept:
            return self._all_rows(assignment, shards)
        answered = set(kept["id"].to_pylist())
        items = [item for item in assignment.items if item.id not in answered]
        rows, usage = self._all_rows(replace(assignment, items=items), shards) if items else (kept[:0], Usage())
        rows = pa.concat_tables([kept, rows], promote_options="default")
        return rows.take(np.argsort(assignment.index.positions(rows["id"]))), usage

    def _all_rows(self, assignment: Assignment, shards: Shards) -> tuple[pa.Table, Usage]:
        self.make_shards(assignment, shards)
        chats = (assignment.benchmark.chat(item, assignment.mode) for item in assignment.items)
        clock = _Clock([sum(len(message.content) for message in chat) for chat in chats])
        rounds = Rounds(self.engine, shards.replies(), self.open_embedder)
        tables, usage, start = [], Usage(), 0
        unfinished: BatchUnfinished | None = None
        while start < len(assignment.items):
            try:
                saved = saved_shard(assignment, shards, start)
                table, spent = saved or self._new_shard(assignment, rounds, shards, start, clock)
            except BatchUnfinished as stop:
                if not stop.server_is_up:
                    raise
                # A few crashes need not hold up the rest of a long run.
                unfinished, start = stop, assignment.shard_end(start, self.shard_items)
                continue
            tables.append(table)
            usage += spent
            start += table.num_rows
        if unfinished:
            raise unfinished
        return pa.concat_tables(tables), usage

    def _new_shard(
        self, assignment: Assignment, rounds: Rounds, shards: Shards, start: int, clock: "_Clock"
    ) -> tuple[pa.Table, Usage]:
        items = assignment.items[start : assignment.shard_end(start, self.shard_items)]
        stops: list[Exception] = []

        def progress(share: float) -> None:
            try:
                self.watch(clock.pace(start, start + len(items), share))
            except Exception as stop:
                stops.append(stop)
                raise

        progress(0.0)
        began = time.monotonic()
        try:
            rows, usage = assignment.evaluate(items, rounds, progress)
        except MethodError as error:
            if not assignment.card.private:
                raise
            log.exception("The method stopped on %s", assignment.card.name)
            raise PrefboardError(f"{error.place}. {WITHHELD}") from None
        except Exception as error:
            # The queue is public, and nobody has vetted the text of a crash.
            if not assignment.card.private or stops or isinstance(error, PrefboardError) or is_out_of_memory(error):
                raise
            log.exception("The run on %s crashed", assignment.card.name)
            raise PrefboardError(f"The run crashed with {type(error).__name__}. {WITHHELD}") from None
        usage += rounds.take_written() + Usage(seconds=time.monotonic() - began)
        table = rows_table(rows)
        retry_write(lambda: shards.save(start, table, usage))
        progress(1.0)
        return table, usage


def _last_repeat(runs: Runs, manifest: Manifest) -> Run | None:
    """Of the stored runs that asked this model these questions, with any calibration."""
    plain = {"repeat": 0, "calibration": None}
    same = [run for run in runs.all() if run.manifest.model_copy(update=plain) == manifest and runs.has_rows(run)]
    return max(same, key=lambda run: run.manifest.repeat, default=None)


def _shards_of(assignment: Assignment, uncalibrated: Manifest) -> Shards:
    return Shards(assignment.store.holding(assignment.card.private), uncalibrated.new_run_id())


def saved_shard(assignment: Assignment, shards: Shards, start: int) -> tuple[pa.Table, Usage] | None:
    """The shard saved at `start`, if it holds results for the items that come next, in this release's columns."""
    saved = shards.load(start)
    if saved is None or saved[0].schema != rows_table([]).schema or faulted_items(saved[0]):
        return None
    ids = saved[0]["id"].to_pylist()
    return saved if ids and ids == [item.id for item in assignment.items[start : start + len(ids)]] else None


class _Clock:
    """Weighs items by the length of their prompts, since a split mixes short ones with long."""

    def __init__(self, lengths: Sequence[int]) -> None:
        self._work_before = np.concatenate([[0], np.cumsum(lengths)])
        self._origin: tuple[float, float] | None = None

    def pace(self, start: int, end: int, share: float) -> Pace:
        work = float(self._work_before[start] * (1 - share) + self._work_before[end] * share)
        self._origin = self._origin or (time.monotonic(), work)
        seconds, gained = time.monotonic() - self._origin[0], work - self._origin[1]
        left = seconds / gained * (float(self._work_before[-1]) - work) if gained > 0 else None
        return Pace((start + share * (end - start)) / (len(self._work_before) - 1), seconds, left)
