"""Puts dates and times into one form. Nothing depends on the day of the run, so "tomorrow" stays as it is."""

from datetime import datetime
from functools import lru_cache

from dateutil import parser  # type: ignore[import-untyped]

LONGEST = 60
# What a value leaves out is taken from these, so the two readings agree only on what it states.
_DEFAULTS = datetime(2000, 1, 1, 1), datetime(2004, 3, 3, 3)


def comparable(slot: str, value: str) -> str:
    """HH:MM for a slot that names a time, and MM-DD for one that names a date or a day."""
    name = slot.lower()
    if "time" in name:
        return _as("%H:%M", value)
    return _as("%m-%d", value) if "date" in name or "day" in name else value


@lru_cache(maxsize=4096)
def _as(form: str, value: str) -> str:
    if len(value) > LONGEST or value.isdigit() or not any(map(str.isdigit, value)):
        return value
    try:
        readings = {parser.parse(value, default=default, ignoretz=True).strftime(form) for default in _DEFAULTS}
    except (ValueError, ArithmeticError):
        return value
    return readings.pop() if len(readings) == 1 else value
