"""The queue of requests. Every change to one is made under one lock."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from submissions.durations import describe_duration
from submissions.errors import InputError, NotFoundError, quoted
from submissions.machine import cpu_limit
from submissions.queue.declarations import may_declare, why_not_marked
from submissions.queue.fair_share import check_quota, in_turn
from submissions.queue.planning import in_running_order
from submissions.queue.presence import Presence
from submissions.records.base import now
from submissions.records.request import Lease, PinnedModel, Request, Status, Task, WorkerInfo
from submissions.sizes import describe_parameters

OPEN = ("pending", "running")
LONGEST_PAUSE_SECONDS = 3600
P = ParamSpec("P")
Q = TypeVar("Q", bound=Presence)
T = TypeVar("T")


class LeaseLost(Exception):
    """The request was cancelled or went to another worker."""


class AlreadySubmitted(InputError):
    def __init__(self, request: Request, board_url: str, notes: Sequence[str] = ()) -> None:
        self.request = request
        state = "hidden by an operator" if request.hidden else request.status
        fact = f"{request.model.id} at {request.model.revision[:7]} was already submitted and is {state}."
        self.without_link = " ".join([fact, *notes])
        super().__init__(f"{self.without_link} See entry {request.id}: {board_url}/?tab=queue&request={request.id}")


def atomic(change: Callable[Concatenate[Q, P], T]) -> Callable[Concatenate[Q, P], T]:
    """For a function that changes the queue. On the Hub it runs again if another machine's change came first."""

    @wraps(change)
    def until_first(queue: Q, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return queue.store.atomically(lambda: change(queue, *args, **kwargs))

    return until_first


class Queue(Presence):
    def all(self) -> list[Request]:
        """Oldest first. A lease that has run out reads as lost even before a worker records that."""
        paths = (self.store.root / "requests").glob("*.json")
        # A copy of a file under another name would be a request that no change ever reaches.
        requests = [r for path in paths if (r := self.store.read(path, Request)) and r.id == path.stem]
        return self._as_shown(sorted(requests, key=lambda request: (request.submitted_at, request.id)))

    def get(self, request_id: str) -> Request:
        return self._as_shown([self._read(request_id.strip().lower())])[0]

    @atomic
    def add(
        self,
        model: PinnedModel,
        tasks: Sequence[Task],
        trained_on: Sequence[str],
        user: str | None = None,
        *,
        anonymous: bool = False,
        notes: Sequence[str] = (),
    ) -> Request:
        """Queues the tasks that no live or finished request for the same commit covers.

        A visitor is a signed-in `user`, or `anonymous`. `notes` say what was asked for and has no task.
        """
        with self.store.lock("queue"):
            known = set(self.trained_on(model))
            news, notes = sorted(set(trained_on) - known), list(notes)
            if news and not may_declare(self, self.all(), model, user, anonymous):
                news, notes = [], [*notes, why_not_marked(news)]
            declared, covered = sorted({*known, *news}), self.covered(model, tasks)
            if len(covered) < len(tasks):
                self.check_quota(user)
                asked = {"model": model, "tasks": list(tasks), "trained_on": declared, "submitted_by": user}
                request = Request.model_validate({"id": secrets.token_hex(6), **asked, "notes": notes})
                request.leave_to_others(covered)
                self._write(request)
                return request
            first = covered[0][1]
            if news:
                self._write(self._read(first.id).model_copy(update={"trained_on": declared}))
                notes.insert(0, f"It is now marked as trained on {', '.join(news)}.")
            raise AlreadySubmitted(self.get(first.id), self.settings.board_url, notes)

    def covered(self, model: PinnedModel, tasks: Sequence[Task]) -> list[tuple[Task, Request]]:
        """Those of the tasks that a live, finished or hidden request has, each with the first that has it."""
        earlier = self._requests_for(model)
        return [(task, others[0]) for task in tasks if (others := _covering(earlier, task))]

    def check_quota(self, user: str | None) -> None:
        if user and not self.settings.is_operator(user):
            earlier = (request.submitted_at for request in self.all() if request.user == user.casefold())
            check_quota(user, earlier, self.settings.submissions_per_day)

    def trained_on(self, model: PinnedModel) -> list[str]:
        """All that was ever declared for this commit, unless an operator has hidden it."""
        return sorted({name for r in self._requests_for(model) if not r.hidden for name in r.trained_on})

    @contextmanager
    def changing(self, request_id: str) -> Iterator[Request]:
        """Yields a request for the operator to change, whoever holds it."""
        with self.store.lock("queue"):
            request = self._settled(self._read(request_id.strip().lower()))
            yield request
            self._write(request)

    @atomic
    def cancel(self, request_id: str) -> Request:
        with self.changing(request_id) as request:
            if request.status not in OPEN and not any(task.state == "left_out" for task in request.tasks):
                raise InputError(f"Entry {request.id} is already {request.status}, so there is nothing to cancel.")
            request.stop("cancelled", "Cancelled by the operator.")
        return request

    def open_to(self, worker: WorkerInfo) -> list[Request]:
        """Pending requests of any size, due or not, in turn. Then those with a run that the worker takes up."""
        requests = self.all()
        unfinished = [r for r in requests if r.status == "finished" and any(map(worker.takes_up, r.tasks))]
        return [*in_turn(requests), *unfinished]

    def claimable(self, worker: WorkerInfo) -> list[Request]:
        return list(filter(worker.fits, self.open_to(worker)))

    def due(self, worker: WorkerInfo) -> list[Request]:
        return [request for request in self.claimable(worker) if not request.retry_at or request.retry_at <= now()]

    @atomic
    def claim(self, worker: WorkerInfo) -> Request | None:
        with self.store.lock("queue"):
            if not (due := self.due(worker)):
                return None
            request = self.get(due[0].id)
            for task in filter(worker.takes_up, request.tasks):
                task.state, task.reason = "waiting", None
            request.tie_calibrations()
            request.status, request.reason, request.activity = "running", request.describe_tasks(), "Starting"
            request.attempts += 1
            request.started_at = request.started_at or now()
            request.retry_at = None
            request.lease = Lease(worker=worker.id, token=secrets.token_hex(8), expires_at=now() + self._lease_time)
            self._write(request)
        return request

    def on_lease(self, claimed: Request) -> AbstractContextManager[object]:
        return self.store.on_lease(self._path(claimed.id), claimed.lease.token if claimed.lease else "")

    @contextmanager
    def holding(self, claimed: Request) -> Iterator[Request]:
        """Yields the stored request to change, and renews the lease. Raises LeaseLost if it is no longer ours."""
        with self.on_lease(claimed), self.store.lock("queue"):
            request = self.store.read_fresh(self._path(claimed.id), Request)
            if not (request and request.lease and claimed.lease and request.lease.token == claimed.lease.token):
                raise LeaseLost(claimed.id)
            # A lapsed lease that nobody took is still good, unless the queue has already called the request failed.
            if self._settled(request).status == "failed":
                raise LeaseLost(claimed.id)
            request.lease.expires_at = now() + self._lease_time
            yield request
            self._write(request)

    def renew(self, claimed: Request) -> None:
        with self.holding(claimed):
            pass

    def stop(self, claimed: Request, status: Status, reason: str | None) -> None:
        with self.holding(claimed) as request:
            request.stop(status, reason)

    def finish_task(self, claimed: Request, key: tuple[str, str, str], run_id: str, stand_ins: Sequence[Task]) -> None:
        """Adds the stand-ins in the same step, so that a crash cannot lose them."""
        with self.holding(claimed) as request:
            task = request.task(key)
            task.state, task.progress, task.run = "done", 1.0, run_id
            others = [other for other in self._requests_for(request.model) if other.id != request.id]
            for stand_in in stand_ins:
                own = next((task for task in request.tasks if task.key == stand_in.key), None)
                if own is None and not _covering(others, stand_in):
                    request.tasks.append(stand_in)
                elif own and stand_in.never_left_out:
                    own.never_left_out = True
                    if own.state == "left_out":
                        own.state, own.reason = "waiting", None
            request.tasks = in_running_order(request.tasks)
            request.reason, request.seconds_left = request.describe_tasks(), None

    def retry_later(self, claimed: Request, reason: str) -> None:
        """After an outage of the Hub: back to pending, with a pause that doubles, up to `max_attempts` tries."""
        with self.holding(claimed) as request:
            request.hub_outages += 1
            tries = f"try {request.hub_outages} of {self.settings.max_attempts}"
            if request.hub_outages >= self.settings.max_attempts:
                request.stop("failed", f"{reason} That was {tries}: submit it again once the Hub is back.")
                return
            pause = min(self.settings.hub_retry_seconds * 2 ** (request.hub_outages - 1), LONGEST_PAUSE_SECONDS)
            request.stop(
                "pending", f"{reason} That was {tries}, and the next follows after {describe_duration(pause)}."
            )
            request.retry_at = now() + timedelta(seconds=pause)

    def _requests_for(self, model: PinnedModel) -> list[Request]:
        return [request for request in self.all() if _same_weights(request.model, model)]

    def _as_shown(self, stored: Sequence[Request]) -> list[Request]:
        requests = [self._settled(request) for request in stored]
        live = self.live_workers() if any(request.status == "pending" for request in requests) else []
        for at, request in enumerate(requests):
            if request.status == "pending" and (reason := self._why_none_takes(request, live)):
                requests[at] = request.model_copy(update={"reason": reason})
        return requests

    def cpu_limit_for(self, model: PinnedModel) -> float:
        """The operator's limit, or else the most that a known CPU worker takes, or would if it ran on this machine."""
        assured = self.settings.max_parameters("cpu")
        if self.settings.cpu_max_billions or (model.parameters or 0) <= assured:
            return assured
        announced = [worker.max_parameters for worker in self.workers() if worker.device == "cpu"]
        return max(assured, *(announced or [cpu_limit(self.settings)]))

    def _why_none_takes(self, request: Request, live: Sequence[WorkerInfo]) -> str | None:
        if live and not any(worker.has_method(request) for worker in live):
            return f"No running worker has the method '{request.method}'. It waits for one that has."
        able = [worker for worker in live if worker.knows_architecture(request.model)]
        if live and not able:
            release = ".".join(map(str, request.model.needs_transformers or ()))
            return f"Its architecture needs transformers {release}. It waits for a worker without vLLM, which has that."
        size = request.model.parameters or 0
        limits = [worker.max_parameters for worker in able if worker.splits.get(request.id, True)]
        if size <= max(limits, default=0 if live else self.cpu_limit_for(request.model)):
            return None
        problem = f"No running worker can take its {describe_parameters(size)} parameters"
        if len(limits) < len(able):
            return f"{problem} on one GPU, and only transformers serves it. It waits for a worker with a larger GPU."
        return f"{problem}. It waits for a GPU worker, or one with a higher limit."

    def _settled(self, request: Request) -> Request:
        if request.lease is None or request.lease.expires_at > now():
            return request
        request = request.model_copy(deep=True)
        request.lost_leases += 1
        if request.lost_leases < self.settings.max_attempts:
            request.stop("pending", "Its worker stopped responding. The next one resumes from the saved work.")
        else:
            request.stop(
                "failed",
                f"Its worker stopped responding {request.lost_leases} times. Submit it again to resume the saved work.",
            )
        return request

    def _path(self, request_id: str) -> Path:
        return self.store.root / "requests" / f"{request_id}.json"

    def _read(self, request_id: str) -> Request:
        plausible = request_id.isalnum() and len(request_id) < 40
        request = self.store.read_fresh(self._path(request_id), Request) if plausible else None
        if request is None:
            raise NotFoundError(f"The queue has no entry {quoted(request_id)}. `prefboard queue` lists their IDs.")
        return request

    def _write(self, request: Request) -> None:
        self.store.write(self._path(request.id), request)


def _covering(requests: Sequence[Request], wanted: Task) -> list[Request]:
    alive = (request for request in requests if request.hidden or request.status not in ("failed", "cancelled"))
    return [request for request in alive if any(task.covers(wanted) for task in request.tasks)]


def _same_weights(first: PinnedModel, second: PinnedModel) -> bool:
    """An adapter's commit does not pin its base, so that is compared too."""
    first_key, second_key = (
        (model.id.casefold(), model.revision, model.base and model.base.revision) for model in (first, second)
    )
    return first_key == second_key
