"""The model-written material that ships with the package: anchors, names and small talk."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from submissions.records.suite import VAL

FAMILIES = ("home", "work", "leisure", "style")


@cache
def _read(*path: str) -> Any:
    return json.loads(files(__package__).joinpath("data", *path).read_text(encoding="utf-8"))


def attributes() -> list[dict[str, Any]]:
    return [attribute for family in FAMILIES for attribute in _read("anchors", f"{family}.json")["attributes"]]


def training_attributes(split: str) -> list[dict[str, Any]]:
    """Each family's last is for `val`, and the others for `train`."""
    part = slice(-1, None) if split == VAL else slice(-1)
    return [attribute for family in FAMILIES for attribute in _read("training", f"{family}.json")["attributes"][part]]


def names() -> list[str]:
    return list(_read("smalltalk.json")["names"])


def fillers() -> list[str]:
    return list(_read("smalltalk.json")["fillers"])
