"""Shares a public board among its users: a daily quota, and turns in the queue. Both follow from what is stored."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from submissions.durations import describe_duration
from submissions.errors import InputError
from submissions.records.base import now
from submissions.records.request import Request

QUOTA_PERIOD = timedelta(days=1)
_NEVER = datetime.min.replace(tzinfo=UTC)


def check_quota(user: str, earlier: Iterable[datetime], limit: int, what: str = "submissions") -> None:
    """`earlier` holds the times of the user's accepted ones. A refused one costs nothing."""
    recent = sorted((moment for moment in earlier if moment + QUOTA_PERIOD > now()), reverse=True)
    if len(recent) >= limit:
        wait = (recent[limit - 1] + QUOTA_PERIOD - now()).total_seconds()
        raise InputError(
            f"{user} has reached this board's limit of {limit} {what} a day. Try again in {describe_duration(wait)}."
        )


def in_turn(requests: Sequence[Request]) -> list[Request]:
    """The pending ones of these requests, given oldest first, in the order that workers take them.

    Interrupted work resumes first. Then each user has one turn a round, led by whoever was served longest ago.
    """
    served: dict[str, datetime] = {}
    for request in requests:
        if request.started_at:
            served[request.user] = max(request.started_at, served.get(request.user, _NEVER))
    rounds: Counter[str] = Counter()

    def place(request: Request) -> tuple[int, datetime]:
        if request.started_at:
            return 0, _NEVER
        rounds[request.user] += 1
        return rounds[request.user], served.get(request.user, _NEVER)

    return sorted((request for request in requests if request.status == "pending"), key=place)
