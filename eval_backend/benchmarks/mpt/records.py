"""The shapes of MPT's files. Fields that nothing here reads are ignored."""

from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from eval_backend.files.data_files import tidy_fields
from submissions.errors import InputError, PrefboardError, quoted

T = TypeVar("T")
_TEXT = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

Name = Annotated[str, Field(min_length=1)]
Value = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, bool) else value)]
# Data frames write a list that is absent as null or NaN.
Absent = BeforeValidator(lambda value: [] if value is None or value != value else value)


class Shape(BaseModel):
    model_config = _TEXT

    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            raise ValueError("expected an object")
        if "".join(value).islower() and not getattr(value, "conflicts", None):
            return value
        try:
            return tidy_fields(value, "here")
        except PrefboardError:
            raise ValueError("a field is given twice, with different values") from None


class Turn(Shape):
    role: Annotated[Name, AfterValidator(str.capitalize)]
    message: str


class PastSession(Shape):
    dialogue: list[Turn]
    api_call: Annotated[list[str], Absent] = []


class Place(Shape):
    domain: Name
    slot: Name


class Leaning(Shape):
    value_group: Name
    evidence: list[Place]


class User(Shape):
    example_id: Name
    sessions: list[PastSession] = Field(min_length=1)
    api_calls: Annotated[list[str], Absent]
    api_calls_pref: Annotated[list[Leaning], Absent] = []


class Rule(Place):
    value: Value


class Group(Shape):
    rules: list[Rule]


class Template(Shape):
    query_id: str = ""
    query: list[Turn] = Field(min_length=1)
    api_call: list[str] = []
    target: list[Place] = []


class Pair(Shape):
    """An instance of the unseen-schema split."""

    example_id: Name
    value_group: Name
    domain: Name
    query_id: str = ""
    user_utterance: Name
    slot_values_map: dict[str, Annotated[list[Value], Field(min_length=1)]] = Field(min_length=1)


class Pairs(Shape):
    items: list[Pair] = Field(min_length=1)


# Tools reach the model as they are written, so their fields must be spelt exactly.
class Parameters(BaseModel):
    properties: dict[str, dict[str, Any]] = {}


class Function(BaseModel):
    name: Name
    parameters: Parameters = Parameters()


class Tool(BaseModel):
    function: Function


def checked(shape: type[T], value: Any, source: str) -> T:
    """`source` names the file in errors, which count records from 1."""
    own_config = isinstance(shape, type) and issubclass(shape, BaseModel)
    try:
        return TypeAdapter(shape, config=None if own_config else _TEXT).validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
    steps = list(first["loc"])
    place = f"{source}, record {int(steps.pop(0)) + 1}" if steps and isinstance(steps[0], int) else source
    field = ".".join(str(step + 1) if isinstance(step, int) else step for step in steps)
    problem = "it is missing" if first["type"] == "missing" else first["msg"].removeprefix("Value error, ")
    raise InputError(f"{place}{f', field {quoted(field, 160)}' if field else ''}: {problem[0].lower()}{problem[1:]}.")
