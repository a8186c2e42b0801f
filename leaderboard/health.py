"""How the queue, its workers and the store are doing: the same figures for the route, the command and the log."""

import logging
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from submissions.durations import describe_duration
from submissions.queue.requests import Queue
from submissions.records.base import now
from submissions.records.request import Request

REPORT_SECONDS = 300
log = logging.getLogger(__name__)


def health_of(queue: Queue) -> dict[str, Any]:
    requests, workers = queue.all(), queue.workers()
    live = {worker.id for worker in queue.live_workers()}
    counts = Counter(request.status for request in requests)
    waiting = [request.submitted_at for request in requests if request.status == "pending"]
    # After the reading above, which is what finds a damaged file.
    stale_since, damaged = queue.store.stale_since(), queue.store.damaged()
    return {
        "status": "degraded" if stale_since or damaged else "ok",
        "queue_depth": counts["pending"],
        "running": counts["running"],
        "longest_wait_seconds": _age(min(waiting, default=None)),
        "oldest_lease": _oldest_lease(requests),
        "workers": [
            {"id": w.id, "device": w.device, "live": w.id in live, "seen_seconds_ago": _age(w.seen_at)} for w in workers
        ],
        "stale_seconds": _age(stale_since),
        "damaged": damaged,
    }


def describe_health(health: dict[str, Any]) -> str:
    live = sum(worker["live"] for worker in health["workers"])
    text = f"Entries: {health['queue_depth']} waiting, {health['running']} running."
    if lease := health["oldest_lease"]:
        text += f" Oldest lease: {lease['worker']} on entry {lease['entry']}."
    text += f" Workers: {live} live of {len(health['workers'])} seen."
    if health["stale_seconds"] is not None:
        text += f" The Hub was last reached {describe_duration(health['stale_seconds'])} ago."
    return text + (f" Damaged files: {', '.join(health['damaged'])}." if health["damaged"] else "")


@contextmanager
def reporting_health(queue: Queue, every_seconds: float = REPORT_SECONDS) -> Iterator[None]:
    """A collector gets the figures from the start. A person is told only when they have changed."""
    stop, always = threading.Event(), queue.settings.log_format == "json"

    def report() -> None:
        told, pause = None, 0 if always else every_seconds
        while not stop.wait(pause):
            pause = every_seconds
            try:
                health = health_of(queue)
            except Exception:
                log.exception("The health of the queue could not be read")
                continue
            if (text := describe_health(health)) != told or always:
                log.info("%s", told := text, extra={"figures": {"health": health}})

    threading.Thread(target=report, name="health", daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _oldest_lease(requests: list[Request]) -> dict[str, Any] | None:
    """The one that has gone longest without a renewal."""
    held = [(request.lease.expires_at, request.id, request.lease.worker) for request in requests if request.lease]
    if not held:
        return None
    expires_at, entry, worker = min(held)
    return {"entry": entry, "worker": worker, "expires_in_seconds": round((expires_at - now()).total_seconds())}


def _age(moment: datetime | None) -> int | None:
    return round((now() - moment).total_seconds()) if moment else None
