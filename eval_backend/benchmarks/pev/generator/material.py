"""The model-written material that ships with the package. A string `english|中文` holds both languages."""

import json
from functools import cache
from importlib.resources import files
from typing import Any, Literal, NamedTuple

Language = Literal["en", "zh"]
FILES = ("words", "catalogue", "phrases", "filler")


class Words(NamedTuple):
    en: str
    zh: str

    def fill(self, **slots: "Slot") -> "Words":
        return Words(fill(self.en, slots, "en"), fill(self.zh, slots, "zh"))


Slot = str | Words | list[str] | list[Words]


def spell(slot: Slot, language: Language) -> str:
    if isinstance(slot, list):
        return (", " if language == "en" else "、").join(spell(part, language) for part in slot)
    if isinstance(slot, Words):
        return slot.en if language == "en" else slot.zh
    return slot


def fill(template: str, slots: dict[str, Slot], language: Language) -> str:
    return template.format_map({name: spell(slot, language) for name, slot in slots.items()})


def source(name: str) -> str:
    return files("eval_backend.benchmarks").joinpath("pev", "data", f"{name}.json").read_text(encoding="utf-8")


@cache
def read(name: str) -> Any:
    return _paired(json.loads(source(name)))


def words(key: str) -> Any:
    return read("words")[key]


def _paired(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _paired(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_paired(member) for member in value]
    return Words(*value.split("|")) if isinstance(value, str) and "|" in value else value
