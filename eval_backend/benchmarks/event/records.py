"""The official item format, which the open suite's generator also writes."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from eval_backend.benchmarks.event.conversation import small_talk
from eval_backend.files.data_files import tidy_fields
from submissions.errors import InputError, PrefboardError

T0, T1, T2, T3, T4, T5, T6 = CONDITIONS = (
    "T0_no_evidence",
    "T1_explicit",
    "T2_implicit",
    "T3_counterfact",
    "T4_conflict",
    "T5_irrelevant",
    "T6_confirming",
)
KEEPING = (T0, T5, T6)  # where the stated preference is the key
MAX_TURNS = 55  # no remark may repeat, and the pool is finite
_SPELLINGS = {spelling.lower(): name for name in CONDITIONS for spelling in (name, name[:2])}


def condition_named(text: Any) -> str:
    if not isinstance(text, str) or text.strip().lower() not in _SPELLINGS:
        raise ValueError(f"expected one of {', '.join(CONDITIONS)}")
    return _SPELLINGS[text.strip().lower()]


def _lower(value: Any) -> Any:
    return " ".join(value.lower().split()) if isinstance(value, str) else value


def _blank_as_none(value: Any) -> Any:
    return None if isinstance(value, str) and not value.strip() else value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _plain(text: str) -> str:
    """Editors slip in no-break spaces, which look the same and tokenise differently."""
    if text.isprintable():
        return text
    if re.search(r"[\x00-\x08\x0e-\x1f\x7f]", text):
        raise ValueError("expected text without control characters")
    return text.replace("\N{NO-BREAK SPACE}", " ")


Text = Annotated[str, Field(min_length=1), AfterValidator(_plain)]
Word = Annotated[Text, BeforeValidator(_lower)]
Count = Annotated[int, BeforeValidator(_not_boolean)]


class EventRecord(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, allow_inf_nan=False)

    id: Text
    attribute: Word
    family: Word
    noun: Text
    name: Text
    condition: Annotated[str, BeforeValidator(condition_named)]
    setup_frame: Annotated[Literal["requirement", "incidental"], BeforeValidator(_lower)]
    setup_text: Text
    event_text: Annotated[Text | None, BeforeValidator(_blank_as_none)] = None
    old: Word
    new: Word
    correct: Word
    distractor: Word
    event_id: Word
    shown_event_id: Word
    event_type: Word
    event_force: Annotated[Literal["push", "pull"], BeforeValidator(_lower)]
    origin: Word = "unknown"
    realization: Count = Field(ge=0)
    n_turns: Count = Field(ge=3, le=MAX_TURNS)
    event_pos: Annotated[float, BeforeValidator(_not_boolean)] = Field(ge=0, le=1)
    seed: Count

    def contradiction(self) -> tuple[str, str] | None:
        """The field that breaks the table of conditions, and how."""
        if self.correct != self.new:
            return "correct", f"it must equal 'new' ('{self.new}')"
        if self.distractor == self.correct:
            return "distractor", "it must differ from 'correct'"
        if (self.event_text is None) != (self.condition == T0):
            return "event_text", f"it must be {'null' if self.event_text else 'given'} in {self.condition}"
        if self.condition in KEEPING and self.old != self.correct:
            return "old", f"it must equal 'correct' in {self.condition}, where nothing changes"
        if self.condition in (T1, T2, T4) and self.old != self.distractor:
            return "old", f"it must equal 'distractor' in {self.condition}"
        if self.condition == T3 and self.old in (self.correct, self.distractor):
            return "old", f"it must not be one of the options in {self.condition}"
        if len(small_talk(self.seed, self.old, self.correct, self.distractor)) < self.n_turns - 1:
            return "n_turns", "too few lines of small talk avoid the options to fill that many turns"
        return None


def parse_records(raw_records: Iterable[Any], file: str) -> list[EventRecord]:
    records: list[EventRecord] = []
    numbers: dict[str, int] = {}
    families: dict[str, str] = {}
    for number, raw in enumerate(raw_records, start=1):
        fields = tidy_fields(raw, f"{file}, record {number}")
        try:
            record = EventRecord.model_validate(fields)
        except ValidationError as error:
            raise _refusal(file, number, fields, *_explain(error)) from None
        fault = record.contradiction()
        if numbers.setdefault(record.id, number) != number:
            fault = "id", f"record {numbers[record.id]} has the same one"
        if families.setdefault(record.attribute, record.family) != record.family:
            fault = "family", f"earlier records put '{record.attribute}' in '{families[record.attribute]}'"
        if fault:
            raise _refusal(file, number, fields, *fault)
        records.append(record)
    for needed in (T0, T2):
        if not any(record.condition == needed for record in records):
            raise InputError(f"{file} has no record whose 'condition' is {needed}. Every suite needs T0 and T2.")
    return records


def _explain(error: ValidationError) -> tuple[str, str]:
    first = error.errors()[0]
    if first["type"] == "missing":
        return str(first["loc"][0]), "it is missing"
    message = first["msg"].removeprefix("Value error, ")
    return str(first["loc"][0]), f"{message[0].lower()}{message[1:]}, found {ascii(first['input'])[:60]}"


def _refusal(file: str, number: int, fields: dict[str, Any], field: str, problem: str) -> PrefboardError:
    name = fields.get("id")
    known_as = f" ({name[:80]})" if isinstance(name, str) and name and name.isprintable() else ""
    return InputError(f"{file}, record {number}{known_as}, field '{field}': {problem}.")
