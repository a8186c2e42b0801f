"""The queue's JSON answers. Apart from the others, so that listing the queue needs no statistics."""

from typing import Any

from submissions.queue.fair_share import in_turn
from submissions.queue.moderation import RunState
from submissions.queue.requests import Queue
from submissions.records.request import Request
from submissions.records.run import Run


def submitted(request: Request) -> dict[str, Any]:
    model = {"model": request.model.id, "revision": request.model.revision}
    return {"id": request.id, **model, "status": request.status, "notes": request.notes}


def changed(subject: Request | RunState) -> dict[str, Any]:
    """An entry or a run, after an operator's change."""
    if isinstance(subject, Request):
        return {**submitted(subject), "hidden": subject.hidden}
    model = {"model": subject.run.manifest.model, "revision": subject.run.manifest.revision}
    return {"id": subject.run.id, **model, "status": "finished", "notes": [], "hidden": subject.hidden}


def describe_change(subject: Request | RunState) -> str:
    shown = "hidden" if subject.hidden else "shown"
    if isinstance(subject, RunState):
        return f"Run {subject.run.id} ({describe_run(subject.run)}) is now {shown}."
    return " ".join([f"Entry {subject.id} ({subject.model.id}) is now {subject.status} and {shown}.", *subject.notes])


def describe_run(run: Run) -> str:
    made = run.manifest
    by = f", uploaded by {made.uploaded_by}" if made.uploaded_by else ""
    return f"{run.entrant.name()} on {made.suite} {made.split}, {made.mode}{by}"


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
            "method": request.method,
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
