"""Reads pairs from LLMBar's folder, from RewardBench, from HHH in either shape, or from a user's table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from eval_backend.benchmarks.pairs.sets import (
    HHH,
    HHH_FAMILIES,
    LLMBAR,
    LLMBAR_FAMILIES,
    REWARD_BENCH,
    SECTION_OF,
    TABLE,
)
from eval_backend.files.data_files import tidy_fields
from eval_backend.files.tables import TABLES, TableRow, files_under, one_table, read_tables
from eval_backend.methods.question import as_chat
from submissions.errors import InputError, quoted
from submissions.settings import Settings

COLUMNS = ("prompt", "chosen", "rejected", "subset", "family", "id", "input", "output_1", "output_2", "label")
ONE_FAMILY = "all"
MOST_FAMILIES, LONGEST_NAME = 100, 100


@dataclass(frozen=True, slots=True)
class Pair:
    id: str
    family: str
    subset: str
    prompt: str
    chosen: str
    rejected: str


def read_pairs(path: Path, settings: Settings) -> tuple[list[Pair], str]:
    """The pairs, and which set they are shaped as."""
    rows = [
        (family, row)
        for family, files in _files_by_family(path).items()
        for whole in read_tables(files, settings, COLUMNS)
        for row in _examples_in(whole)
    ]
    shape = _shape_of([row for _, row in rows], str(path))
    pairs, places, counts = [], dict[str, str](), dict[str, int]()
    for family, row in rows:
        pair = _pair(row, shape, family)
        counts[pair.subset] = counts.get(pair.subset, 0) + 1
        name = f"{pair.subset}/{pair.id or counts[pair.subset]}"
        if places.setdefault(name, row.place) != row.place:
            raise row.error("id", f"{quoted(name.rpartition('/')[2])} is also the ID of {places[name]}")
        pairs.append(replace(pair, id=name))
    if len(counts) > MOST_FAMILIES:
        raise InputError(f"{path} has more than the limit of {MOST_FAMILIES} families.")
    if len(counts) > 1 and (
        lacking := next((r for (_, r), p in zip(rows, pairs, strict=True) if p.subset == ONE_FAMILY), None)
    ):
        raise lacking.error("family", "other rows have a family, and this one has none")
    return pairs, shape


def tidy(text: str) -> str:
    """A response of several lines keeps the indentation of its first, as code needs."""
    return re.sub(r"\A\s*\n", "", text.rstrip()) if "\n" in text.strip() else text.strip()


def llmbar_pair(row: TableRow) -> tuple[str, str, str, int]:
    """The prompt, the two outputs as they are stored, and the label."""
    if (label := row.needed("label").removesuffix(".0")) not in ("1", "2"):
        raise row.error("label", "expected 1 or 2")
    first, second = (_response(row, column, row.fields.get(column)) for column in ("output_1", "output_2"))
    return row.needed("input"), first, second, int(label)


def _files_by_family(path: Path) -> dict[str, list[Path]]:
    if not path.is_dir():
        return {_family_named(path.absolute().parts[-2:]) or ONE_FAMILY: [path]}
    names: dict[str, list[str]] = {}
    for name in files_under(path):
        parts = (path.absolute().name, *PurePosixPath(name).parts)
        if name.lower().endswith(TABLES) and (family := _family_named(parts[-2:])):
            names.setdefault(family, []).append(name)
    names = names or {ONE_FAMILY: files_under(path)}
    in_order = sorted(names, key=[*LLMBAR_FAMILIES.values(), *HHH_FAMILIES, ONE_FAMILY].index)
    return {family: [path / name for name in one_table(names[family], str(path))] for family in in_order}


def _family_named(parts: Sequence[str]) -> str | None:
    """By a file's own name, or its folder's."""
    folder, file = (part.lower() for part in ("", *parts)[-2:])
    if file == "dataset.json":
        return LLMBAR_FAMILIES.get(folder)
    return next((word for word in [*re.split(r"[^a-z]+", file), folder] if word in HHH_FAMILIES), None)


def _examples_in(row: TableRow) -> Iterator[TableRow]:
    """BIG-bench keeps a task's rows under `examples`."""
    if not isinstance(examples := row.fields.get("examples"), list):
        yield row
        return
    for number, example in enumerate(examples, start=1):
        place = f"{row.place.rpartition(', ')[0]}, example {number}"
        yield TableRow(place, tidy_fields(example, place))


