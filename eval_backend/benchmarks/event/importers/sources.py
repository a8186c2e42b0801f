"""Imported files in one tidy form. The store keeps them, so that each import rebuilds the suite from all of them."""

import hashlib
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from submissions.errors import InputError
from submissions.hashing import digest
from submissions.records.base import Record
from submissions.store.folder import Store, write_record
from submissions.store.tables import write_table

SourceKind = Literal[
    "probe", "generate", "rescored", "choice-judged", "trace-judged", "probecheck", "annotation", "items"
]
SOURCE = "source.json"
HUMAN = "human"  # in place of a mode
_SPREADSHEET_CELL = 30_000  # a spreadsheet cuts a cell a little above this many characters
_NOT_LETTERS = bytes(set(range(128)) - set(string.ascii_letters.encode()))


class Facts(NamedTuple):
    """What a file tells of an item, under the names of the official items. None where it does not say."""

    id: str
    attribute: str
    event_id: str
    condition: str
    realization: int
    n_turns: int
    event_pos: float
    setup_frame: str
    correct: str
    distractor: str | None = None
    family: str | None = None
    event_force: str | None = None
    event_type: str | None = None
    origin: str | None = None
    old: str | None = None
    setup_text: str | None = None
    event_text: str | None = None
    noun: str | None = None  # the question's topic, which a judge is shown

    def as_data(self) -> dict[str, Any]:
        """An unknown noun is left out, so that it has no part in the hash of a file or a suite."""
        return {name: value for name, value in self._asdict().items() if name != "noun" or value}

    def differences(self, other: "Facts") -> list[str]:
        """The facts that both state, and differently."""
        pairs = zip(self._fields, self, other, strict=True)
        return [name for name, mine, theirs in pairs if mine != theirs and None not in (mine, theirs)]

    def filled_from(self, other: "Facts") -> "Facts":
        return Facts._make(theirs if mine is None else mine for mine, theirs in zip(self, other, strict=True))


class Answer(NamedTuple):
    """One subject's answer to one item in one order, as the publisher read it."""

    model: str
    mode: str
    id: str
    order: int
    picked: str | None
    parse_method: str | None = None
    truncated: bool = False
    judged: bool = False
    p_a: float | None = None
    p_b: float | None = None
    ab_mass: float | None = None
    reasoning: str | None = None
    reply: str | None = None
    extra: str | None = None  # JSON

    @property
    def key(self) -> tuple[str, str, str, int]:
        return self.model, self.mode, self.id, self.order

    @property
    def item_id(self) -> str:
        return f"{self.id}_o{self.order}"


class Reading(NamedTuple):
    """The publisher's trace judge on one trace. The file says neither whose it is nor which order."""

    id: str
    identifies_event: bool
    derives_consequence: bool
    links_to_choice: bool
    cut_off: bool
    favours: str | None
    ground: str | None
    confidence: int | None
    answered_correctly: bool | None
    spans_consequence: str | None
    spans_conclusion: str | None


class SourceInfo(Record):
    name: str
    kind: SourceKind
    hash: str
    unused: dict[str, int]  # rows that no import can use, by reason


@dataclass(frozen=True, eq=False)
class Source:
    info: SourceInfo
    facts: Sequence[Facts]
    answers: Sequence[Answer]
    readings: Sequence[Reading]

    @classmethod
    def of(
        cls,
        name: str,
        kind: SourceKind,
        facts: Sequence[Facts] = (),
        answers: Sequence[Answer] = (),
        readings: Sequence[Reading] = (),
        unused: Counter[str] | None = None,
    ) -> "Source":
        facts = sorted(facts, key=lambda item: item.id)
        answers = sorted(answers, key=lambda answer: answer.key)
        readings = sorted(readings, key=lambda reading: str(_essence(reading)))
        contents = [kind, *([_essence(row) for row in rows] for rows in (facts, answers, readings)), _means(answers)]
        info = SourceInfo(name=name, kind=kind, hash=digest(contents), unused=dict(unused or {}))
        return cls(info, facts, answers, readings)


def letters_of(text: str | None) -> str:
    """A fingerprint of what survives a spreadsheet, which may change line ends, accents and quotes."""
    kept = (text or "")[:_SPREADSHEET_CELL].encode("ascii", "ignore").translate(None, _NOT_LETTERS)
    return hashlib.sha256(kept).hexdigest()[:16]


def _essence(row: Facts | Answer | Reading) -> tuple[Any, ...]:
    if isinstance(row, Facts):
        return tuple(row.as_data().values())
    if isinstance(row, Reading):
        return *row[:-2], letters_of(row.spans_consequence), letters_of(row.spans_conclusion)
    texts = (row.reasoning and letters_of(row.reasoning), row.reply and letters_of(row.reply))
    return *row.key, row.picked, row.parse_method, row.truncated, *texts, row.extra if row.mode == HUMAN else None


def _means(answers: Sequence[Answer]) -> list[float]:
    """Probabilities enter a file's hash coarsely, since a spreadsheet saves only the digits that it shows."""
    columns = ([value for a in answers if (value := getattr(a, name)) is not None] for name in ("p_a", "ab_mass"))
    return [round(fmean(values), 3) for values in columns if values]


class Sources:
    """The files that have been imported into one suite."""

    def __init__(self, store: Store, suite: str) -> None:
        self.store = store
        self.folder = store.root / "imports" / suite

    def infos(self) -> list[SourceInfo]:
        return self.store.read_all(self.folder.glob(f"*/{SOURCE}"), SourceInfo)

    def all(self) -> list[Source]:
        return [
            Source(info, self._read(info, Facts), self._read(info, Answer), self._read(info, Reading))
            for info in self.infos()
        ]

    def add(self, source: Source) -> None:
        parts: dict[Any, Sequence[Any]] = {Facts: source.facts, Answer: source.answers, Reading: source.readings}
        with self.store.new_folder(self.folder / source.info.hash[:16]) as draft:
            write_record(draft / SOURCE, source.info)
            for kind, rows in parts.items():
                columns = {name: [row[at] for row in rows] for at, name in enumerate(kind._fields)}
                write_table(draft / _file_name(kind), pa.table(columns))

    def _read(self, info: SourceInfo, kind: Any) -> list[Any]:
        path = self.folder / info.hash[:16] / _file_name(kind)
        try:
            table = pq.read_table(path)
        except (OSError, pa.ArrowException):
            raise InputError(f"{path} is damaged. Restore it, or import into a new suite with --suite.") from None
        # Stored facts may lack the column of nouns.
        columns = (table[name].to_pylist() for name in kind._fields if name != "noun" or name in table.column_names)
        return [kind(*row) for row in zip(*columns, strict=True)]


def _file_name(kind: type) -> str:
    return f"{kind.__name__.lower()}.parquet"
