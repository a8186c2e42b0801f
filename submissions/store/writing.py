"""Retries a write, since finished work is too dear to drop for a store that is briefly full or away."""

import logging
from collections.abc import Callable
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt, wait_chain, wait_fixed

from submissions.errors import StoreError
from submissions.store.folder import StoreAway

RETRY_PAUSES = (1.0, 2.0, 4.0, 8.0, 15.0)  # in seconds
T = TypeVar("T")
log = logging.getLogger(__name__)


def retry_write(write: Callable[[], T]) -> T:
    retrying = Retrying(
        stop=stop_after_attempt(len(RETRY_PAUSES) + 1),
        wait=wait_chain(*map(wait_fixed, RETRY_PAUSES)),
        retry=retry_if_exception_type(OSError),
        before_sleep=_warn,
        reraise=True,
    )
    try:
        return retrying(write)
    except StoreAway:
        raise
    except OSError as error:
        raise StoreError(
            f"The results could not be stored ({error.strerror or error}). "
            "Finished shards are kept: once the store works, the same run resumes from them."
        ) from None


def _warn(state: RetryCallState) -> None:
    error = state.outcome and state.outcome.exception()
    log.warning("The store refused a write (%s). Trying again in %g s.", error, state.upcoming_sleep)
