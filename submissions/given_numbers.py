"""Checks a number that a user gave, whether by a link, the API, a flag or a keyword."""

import math
from numbers import Integral, Real

from submissions.errors import InputError

# The most that Gradio can write back as JSON.
MAX_ON_BOARD = 2**63 - 1


def whole_number(name: str, value: object, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 0 <= int(value) <= most:
        raise InputError(f"'{name}' must be a whole number, {_range(most)}.")
    return int(value)


def number(name: str, value: object, most: float = math.inf) -> float:
    # NaN fails every comparison, so this must ask for the range and not for what lies outside it.
    if isinstance(value, bool) or not isinstance(value, Real) or value < 0 or not value <= most:
        raise InputError(f"'{name}' must be a number, {_range(most)}.")
    return float(value) if value < 1e300 else math.inf


def _range(most: float) -> str:
    return "0 or more" if most == math.inf else f"from 0 to {most:,}"
