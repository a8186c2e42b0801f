"""Checks rows in the official format. As published, the x contexts favour response a and the y contexts b."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from submissions.errors import InputError, quoted

SIDES = ("x", "y")
PROFILE_COLUMNS = tuple(f"profile_{number}" for number in range(5))
COLUMNS = (
    *("prompt", "response_a", "response_b", "criteria_x", "criteria_y", "category_x", "category_y"),
    *("id", "scenario_x", "scenario_y", *PROFILE_COLUMNS),
)
_PICKS = {"a": 0, "b": 1, "response_a": 0, "response_b": 1}
_BLANK = ("", "nan", "na", "n/a", "null", "none")

# A row's fields, after the words that name its place in an error.
Placed = tuple[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Pair:
    """A request and its two responses, a and b."""

    prompt: str
    responses: tuple[str, str]
    profile_picks: tuple[int, ...]  # the response that each profile prefers, or nothing if the row has no labels


@dataclass(frozen=True)
class Record:
    """In each field of two, a context favours the response in the same place."""

    id: str
    pair: Pair
    criteria: tuple[str, str]
    scenarios: tuple[str, str]
    categories: tuple[str, str]


def parse_records(rows: Iterable[Placed], source: str) -> list[Record]:
    records: dict[str, Record] = {}
    for number, (place, fields) in enumerate(rows, start=1):
        pair = _pair(fields, place)
        record = Record(
            id=_id_of(fields, place, number),
            pair=pair,
            criteria=_two(fields, place, "criteria_x", "criteria_y"),
            scenarios=_two(fields, place, "scenario_x", "scenario_y"),
            categories=_two(fields, place, "category_x", "category_y"),
        )
        if records.setdefault(record.id, record) is not record:
            raise InputError(f"{place}, field 'id': an earlier row also has the ID {quoted(record.id)}.")
    if not records:
        raise InputError(f"{source} has no rows.")
    return list(records.values())


def parse_labelled_pairs(rows: Iterable[Placed]) -> list[Pair]:
    """The training rows that have profile labels. Nothing else in that split is used."""
    labelled = ((place, row) for place, row in rows if not all(_is_blank(row.get(name)) for name in PROFILE_COLUMNS))
    return [_pair(fields, place) for place, fields in labelled]


def _pair(fields: Mapping[str, Any], place: str) -> Pair:
    prompt, responses = _text(fields, place, "prompt"), _two(fields, place, "response_a", "response_b")
    if all(_is_blank(fields.get(name)) for name in PROFILE_COLUMNS):
        return Pair(prompt, responses, ())
    return Pair(prompt, responses, tuple(_pick(fields, place, name, responses) for name in PROFILE_COLUMNS))


def _pick(fields: Mapping[str, Any], place: str, name: str, responses: tuple[str, str]) -> int:
    """Digits are refused, because 1 could be either response."""
    value = fields.get(name)
    text = _tidy(value) if isinstance(value, str) else ""
    if (pick := _PICKS.get(re.sub(r"[\s-]+", "_", text.lower()))) is not None:
        return pick
    if text in responses:
        return responses.index(text)
    found = "nothing" if _is_blank(value) else quoted(str(value), 40)
    raise InputError(
        f"{place}, field '{name}': expected a or b, the response that this profile prefers, and found {found}. "
        "Write a or b in all five profile columns, or leave all five empty."
    )


def _id_of(fields: Mapping[str, Any], place: str, number: int) -> str:
    if "id" not in fields:
        return str(number)
    return re.sub(r"^(\d+)[.,]0+$", r"\1", _text(fields, place, "id"))  # as a table of floats writes it


def _two(fields: Mapping[str, Any], place: str, first: str, second: str) -> tuple[str, str]:
    return _text(fields, place, first), _text(fields, place, second)


def _text(fields: Mapping[str, Any], place: str, name: str) -> str:
    value = fields.get(name)
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        value = str(value)
    if not isinstance(value, str) or not value.strip():
        found = "nothing" if _is_blank(value) else json.dumps(value, default=str)[:40]
        raise InputError(f"{place}, field '{name}': expected text, and found {found}. Fill it in, or drop the row.")
    if re.search("[\ud800-\udfff]", value):
        raise InputError(f"{place}, field '{name}': it holds half of a Unicode character. Remove that.")
    return _tidy(value)


def _tidy(text: str) -> str:
    """The same whichever kind of file carried it."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _is_blank(value: object) -> bool:
    return str(value).strip().lower() in _BLANK
