"""What an import did, for scripts and for people."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from pydantic import Field

from submissions.errors import counted
from submissions.records.base import Record
from submissions.records.run import Run


class Fate(NamedTuple):
    """What became of a row of a file, and why."""

    kind: Literal["kept", "replaced", "set_aside"]
    reason: str


class Tally(Record):
    """Rows read = kept + replaced + set aside."""

    read: int
    kept: int
    replaced: int
    set_aside: int
    reasons: dict[str, dict[str, int]]  # under "kept", "replaced" and "set_aside"

    @classmethod
    def of(cls, fates: Counter[Fate]) -> "Tally":
        reasons: dict[str, dict[str, int]] = {"kept": {}, "replaced": {}, "set_aside": {}}
        for fate, count in sorted((+fates).items()):
            reasons[fate.kind][fate.reason] = count
        totals = {kind: sum(counts.values()) for kind, counts in reasons.items()}
        return cls(read=fates.total(), reasons=reasons, **totals)


class FileReport(Record):
    name: str
    kind: str
    new: bool  # False where the store already had this content
    rows: Tally


class RunReport(Record):
    run: str
    model: str
    method: str | None = None
    kind: str
    mode: str
    n_items: int
    score: float | None
    flags: list[str]

    @classmethod
    def of(cls, run: Run, mode: str | None = None) -> "RunReport":
        return cls(
            run=run.id,
            model=run.manifest.model,
            method=run.manifest.method,
            kind=run.manifest.kind,
            mode=mode or run.manifest.mode,
            n_items=run.summary.n_items,
            score=run.summary.score,
            flags=[flag.label for flag in run.summary.flags],
        )

    def __str__(self) -> str:
        name = "+".join(filter(None, (self.model, self.method)))
        return f"{name}, {self.mode}: {counted(self.n_items, 'row')}{_aside(self.flags)}"


class Figure(Record):
    name: str
    label: str
    correct: int
    n: int
    value: float
    subset: bool = False  # picked by the annotator's own answers, so not the human score

    def __str__(self) -> str:
        return f"{self.label}: {self.value:.1%} ({self.correct}/{self.n}, n = {self.n})"


class ImportReport(Record):
    format: str
    suite: str
    suite_hash: str | None  # None while the files give no run
    changed: bool
    rows: Tally
    files: list[FileReport]
    runs: list[RunReport]
    figures: list[Figure] = Field(default_factory=list)
    notes: list[str]

    def lines(self) -> list[str]:
        rows = self.rows
        return [
            f"Read {counted(rows.read, 'row')} from {counted(len(self.files), 'file')}: "
            f"{rows.kept:,} kept, {rows.replaced:,} replaced, {rows.set_aside:,} set aside.",
            *(
                f"  {count:,} {kind.replace('_', ' ')}: {reason}"
                for kind, reasons in rows.reasons.items()
                for reason, count in reasons.items()
            ),
            *([f"{counted(len(self.runs), 'run')} in {self.suite}:"] if self.runs else []),
            *(f"  {run}" for run in self.runs),
            *map(str, self.figures),
            *self.notes,
            *([] if self.changed else ["The store already held all of this, so nothing changed."]),
        ]


def _aside(flags: Iterable[str]) -> str:
    text = ", ".join(flags)
    return f" ({text})" if text else ""
