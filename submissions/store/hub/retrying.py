"""How the Hub can fail a call, and how long each failure is waited out."""

import logging
import random
import time
from collections.abc import Callable
from typing import TypeVar, cast

from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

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


class WriteRefused(NoAccess):
    """This token may read the repository, and no more."""


def retry_outages(attempt: Callable[[], T], seconds: float, longest_limit: float = 0) -> T:
    """Tries for about `seconds`. A rate limit that ends within `longest_limit` is waited out besides."""
    deadline = time.monotonic() + seconds

    def pause(state: RetryCallState) -> float:
        return max(_outage(state).retry_in, _jitter.uniform(0.5, 1) * seconds * 2 ** min(state.attempt_number - 6, 0))

    def out_of_time(state: RetryCallState) -> bool:
        nonlocal deadline
        if 0 < _outage(state).retry_in <= longest_limit:
            log.warning("%s Waiting for that.", _outage(state))
            deadline += state.upcoming_sleep
            return False
        # One silence uses up all the time, and a second try may well be answered.
        second_try = state.attempt_number == 1 and state.upcoming_sleep < seconds
        return time.monotonic() + state.upcoming_sleep >= deadline and not second_try

    away = retry_if_exception_type(HubAway)
    return Retrying(sleep=time.sleep, stop=out_of_time, wait=pause, retry=away, reraise=True)(attempt)


def retry_clashes(attempt: Callable[[], T]) -> T:
    """Tries again when another commit came first. That is another writer's success, so the pauses are short."""
    return Retrying(
        sleep=time.sleep,
        stop=stop_after_attempt(MOST_CLASHES),
        wait=lambda state: _jitter.uniform(0, min(0.02 * 2**state.attempt_number, LONGEST_CLASH_PAUSE_SECONDS)),
        retry=retry_if_exception_type(Moved),
        reraise=True,
    )(attempt)


def _outage(state: RetryCallState) -> HubAway:
    return cast(HubAway, state.outcome and state.outcome.exception())
