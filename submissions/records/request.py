"""A submission in the queue, and the workers that serve it."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from submissions.records.base import Record, now
from submissions.records.suite import suite_key

Status = Literal["pending", "running", "finished", "failed", "cancelled"]
TaskState = Literal["waiting", "running", "done", "left_out", "failed"]


class PinnedModel(Record):
    id: str
    revision: str
    parameters: int | None = None
    licence: str | None = None
    base: "PinnedModel | None" = None


class Task(Record):
    """One run that a request asks for."""

    suite: str
    suite_hash: str
    split: str
    mode: str
    total: int
    never_left_out: bool = False
    state: TaskState = "waiting"
    progress: float = 0
    run: str | None = None
    reason: str | None = None

    @property
    def suite_key(self) -> str:
        return suite_key(self.suite, self.suite_hash)

    @property
    def key(self) -> tuple[str, str, str]:
        return self.suite_key, self.split, self.mode

    @property
    def label(self) -> str:
        return f"{self.suite} {self.split} ({self.mode})"


class Lease(Record):
    worker: str
    token: str
    expires_at: datetime


class Request(Record):
    id: str
    model: PinnedModel
    tasks: list[Task]
    trained_on: list[str] = []
    submitted_at: datetime = Field(default_factory=now)

    status: Status = "pending"
    attempts: int = 0
    lost_leases: int = 0
    lease: Lease | None = None
    reason: str | None = None
    activity: str | None = None
    seconds_left: float | None = None  # of the task that is running

    @property
    def total(self) -> int:
        return sum(task.total for task in self.tasks if task.state != "left_out")

    @property
    def done(self) -> int:
        return sum(int(task.total * task.progress) for task in self.tasks if task.state != "left_out")

    def stop(self, status: Status, reason: str | None) -> None:
        """Takes the request from its worker. Saved shards keep the progress of the task that was running."""
        self.status, self.reason = status, reason
        self.lease = self.activity = self.seconds_left = None
        for task in self.tasks:
            if task.state == "running":
                task.state = "failed" if status == "failed" else "waiting"


class WorkerInfo(Record):
    id: str
    device: str
    max_parameters: float
    seen_at: datetime = Field(default_factory=now)
