"""The Parquet tables of a store: a split's items, the chats made from them, and a run's rows."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import pyarrow as pa
import pyarrow.parquet as pq

Outcome = Literal["correct", "wrong", "tie", "unparsed", "cut_off", "too_long", "error", "unscored"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
ANSWERED: tuple[Outcome, ...] = ("correct", "wrong", "tie")

FACET_PREFIX = "facet_"
METHOD = "method"  # in a row's `extra`: a method's own `panels`, and its `work`
# Opening one item reads one group, so groups of long text are small.
TEXT_GROUP_ROWS = 256
GROUP_ROWS = 4096


class Mark(NamedTuple):
    """A passage of the prompt to point out to a reader."""

    label: str
    text: str


class Panel(NamedTuple):
    """A table of plain text that a benchmark shows with an item, or with one run's answer to it."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    folded: bool = False
    outcomes: Sequence[Outcome | None] = ()  # one for each row, where rows are right or wrong


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    family: str
    cluster: str
    facets: dict[str, str]
    options: tuple[str, ...]  # as displayed
    gold: str
    text: str  # what tells this item from others, for lists and search
    marks: tuple[Mark, ...]
    twins: str  # shared by items that differ only in the card's twin facet
    data: dict[str, Any]  # the benchmark's own record
    panels: tuple[Panel, ...] = ()


# Not frozen, which would triple the cost of making one: a suite's baselines make half a million.
@dataclass(slots=True)
class Row:
    """One run's result on one item, which adds `num` and `den` to its family's ratio."""

    id: str
    outcome: Outcome
    num: float
    den: float
    answer: str | None = None
    confidence: float | None = None
    probs: Sequence[float] | None = None  # over the item's options
    logprobs: Sequence[float] | None = None  # of the options' labels, over the whole vocabulary
    reply: str | None = None
    reasoning: str | None = None
    parse_method: str | None = None
    tags: Sequence[str] = ()
    note: str | None = None  # why there is no answer
    # The board shows two keys: `panels`, and `messages`, the chat as sent where it depends on earlier rounds.
    extra: dict[str, Any] = field(default_factory=dict)

    @property
    def panels(self) -> list[Panel]:
        """The benchmark's, then the method's."""
        return [Panel(*each) for part in (self.extra, self.extra.get(METHOD, {})) for each in part.get("panels", ())]


_ROW_COLUMNS = {
    "id": pa.string(),
    "outcome": pa.string(),
    "num": pa.float64(),
    "den": pa.float64(),
    "answer": pa.string(),
    "confidence": pa.float64(),
    "probs": pa.list_(pa.float64()),
    "logprobs": pa.list_(pa.float64()),
    "reply": pa.string(),
    "reasoning": pa.string(),
    "parse_method": pa.string(),
    "tags": pa.list_(pa.string()),
    "note": pa.string(),
}
_CHATS = pa.schema({"id": pa.string(), "messages": pa.list_(pa.struct({"role": pa.string(), "content": pa.string()}))})


def items_table(items: Sequence[Item]) -> pa.Table:
    columns: dict[str, Any] = {
        name: [getattr(item, name) for item in items]
        for name in ("id", "family", "cluster", "options", "gold", "text", "twins")
    }
    columns["options"] = pa.array(columns["options"], pa.list_(pa.string()))  # even where no item has any
    columns["marks"] = _as_json([item.marks for item in items])
    columns["data"] = _as_json([item.data for item in items])
    if any(item.panels for item in items):
        columns["panels"] = _as_json([item.panels for item in items])
    for facet in items[0].facets:
        columns[FACET_PREFIX + facet] = [item.facets[facet] for item in items]
    return pa.table(columns)


def _as_json(values: Sequence[object]) -> list[str]:
    """An object that several items share is encoded once."""
    texts = {key: json.dumps(value) for key, value in {id(value): value for value in values}.items()}
    return [texts[id(value)] for value in values]


def item_from(record: dict[str, Any]) -> Item:
    return Item(
        **{name: record[name] for name in ("id", "family", "cluster", "gold", "text", "twins")},
        facets={name.removeprefix(FACET_PREFIX): record[name] for name in record if name.startswith(FACET_PREFIX)},
        options=tuple(record["options"]),
        marks=tuple(Mark(*mark) for mark in json.loads(record["marks"])),
        data=json.loads(record["data"]),
        panels=tuple(Panel(*panel) for panel in json.loads(record.get("panels") or "[]")),
    )


def rows_table(rows: Sequence[Row]) -> pa.Table:
    columns = {name: pa.array(list(map(attrgetter(name), rows)), kind) for name, kind in _ROW_COLUMNS.items()}
    extra = [json.dumps(row.extra, allow_nan=False) if row.extra else None for row in rows]
    return pa.table({**columns, "extra": pa.array(extra, pa.string())})


def row_from(record: dict[str, Any]) -> Row:
    return Row(**{name: record[name] for name in _ROW_COLUMNS}, extra=json.loads(record["extra"] or "{}"))


def write_table(path: Path, table: pa.Table, group_rows: int = GROUP_ROWS) -> None:
    # A dictionary of values that never repeat only slows the reader.
    repeating = [name for name in table.column_names if name not in ("id", "position", "confidence")]
    pq.write_table(table, path, compression="zstd", row_group_size=group_rows, use_dictionary=repeating)


def write_chats(path: Path, chats: Iterable[tuple[str, Sequence[tuple[str, str]]]]) -> None:
    """Streams (item ID, messages) pairs, since a split's prompts can run to hundreds of megabytes."""
    remaining = iter(chats)
    with pq.ParquetWriter(path, _CHATS, compression="zstd", use_dictionary=False, write_statistics=False) as writer:
        while group := list(islice(remaining, TEXT_GROUP_ROWS)):
            columns = [[item_id for item_id, _ in group], [[tuple(turn) for turn in chat] for _, chat in group]]
            writer.write_table(pa.table(columns, schema=_CHATS))
