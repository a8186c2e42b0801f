"""Compares the `decoding` of runs that different releases made."""

import json
from collections.abc import Mapping
from contextlib import suppress


def decoded_alike(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    """The same settings, though one may spell out fields that were added to a setting since."""
    return one.keys() == other.keys() and not (changed_settings(one, other) and changed_settings(other, one))


def changed_settings(stored: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """The names in a run's `decoding` that have another value now. A setting that was added since is no change."""
    return sorted(name for name, value in stored.items() if not _fields(value) <= _fields(now.get(name)))


def _fields(setting: str | None) -> set[str | None]:
    """A setting may itself hold a whole `Decoding`."""
    with suppress(ValueError):
        if isinstance(nested := json.loads(setting or ""), dict):
            return {json.dumps(field) for field in nested.items()}
    return {setting}
