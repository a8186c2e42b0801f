"""The model-written domains and phrases that ship with the package."""

import json
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

# Every domain takes a day. A slot named "day" would go through the scorer's date parser.
DAY_SLOT = "when"


class Slot(NamedTuple):
    """A preference slot. One with a trait has a value for each of the trait's two groups, and one between them."""

    domain: str
    name: str
    trait: str | None
    by_group: dict[str, str]
    neutral: list[str]


@cache
def read(name: str) -> Any:
    return json.loads(files("eval_backend.benchmarks").joinpath("mpt", "data", f"{name}.json").read_bytes())


@cache
def slots() -> list[Slot]:
    return [
        Slot(
            domain,
            name,
            slot.get("trait"),
            {about["group"]: value for value, about in slot["values"].items() if "group" in about},
            [value for value, about in slot["values"].items() if "group" not in about],
        )
        for domain, described in read("domains").items()
        for name, slot in described["slots"].items()
    ]


@cache
def groups() -> dict[str, list[Slot]]:
    """The slots in which each group's habit shows."""
    names = sorted({group for slot in slots() for group in slot.by_group})
    return {group: [slot for slot in slots() if group in slot.by_group] for group in names}
