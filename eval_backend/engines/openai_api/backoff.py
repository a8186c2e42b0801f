"""How long to wait before a retry."""

import math
import random
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 120.0


def seconds_to_wait(headers: Mapping[str, str], retries_made: int, now: datetime) -> float:
    """What the server asks for, else a doubling wait, jittered so that parallel requests do not return together."""
    milliseconds, after = headers.get("retry-after-ms", ""), headers.get("retry-after", "")
    doubling = FIRST_WAIT_SECONDS * 2 ** min(retries_made, 16) * random.uniform(1, 1.25)
    waits = (_number(milliseconds) / 1000, _number(after), _seconds_until(after, now), doubling)
    return min(next(wait for wait in waits if wait >= 0), LONGEST_WAIT_SECONDS)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _seconds_until(text: str, now: datetime) -> float:
    try:
        date = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return math.nan
    return (date.replace(tzinfo=date.tzinfo or UTC) - now).total_seconds()
