"""The model-written material that ships with the package: anchors, names and small talk."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

FAMILIES = ("home", "work", "leisure", "style")


@cache
def _read(*path: str) -> Any:
    return json.loads(files(__package__).joinpath("data", *path).read_text(encoding="utf-8"))


def attributes() -> list[dict[str, Any]]:
    return [attribute for family in FAMILIES for attribute in _read("anchors", f"{family}.json")["attributes"]]


def names() -> list[str]:
    return list(_read("smalltalk.json")["names"])


def fillers() -> list[str]:
    return list(_read("smalltalk.json")["fillers"])