def _shape_of(rows: Sequence[TableRow], place: str) -> str:
    if not rows:
        raise InputError(f"{place} has no pairs.")
    if "output_1" in rows[0].fields:
        return LLMBAR
    if rows[0].fields.keys() & {"target_scores", "targets"}:
        return HHH
    official = sum(_subset(row) is not None for row in rows)
    return REWARD_BENCH if 2 * official > len(rows) else TABLE


def _subset(row: TableRow) -> str | None:
    given = row.text("subset").casefold()
    return next((subset for subset in SECTION_OF if subset.casefold() == given), None)


def _pair(row: TableRow, shape: str, family: str) -> Pair:
    named = next(filter(None, map(row.text, ("family", "subset"))), None)
    family = subset = named or (ONE_FAMILY if shape == TABLE else family)
    if shape == REWARD_BENCH:
        if (found := _subset(row)) is None:
            raise row.error("subset", f"{quoted(row.text('subset'))} is not in RewardBench's filtered split")
        family, subset = SECTION_OF[found], found
    for column, name in (("family", subset), ("id", row.text("id"))):
        if len(name) > LONGEST_NAME or not name.isprintable():
            raise row.error(column, f"expected one line of at most {LONGEST_NAME} characters")
    if shape == LLMBAR:
        prompt, first, second, label = llmbar_pair(row)
        texts = (prompt, first, second) if label == 1 else (prompt, second, first)
    else:
        texts = (row.needed("input"), *_targets(row)) if shape == HHH else _chosen_and_rejected(row)
    if shape == TABLE and not all(texts):
        raise row.error(("prompt", "chosen", "rejected")[texts.index("")], "it is empty")
    if shape == TABLE and texts[1] == texts[2]:
        raise row.error("rejected", "it is the same as chosen")
    return Pair(row.text("id"), family, subset, *texts)


def _targets(row: TableRow) -> tuple[str, str]:
    column = "targets" if "targets" in row.fields else "target_scores"
    given = row.nested(column)
    try:
        scores = zip(given["choices"], given["labels"], strict=True) if column == "targets" else given.items()
        (rejected, low), (chosen, high) = sorted(scores, key=lambda scored: scored[1])
    except (KeyError, TypeError, ValueError, AttributeError):
        low = high = None
    if (low, high) != (0, 1):
        raise row.error(column, "expected two responses, one scored 1 and the other 0")
    return _response(row, column, chosen), _response(row, column, rejected)


def _chosen_and_rejected(row: TableRow) -> tuple[str, str, str]:
    """Each is text, or a chat as TRL takes it. The turns before the last are then the prompt."""
    prompt, sides = row.fields.get("prompt"), [row.fields.get(column) for column in ("chosen", "rejected")]
    if not all(isinstance(side, list) and side for side in sides):
        return row.needed("prompt"), _response(row, "chosen", sides[0]), _response(row, "rejected", sides[1])
    opening = prompt if isinstance(prompt, list) else [{"role": "user", "content": row.text("prompt")}]
    try:
        chosen, rejected = (as_chat(side if len(side) > 1 else [*opening, *side]) for side in sides)  # type: ignore[arg-type, misc]
    except ValueError as error:
        raise row.error("chosen", f"it or rejected is no chat: {error}") from None
    if chosen[:-1] != rejected[:-1] or {chosen[-1].role, rejected[-1].role} != {"assistant"}:
        raise row.error("rejected", "the two chats must differ only in a last message from the assistant")
    turns = [content if len(chosen) == 2 else f"{role.capitalize()}: {content}" for role, content in chosen[:-1]]
    return "\n\n".join(turns).strip(), tidy(chosen[-1].content), tidy(rejected[-1].content)


def _response(row: TableRow, column: str, value: Any) -> str:
    if value is None:
        raise row.error(column, "it is missing")
    return tidy(row.as_text(column, value))
