"""How the Hub can fail a call, and how long each failure is waited out."""

import itertools
import logging
import random
import time
from collections.abc import Callable
from typing import TypeVar

from submissions.errors import StoreError
from submissions.store.folder import StoreAway

MOST_CLASHES = 40
LONGEST_CLASH_PAUSE_SECONDS = 4.0
T = TypeVar("T")
log = logging.getLogger(__name__)
_jitter = random.SystemRandom()  # seeded or forked processes must not pause in step


class HubAway(StoreAway):
    def __init__(self, message: str, retry_in: float = 0) -> None:
        super().__init__(message)
        self.retry_in = retry_in  # as a 429 asked


class Unconfirmed(StoreAway):
    """A commit went out, and the Hub never said what became of it."""


class Moved(StoreAway):
    """Another commit came first."""


class NoAccess(StoreError):
    """The repository is missing, or closed to this token."""


def through_outages(attempt: Callable[[], T], seconds: float, longest_limit: float = 0) -> T:
    """Tries for about `seconds`. A rate limit that ends within `longest_limit` is waited out besides."""
    deadline = time.monotonic() + seconds
    for tries in itertools.count(1):
        try:
            return attempt()
        except HubAway as away:
            pause = max(away.retry_in, _jitter.uniform(0.5, 1) * seconds * 2 ** min(tries - 6, 0))
            # One silence uses up all the time, and a second try may well be answered.
            second_try = tries == 1 and pause < seconds
            if 0 < away.retry_in <= longest_limit:
                log.warning("%s Waiting for that.", away)
                deadline += pause
            elif time.monotonic() + pause >= deadline and not second_try:
                raise
            time.sleep(pause)
    raise AssertionError


def through_clashes(attempt: Callable[[], T]) -> T:
    """Each clash is another writer's success, so these need only a short pause."""
    for clashes in range(1, MOST_CLASHES):
        try:
            return attempt()
        except Moved:
            time.sleep(_jitter.uniform(0, min(0.02 * 2**clashes, LONGEST_CLASH_PAUSE_SECONDS)))
    return attempt()
