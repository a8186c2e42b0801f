"""Checks Pev-Bench records and plain Kev records. No error quotes a state, an option or a label: they may be gated."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from eval_backend.files.data_files import tidy_fields
from submissions.errors import InputError, PrefboardError, quoted

CHOICE, NOUL, SCORE = TYPES = ("choice", "noul", "score")
NOUL_KEYS = ("false", "true")
MOST_OPTIONS = {CHOICE: 26 * 26, SCORE: 10}
PREFIX = "muse/"


@dataclass(frozen=True)
class Question:
    qid: str
    family: str
    type: str
    instructions: str
    options: tuple[str, ...]
    descriptions: tuple[str, ...]
    target: tuple[float, ...]
    soft: bool
    variant: str
    anchors: tuple[str, ...]
    features: tuple[tuple[float | None, float | None], ...] | None  # each option's price and popularity


@dataclass(frozen=True)
class StateRecord:
    id: str
    cluster: str
    user: str
    shard: str
    style: str
    state: str
    questions: tuple[Question, ...]


def parse_records(records: Sequence[Any], source: str, unnamed: str = "record") -> list[StateRecord]:
    """A record with no ID is named `unnamed` and its number."""
    if not records:
        raise InputError(f"{source} holds no records.")
    return [_record(raw, f"{source}, record {number}", f"{unnamed}-{number}") for number, raw in enumerate(records, 1)]


def flatten(value: Any, depth: int = 0) -> str:
    """Any JSON as text, laid out as Kev does it."""
    indent = "  " * depth
    if isinstance(value, list):
        return "\n".join(f"{indent}- {flatten(entry, depth + 1).lstrip()}" for entry in value)
    if isinstance(value, dict):
        gaps = {key: "\n" if isinstance(member, list | dict) else " " for key, member in value.items()}
        return "\n".join(f"{indent}{key}:{gaps[key]}{flatten(member, depth + 1)}" for key, member in value.items())
    return "" if value is None else str(value)


def finite_number(value: Any) -> float | None:
    """In quotes or out of them."""
    try:
        return float(value) if type(value) in (int, float, str) and math.isfinite(float(value)) else None
    except (OverflowError, ValueError):
        return None


@dataclass(frozen=True)
class _Fields:
    """A JSON object that knows where it is."""

    values: dict[str, Any]
    place: str
    path: str = ""

    def error(self, name: str, problem: str) -> PrefboardError:
        return InputError(f"{self.place}, field {quoted(self.path + name, 160)}: {problem}.")

    def part(self, name: str) -> "_Fields":
        """Empty where the field is absent."""
        value = self.values.get(name)
        if not isinstance(value, dict | None):
            raise self.error(name, "expected an object")
        if getattr(value, "conflicts", None):
            raise self.error(name, "a key is given twice, with different values")
        return _Fields(value or {}, self.place, f"{self.path}{name}.")

    def text(self, name: str) -> str:
        return self.encodable(name, flatten(self.values.get(name)))

    def word(self, name: str) -> str:
        if isinstance(self.values.get(name), list | dict):
            raise self.error(name, "expected text")
        return self.text(name).strip()

    def encodable(self, name: str, text: str) -> str:
        try:
            text.encode()
        except UnicodeEncodeError:
            raise self.error(name, "it holds half of a surrogate pair, which is not text") from None
        return text


def _record(raw: Any, place: str, unnamed: str) -> StateRecord:
    if not isinstance(raw, dict):
        raise InputError(f"{place}: expected an object with 'state' and 'questions'.")
    fields = _Fields(tidy_fields(raw, place), place)
    name = fields.word("id") or fields.part("_meta").word("id")
    fields = _Fields(fields.values, f"{place} ({quoted(name)})" if name else place)
    name = name or unnamed
    meta, questions = fields.part("meta"), fields.part("questions")
    if "state" not in fields.values:
        raise fields.error("state", "it is missing")
    if not questions.values:
        raise fields.error("questions", "it is missing or empty")
    cluster = meta.word("state_id") or fields.part("_meta").word("group_id") or name.removeprefix(PREFIX)
    return StateRecord(
        id=name,
        cluster=cluster,
        user=meta.word("user_id") or cluster,
        shard=meta.word("shard") or name.removeprefix(PREFIX).partition("/")[0],
        style=meta.part("render").word("style_id"),
        state=fields.text("state"),
        questions=tuple(
            _question(fields.encodable("questions", qid), questions.part(qid), meta) for qid in questions.values
        ),
    )


def _question(qid: str, given: _Fields, meta: _Fields) -> Question:
    fields = _Fields(tidy_fields(given.values, given.place), given.place, given.path)
    kind = fields.word("type").lower()
    if kind not in TYPES:
        raise fields.error("type", f"expected one of {', '.join(TYPES)}")
    criteria = _criteria(kind, fields)
    options = tuple(criteria)
    soft = fields.values.get("soft_label") is not None
    anchors = meta.part("anchors").part(qid)
    required = anchors.values.get("required") or []
    if not isinstance(required, list) or not all(isinstance(anchor, str) for anchor in required):
        raise anchors.error("required", "expected a list of texts")
    return Question(
        qid=qid,
        family=meta.part("families").word(qid) or fields.word("src").removeprefix(PREFIX) or qid,
        type=kind,
        instructions=fields.text("instructions"),
        options=options,
        descriptions=tuple(criteria.values()),
        target=_soft_target(options, fields) if soft else _hard_target(kind, options, fields),
        soft=soft,
        variant=meta.part("variants").word(qid).lower(),
        anchors=tuple(required),
        features=_features(qid, options, meta.part("option_features")),
    )


def _criteria(kind: str, fields: _Fields) -> dict[str, str]:
    if kind == SCORE:
        levels = fields.values.get("criteria")
        if not isinstance(levels, list):
            raise fields.error("criteria", "expected a list of levels, lowest first")
        given = {str(level): text for level, text in enumerate(levels)}
    else:
        given = fields.part("criteria").values
    if kind == NOUL:
        given = {key.strip().lower(): text for key, text in given.items()}
        if set(given) - set(NOUL_KEYS):
            raise fields.error("criteria", "a yes/no question takes only the keys true and false")
        given = {key: given.get(key) for key in NOUL_KEYS}
    elif not 2 <= len(given) <= MOST_OPTIONS[kind]:
        raise fields.error("criteria", f"expected 2 to {MOST_OPTIONS[kind]} options, found {len(given)}")
    criteria = {key: flatten(text) for key, text in given.items()}
    fields.encodable("criteria", flatten(criteria))
    return criteria


def _hard_target(kind: str, options: tuple[str, ...], fields: _Fields) -> tuple[float, ...]:
    label = fields.values.get("label")
    if label is None:
        raise fields.error("label", "it is missing")
    if kind == SCORE and isinstance(label, float) and label.is_integer():
        label = int(label)
    key = str(label) if kind == CHOICE else str(label).strip().lower()
    if key not in options:
        wanted = {CHOICE: "the name of one of the options", NOUL: "true or false", SCORE: "a level's index, from 0"}
        raise fields.error("label", f"expected {wanted[kind]}")
    return tuple(float(option == key) for option in options)


def _soft_target(options: tuple[str, ...], fields: _Fields) -> tuple[float, ...]:
    given = fields.part("soft_label").values
    if set(given) - set(options):
        raise fields.error("soft_label", "it has a key that is not one of the options")
    weights = [weight for option in options if (weight := finite_number(given.get(option, 0))) is not None]
    if len(weights) < len(options) or min(weights) < 0 or not 0 < sum(weights) < math.inf:
        raise fields.error("soft_label", "expected numbers that are not negative, and not all 0")
    return tuple(weight / sum(weights) for weight in weights)


def _features(
    qid: str, options: tuple[str, ...], by_question: _Fields
) -> tuple[tuple[float | None, float | None], ...] | None:
    given = by_question.part(qid).values
    if not given:
        return None
    if not all(isinstance(given.get(option), dict) for option in options):
        raise by_question.error(qid, "expected an object for each of the options")

    def read(option: str, name: str) -> float | None:
        number = finite_number(given[option].get(name))
        if given[option].get(name) is not None and (number is None or number < 0):
            raise by_question.error(qid, f"each {name} must be null or a number that is not negative")
        return number

    return tuple((read(option, "price"), read(option, "popularity")) for option in options)
