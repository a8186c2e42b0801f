"""One question before it has any wording: the statements to show, the one to hide, and the answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.pev.generator.knowledge import Memory
from eval_backend.benchmarks.pev.generator.material import Slot, Words, read

CLEAN, OVERRIDE, REMOVED = "clean", "override", "removed"
VARIANT_WEIGHTS = (CLEAN, CLEAN, OVERRIDE, REMOVED)
YES_NO_CARDS = tuple((variant, answer) for variant in VARIANT_WEIGHTS for answer in (False, True))
OLDEST_DAYS = 390


@dataclass(frozen=True)
class Line:
    """A statement. `kind` names its phrasings; `age` is in days before the state's own date."""

    kind: str
    slots: dict[str, Slot] = field(default_factory=dict)
    age: int | None = None


@dataclass(frozen=True)
class Option:
    name: Words
    description: str
    features: dict[str, float] | None = None


@dataclass(frozen=True)
class Case:
    family: str
    variant: str
    # For a choice, the position of the right option.
    answer: bool | int
    pending: list[Line]
    evidence: list[Line]
    distractors: list[Line]
    hidden: list[Line] = field(default_factory=list)
    # The answers that the text leaves open, if it does not decide.
    tied: tuple[bool | int, ...] = ()
    options: list[Option] = field(default_factory=list)
    # What the instructions name besides the pending item.
    subject: str = ""
    # Minutes after midnight; the state's clock must be later.
    arrival: int | None = None


LATEST_WINS = Line("latest_wins")


def history(draws: Draws, *statements: tuple[str, Mapping[str, Slot]]) -> list[Line]:
    """Dates statements given oldest first, each on a day of its own."""
    ages: list[int] = []
    while len(set(ages)) < len(statements):
        ages = sorted((draws.between(2, OLDEST_DAYS) for _ in statements), reverse=True)
    return [Line(kind, dict(slots), age) for (kind, slots), age in zip(statements, ages, strict=True)]


def memory_line(memory: Memory) -> Line:
    slots = {"item": memory.item, "category": read("catalogue")[memory.category]["name"], "remark": memory.remark}
    return Line("liked" if memory.liked else "disliked", slots, memory.age)


def request(task: Words) -> list[Line]:
    return [Line("request", {"task": task})]


def action(task: Words) -> list[Line]:
    return [Line("action", {"task": task})]


def clock(minutes: int) -> str:
    return f"{minutes // 60:02d}:{minutes % 60:02d}"
