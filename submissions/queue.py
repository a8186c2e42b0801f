"""The queue of requests. Every change of status happens here, under one lock."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from submissions.errors import PrefboardError
from submissions.records.base import now
from submissions.records.request import Lease, PinnedModel, Request, Status, Task, WorkerInfo
from submissions.settings import Settings
from submissions.store import Store

OPEN = ("pending", "running")


class LeaseLost(Exception):
    """The request was cancelled or went to another worker."""


class AlreadySubmitted(PrefboardError):
    def __init__(self, request: Request, board_url: str) -> None:
        self.request = request
        super().__init__(
            f"{request.model.id} at {request.model.revision[:7]} was already submitted and is {request.status}. "
            f"See entry {request.id}: {board_url}/?tab=queue&request={request.id}"
        )


class Queue:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.settings = settings

    def all(self) -> list[Request]:
        """Oldest first. A lease that has run out reads as lost even before a worker records that."""
        requests = self.store.read_all((self.store.root / "requests").glob("*.json"), Request)
        return [self._settled(request) for request in sorted(requests, key=lambda r: (r.submitted_at, r.id))]

    def get(self, request_id: str) -> Request:
        return self._settled(self._read(request_id))

    def add(self, model: PinnedModel, tasks: Sequence[Task], trained_on: Sequence[str]) -> Request:
        """Queues the tasks that no live or finished request for the same commit covers."""
        with self.store.lock("queue"):
            earlier = [
                request
                for request in self.all()
                if request.status not in ("failed", "cancelled") and _same_weights(request.model, model)
            ]
            covering = {task.key: request for request in earlier for task in request.tasks}
            new_tasks = [task for task in tasks if task.key not in covering]
            if not new_tasks:
                raise AlreadySubmitted(covering[tasks[0].key], self.settings.board_url)
            request = Request(id=secrets.token_hex(6), model=model, tasks=new_tasks, trained_on=list(trained_on))
            self._write(request)
        return request

    def cancel(self, request_id: str) -> Request:
        with self.store.lock("queue"):
            request = self.get(request_id)
            if request.status not in OPEN:
                raise PrefboardError(f"Entry {request.id} is already {request.status}, so there is nothing to cancel.")
            request.stop("cancelled", "Cancelled by the operator.")
            self._write(request)
        return request

    def claimable(self, worker: WorkerInfo) -> list[Request]:
        """Pending requests that fit the worker, oldest first. Then, for a GPU, those with runs that were left out."""
        fitting = [request for request in self.all() if (request.model.parameters or 0) <= worker.max_parameters]
        unfinished = [r for r in fitting if r.status == "finished" and any(t.state == "left_out" for t in r.tasks)]
        return [r for r in fitting if r.status == "pending"] + (unfinished if worker.device != "cpu" else [])

    def claim(self, worker: WorkerInfo) -> Request | None:
        with self.store.lock("queue"):
            candidates = self.claimable(worker)
            if not candidates:
                return None
            request = self.get(candidates[0].id)
            for task in request.tasks:
                if task.state == "left_out" and worker.device != "cpu":
                    task.state, task.reason = "waiting", None
            request.status, request.reason, request.activity = "running", None, "Starting"
            request.attempts += 1
            request.lease = Lease(worker=worker.id, token=secrets.token_hex(8), expires_at=now() + self._lease_time)
            self._write(request)
        return request

    @contextmanager
    def holding(self, claimed: Request) -> Iterator[Request]:
        """Yields the stored request to change, and renews the lease. Raises LeaseLost if it is no longer ours."""
        with self.store.lock("queue"):
            request = self._read(claimed.id)
            if not (request.lease and claimed.lease and request.lease.token == claimed.lease.token):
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

    def announce(self, worker: WorkerInfo) -> None:
        self.store.write(
            self.store.root / "workers" / f"{worker.id}.json", worker.model_copy(update={"seen_at": now()})
        )

    def workers(self) -> list[WorkerInfo]:
        """Most recently seen first."""
        workers = self.store.read_all((self.store.root / "workers").glob("*.json"), WorkerInfo)
        return sorted(workers, key=lambda worker: worker.seen_at, reverse=True)

    @property
    def _lease_time(self) -> timedelta:
        return timedelta(seconds=self.settings.lease_seconds)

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
        request = self.store.read_fresh(self._path(request_id), Request) if request_id.isalnum() else None
        if request is None:
            raise PrefboardError(f"The queue has no entry '{request_id[:40]}'. `prefboard queue` lists their IDs.")
        return request

    def _write(self, request: Request) -> None:
        self.store.write(self._path(request.id), request)


def _same_weights(first: PinnedModel, second: PinnedModel) -> bool:
    """An adapter's commit does not pin its base, so that is compared too."""
    first_key, second_key = (
        (model.id.casefold(), model.revision, model.base and model.base.revision) for model in (first, second)
    )
    return first_key == second_key
