"""What an operator can do to an entry, besides cancelling it."""

from submissions.errors import InputError
from submissions.queue.requests import OPEN, Queue, atomic
from submissions.records.request import Request


@atomic
def retry(queue: Queue, request_id: str) -> Request:
    """Queues the runs that a failed or cancelled entry did not finish. Their saved shards serve again."""
    with queue.changing(request_id) as request:
        if request.status not in ("failed", "cancelled"):
            raise InputError(f"Entry {request.id} is {request.status}. Only a failed or cancelled one is retried.")
        if request.hidden:
            raise InputError(f"Entry {request.id} is hidden. Show it again first.")
        for task in request.tasks:
            if task.state != "done":
                task.state, task.reason = "waiting", None
        request.lost_leases = request.hub_outages = 0
        request.started_at = None
        request.stop("pending", "Queued again by the operator.")
    return request


@atomic
def hide(queue: Queue, request_id: str, hidden: bool = True) -> Request:
    """Takes an entry, its runs and its "trained on" marks off the board, or puts them back. Nothing is deleted."""
    with queue.changing(request_id) as request:
        request.hidden = hidden
        if hidden and (request.status in OPEN or any(task.state == "left_out" for task in request.tasks)):
            request.stop("cancelled", "Cancelled by the operator.")
    return request
