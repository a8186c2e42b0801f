"""The queue's JSON answers. Apart from the others, so that listing the queue needs no statistics."""

from typing import Any

from submissions.queue.fair_share import in_turn
from submissions.queue.requests import Queue
from submissions.records.request import Request


def submitted(request: Request) -> dict[str, Any]:
    return {"id": request.id, "model": request.model.id, "revision": request.model.revision, "status": request.status}


def changed(request: Request) -> dict[str, Any]:
    return {**submitted(request), "hidden": request.hidden}


def queue_positions(requests: list[Request]) -> dict[str, int]:
    """Counted from 1, among those that wait."""
    return {request.id: position for position, request in enumerate(in_turn(requests), start=1)}


def queue_entries(queue: Queue, with_hidden: bool = True) -> list[dict[str, Any]]:
    requests = queue.all()
    positions = queue_positions(requests)
    return [
        {
            **submitted(request),
            "done": request.done,
            "total": request.total,
            "attempts": request.attempts,
            "reason": request.reason,
            "position": positions.get(request.id),
            "activity": request.activity,
            "seconds_left": request.seconds_left,
            "trained_on": request.trained_on,
            "submitted_by": request.submitted_by,
            "hidden": request.hidden,
            "submitted_at": request.submitted_at.isoformat(),
            "tasks": [
                task.model_dump(include={"suite", "split", "mode", "state", "progress", "total", "run", "reason"})
                for task in request.tasks
            ],
        }
        for request in requests
        if with_hidden or not request.hidden
    ]
