"""Scores stored outputs again, under a new edition or new readers, into derived runs. No model is loaded."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eval_backend.running.publishing import Assignment, publish
from eval_backend.running.stored_outputs import Match, matches_in, reader_of, scored_again
from submissions.errors import NotFoundError, PrefboardError
from submissions.queue.hiding import hidden_in
from submissions.records.run import Calibration, Run
from submissions.records.suite import SuiteCard
from submissions.store.folder import Store, StoreAway
from submissions.store.judgements import Judgements
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from submissions.store.tables import Row, rows_table


@dataclass(frozen=True)
class Rescored:
    """What became of one run."""

    source: Run
    derived: Run | None = None  # None in a dry run, and where it cannot be done
    score: float | None = None
    changed_items: int | None = None  # whose outcome or credit differs; None where it cannot be done
    note: str | None = None


class Rescorer:
    """Brings runs to one edition of a suite, and to today's readers. Doing it again changes nothing."""

    def __init__(self, store: Store, card: SuiteCard, dry_run: bool = False) -> None:
        self.store = store
        self.card = card
        self.dry_run = dry_run
        self._runs = Runs(store)
        self._loaded: Assignment | None = None

    def left_behind(self) -> list[Run]:
        """The newest run of each entrant and mode that has none on this edition."""
        return [run for run in self._in_force() if run.manifest.suite_key != self.card.key]

    def outdated(self) -> list[Run]:
        """Those left behind, and those on this edition whose replies other readers read."""
        return [run for run in self._in_force() if run.manifest.suite_key != self.card.key or self._is_misread(run)]

    def rescore(self, runs: Collection[Run]) -> Iterator[Rescored]:
        # The split that calibrates the others comes first.
        for run in sorted(runs, key=lambda r: (r.manifest.split != self.card.fit_split, r.manifest.split)):
            try:
                yield self._rescore(run)
            except StoreAway:
                raise
            except PrefboardError as error:
                yield Rescored(run, note=str(error))

    def _in_force(self) -> list[Run]:
        """Only these are scored again, since a derived run is new and would take the place of a later one."""
        editions = [*Suites(self.store).earlier_editions(self.card), self.card]
        age = {card.key: at for at, card in enumerate(editions)}
        hidden = hidden_in(self.store)
        own = [
            run
            for run in reversed(self._runs.all())
            if run.manifest.suite_key in age and run.manifest.kind not in ("baseline", "reported")
            if run.manifest.limit is None and run not in hidden
        ]
        own.sort(key=lambda run: age[run.manifest.suite_key])
        return list({(run.seat, run.manifest.split): run for run in own}.values())

    def _is_misread(self, run: Run) -> bool:
        """A judge's reading stands, and so does that of a later release."""
        then, today = run.manifest.decoding, self._decoding(run)
        later = any(
            old.isdecimal() and int(old) > int(today[name]) for name, old in then.items() if today[name].isdecimal()
        )
        return run.manifest.judgement is None and today != then and not later

    def _decoding(self, run: Run) -> dict[str, str]:
        """How it was written stays. An import that names no reader of ours holds picks, and no reply for one."""
        manifest = run.manifest
        reader = reader_of(Assignment(self.store, self.card, manifest.split, manifest.mode, ()))
        read_here = manifest.kind == "model" or reader.keys() & manifest.decoding.keys()
        return manifest.decoding | reader if read_here else manifest.decoding

    def _rescore(self, run: Run) -> Rescored:
        if not self._runs.has_rows(run):
            raise NotFoundError("Its rows are in a private store that this machine lacks.")
        assignment = self._assignment(run)
        current = self._matches(run, assignment)
        # The first reading of a reply lost least of it.
        source = self._original(run)
        matches = current if source == run else matches_in(source, assignment)
        if len(matches) < len(current):
            source, matches = run, current
        if (rows := scored_again(assignment, matches)) is None:
            raise NotFoundError(f"Its items have changed, and {self.card.benchmark} has no `reread` to score them.")
        changed = sum(_result(row) != _result(before) for row, (_, _, before) in zip(rows, current, strict=True))
        if self.dry_run:
            return Rescored(run, None, _headline(assignment, rows), changed)

        read_by_judge = self._runs.get(run.manifest.derived_from or "") if run.manifest.judgement else None
        # A judge that is called again starts from the replies as the rules read them.
        basis = self._rescore(read_by_judge).derived if read_by_judge else None
        moved = run.manifest.suite_key != self.card.key and run.manifest.prompt_hash
        manifest = run.manifest.model_copy(
            update={
                "suite_hash": self.card.hash,
                "prompt_hash": assignment.prompt_hash if moved else run.manifest.prompt_hash,
                "decoding": self._decoding(run),
                "derived_from": (basis or source).id,
                "calibration": self._calibration(run),
            }
        )
        with self.store.batch():
            derived = publish(assignment, manifest, rows_table(rows), run.provenance, run.usage)
            note = None
            if read_by_judge and basis:
                self._carry_choice_judgement(read_by_judge, basis, derived)
            else:
                note = self._carry_judgements(run, derived, current, rows)
        return Rescored(run, derived, derived.summary.score, changed, note)

    def _assignment(self, run: Run) -> Assignment:
        split = self.card.split(run.manifest.split).name
        if self._loaded is None or self._loaded.split != split:
            self._loaded = Assignment.load(self.store, self.card, split, run.manifest.mode)
        if self._loaded.mode != run.manifest.mode:
            self._loaded = replace(self._loaded, mode=run.manifest.mode)
        return self._loaded

    def _matches(self, run: Run, assignment: Assignment) -> list[Match]:
        """A whole run must stay whole. A partial one, such as an import, keeps what it can."""
        matches, manifest = matches_in(run, assignment), run.manifest
        was_whole = run.summary.n_items == Suites(self.store).get(manifest.suite_key).split(manifest.split).n_items
        if (unasked := len(assignment.items) - len(matches)) and (was_whole or not matches):
            raise NotFoundError(
                f"It was never asked {unasked:,} of the {len(assignment.items):,} items of this edition, "
                f"so it stays on {manifest.suite_key}. Run the model again."
            )
        return matches

    def _original(self, run: Run) -> Run:
        source = None if run.manifest.judgement else self._runs.get(run.manifest.derived_from or "")
        return self._original(source) if source and self._runs.has_rows(source) else run

    def _calibration(self, run: Run) -> Calibration | None:
        """A fit depends on the key, so it is that of the same fitting run as scored on this edition."""
        given = run.manifest.calibration
        if given is None or run.manifest.suite_key == self.card.key:
            return given
        fitter = self._runs.get(given.run or "")
        for other in self._runs.all():
            fitted = other.summary.fitted if other.manifest.suite_key == self.card.key else None
            if fitter and fitted and self._original(other) == self._original(fitter):
                return fitted.model_copy(update={"run": other.id})
        return None

    def _carry_judgements(self, run: Run, derived: Run, matches: Sequence[Match], rows: Sequence[Row]) -> str | None:
        """Verdicts hold where the judge would be shown the same. Returns a note on those that do not."""
        judgements, left = Judgements(self.store), []
        as_judged = {
            item.id
            for (item, earlier, before), row in zip(matches, rows, strict=True)
            if item == earlier and (row.reply, row.reasoning) == (before.reply, before.reasoning)
        }
        for judgement in reversed(judgements.of_run(run.id)):
            verdicts = judgements.verdicts(judgement)
            if judgement.derived_run:
                continue
            if as_judged.issuperset(verdict.id for verdict in verdicts):
                judgements.publish(judgement.model_copy(update={"run": derived.id}), verdicts)
            else:
                left.append(judgement.judge)
        return f"What {' and '.join(left)} judged has changed. Run `prefboard judge` again." if left else None

    def _carry_choice_judgement(self, judged: Run, basis: Run, derived: Run) -> None:
        judgements = Judgements(self.store)
        for judgement in judgements.of_run(judged.id):
            if judgement.id == derived.manifest.judgement:
                place = {"run": basis.id, "derived_run": derived.id}
                judgements.publish(judgement.model_copy(update=place), judgements.verdicts(judgement))


def _result(row: Row) -> tuple[str, float, float]:
    return row.outcome, row.num, row.den


def _headline(assignment: Assignment, rows: Sequence[Row]) -> float | None:
    index, table = assignment.index, rows_table(rows)
    num, den = np.zeros((2, index.size))
    positions = index.positions(table["id"])
    num[positions], den[positions] = table["num"].to_numpy(), table["den"].to_numpy()
    return index.score(num, den, index.headline)
