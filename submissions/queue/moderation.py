"""What an operator can do to an entry or a run, besides cancelling."""

from contextlib import suppress
from typing import NamedTuple

from submissions.errors import InputError, NotFoundError, quoted
from submissions.queue.hiding import HiddenRuns, choices, choose
from submissions.queue.requests import OPEN, AlreadySubmitted, Queue, atomic
from submissions.records.request import Request
from submissions.records.run import Run
from submissions.store.runs import Runs


class RunState(NamedTuple):
    run: Run
    hidden: bool


@atomic
def retry(queue: Queue, request_id: str) -> Request:
    """Queues what a failed or cancelled entry did not finish, unless another entry has taken that on."""
    with queue.changing(request_id) as request:
        if request.status not in ("failed", "cancelled"):
            raise InputError(f"Entry {request.id} is {request.status}. Only a failed or cancelled one is retried.")
        if request.hidden:
            raise InputError(f"Entry {request.id} is hidden. Show it again first.")
        unfinished = [task for task in request.tasks if task.state != "done"]
        covered = queue.covered(request.model, unfinished)
        if covered and len(covered) == len(unfinished):
            raise AlreadySubmitted(covered[0][1], queue.settings.board_url)
        request.leave_to_others(covered)
        for task in unfinished:
            task.state, task.reason = "waiting", None
        request.lost_leases = request.hub_outages = 0
        request.started_at = None
        request.stop("pending", "Queued again by the operator.")
    return request


@atomic
def hide(queue: Queue, entry_or_run: str, hidden: bool = True) -> Request | RunState:
    """Takes a run off the board, or an entry with its runs and its "trained on" marks. Nothing is deleted."""
    with suppress(NotFoundError):
        return _hide_entry(queue, entry_or_run, hidden)
    with queue.store.lock("queue"):
        run = Runs(queue.store).get(entry_or_run.strip().lower())
        if run is None:
            raise NotFoundError(
                f"There is no entry or run {quoted(entry_or_run)}. "
                "`prefboard queue` lists the IDs of entries, and `prefboard scores` those of runs."
            )
        choose(queue.store, run.id, hidden)
    return RunState(run, hidden)


def hidden_runs(queue: Queue) -> list[Run]:
    """Newest first."""
    runs = Runs(queue.store)
    hidden = HiddenRuns(runs, queue.all())
    return [run for run in runs.all() if run in hidden]


def _hide_entry(queue: Queue, request_id: str, hidden: bool) -> Request:
    with queue.changing(request_id) as request:
        request.hidden = hidden
        if hidden and (request.status in OPEN or any(task.state == "left_out" for task in request.tasks)):
            request.stop("cancelled", "Cancelled by the operator.")
        chosen = choices(queue.store)
        for task in request.tasks:
            if hidden and task.run and chosen.get(task.run) is False:  # it was shown by its own ID before
                choose(queue.store, task.run, None)
    return request
