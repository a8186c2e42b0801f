"""A submission in the queue, and the workers that serve it."""

from collections.abc import Sequence
from typing import Literal

from pydantic import AwareDatetime, Field

from submissions.records.base import Record, now
from submissions.records.suite import suite_key
from submissions.records.training import Training

Status = Literal["pending", "running", "finished", "failed", "cancelled"]
TaskState = Literal["waiting", "running", "done", "left_out", "failed", "not_run"]


class PinnedModel(Record):
    id: str
    revision: str
    parameters: int | None = None
    licence: str | None = None
    thinking_switch: bool = False
    reward_head: bool = False
    needs_transformers: tuple[int, int] | None = None  # the least release, where some workers have an older one
    base: "PinnedModel | None" = None
    training: Training | None = None

    @property
    def trained_on(self) -> list[str]:
        """As its own files say, and those of its base."""
        return [*(self.training.trained_on if self.training else ()), *(self.base.trained_on if self.base else ())]


class Task(Record):
    """One run that a request asks for."""

    suite: str
    suite_hash: str
    split: str
    mode: str
    total: int
    never_left_out: bool = False
    fits: bool = False  # its run supplies the calibration of the suite's other splits
    state: TaskState = "waiting"
    progress: float = 0
    run: str | None = None
    reason: str | None = None
    added_because: str | None = None  # on a run that stands in for a flagged one
    projected_seconds: float | None = None  # on the CPU that left it out
    method: str | None = None  # an installed one. All of a request's tasks have the same
    method_version: str | None = None

    @property
    def suite_key(self) -> str:
        return suite_key(self.suite, self.suite_hash)

    @property
    def key(self) -> tuple[str, str, str]:
        return self.suite_key, self.split, self.mode

    @property
    def label(self) -> str:
        return f"{self.suite} {self.split} ({self.mode}{f', {self.method}' if self.method else ''})"

    @property
    def done(self) -> int:
        return int(self.total * self.progress)

    def covers(self, wanted: "Task") -> bool:
        """A run that may be left out is no substitute for one that may not."""
        sure = self.never_left_out or self.state == "done"
        same = (self.key, self.method, self.method_version) == (wanted.key, wanted.method, wanted.method_version)
        return same and self.state != "failed" and (sure or not wanted.never_left_out)


class Lease(Record):
    worker: str
    token: str
    expires_at: AwareDatetime


class Request(Record):
    id: str
    model: PinnedModel
    tasks: list[Task]
    trained_on: list[str] = []
    submitted_by: str | None = None  # a signed-in visitor
    submitted_at: AwareDatetime = Field(default_factory=now)
    started_at: AwareDatetime | None = None  # when a worker first took it
    hidden: bool = False  # by an operator, along with its runs
    notes: list[str] = []  # what was asked for and is not among its runs

    status: Status = "pending"
    attempts: int = 0
    lost_leases: int = 0
    hub_outages: int = 0
    retry_at: AwareDatetime | None = None
    lease: Lease | None = None
    reason: str | None = None
    activity: str | None = None
    seconds_left: float | None = None  # of the task that is running

    @property
    def method(self) -> str | None:
        return self.tasks[0].method if self.tasks else None

    @property
    def user(self) -> str:
        """Whose turn it takes. What the operator queues counts as one user's."""
        return (self.submitted_by or "").casefold()

    @property
    def total(self) -> int:
        """A run that was left out counts as far as it came, so that `done` never falls."""
        return sum(task.done if task.state == "left_out" else task.total for task in self.tasks)

    @property
    def done(self) -> int:
        return sum(task.done for task in self.tasks)

    def task(self, key: tuple[str, str, str]) -> Task:
        return next(task for task in self.tasks if task.key == key)

    def leave_to_others(self, covered: Sequence[tuple[Task, "Request"]]) -> None:
        """Drops these tasks, and notes which entry has each."""
        for entry in dict.fromkeys(other.id for _, other in covered):
            labels = ", ".join(task.label for task, other in covered if other.id == entry)
            self.notes.append(f"Entry {entry} already has {labels}.")
        self.tasks = [task for task in self.tasks if all(task.key != dropped.key for dropped, _ in covered)]

    def stop(self, status: Status, reason: str | None) -> None:
        """Takes the request from its worker. Saved shards keep the progress of the task that was running."""
        self.status, self.reason = status, reason
        self.lease = self.activity = self.seconds_left = self.retry_at = None
        for task in self.tasks:
            if task.state == "running" and status == "failed":
                task.state, task.reason = "failed", reason
            elif task.state in ("running", "waiting", "left_out") and status in ("failed", "cancelled"):
                # No worker comes back to such a request.
                task.state, task.reason = "not_run", "Submit the model again to run this."
            elif task.state == "running":
                task.state = "waiting"

    def tie_calibrations(self) -> None:
        """A fit serves only its own engine's runs, so another engine redoes both. The same one reuses them."""
        waiting = {(task.suite_key, task.mode, task.fits) for task in self.tasks if task.state == "waiting"}
        for task in self.tasks:
            if task.state == "done" and (task.suite_key, task.mode, not task.fits) in waiting:
                task.state = "waiting"

    def describe_tasks(self) -> str | None:
        """What a reader should know of its runs: those that failed, were added or were left out."""
        notes = [f"{task.label} failed: {task.reason}" for task in self.tasks if task.state == "failed"]
        notes += [f"{task.label} was added because {task.added_because}." for task in self.tasks if task.added_because]
        notes += [f"{task.label} was left out. {task.reason}" for task in self.tasks if task.state == "left_out"]
        return " ".join(notes) or None


class WorkerInfo(Record):
    id: str
    device: str
    max_parameters: float
    max_unsplit_parameters: float | None = None  # on one of its GPUs, where it has several
    splits: dict[str, bool] = {}  # by request, for models above that: whether it can split them over its GPUs
    max_run_seconds: float = 0  # on a CPU
    transformers: tuple[int, int] | None = None  # its release, major and minor
    methods: list[str] = []  # that it has installed
    seen_at: AwareDatetime = Field(default_factory=now)

    def fits(self, request: Request) -> bool:
        if not (self.knows_architecture(request.model) and self.has_method(request)):
            return False
        if self.must_split(request.model):
            return self.splits.get(request.id, False)
        return (request.model.parameters or 0) <= self.max_parameters

    def has_method(self, request: Request) -> bool:
        return request.method is None or request.method in self.methods

    def knows_architecture(self, model: PinnedModel) -> bool:
        return not (self.transformers and model.needs_transformers) or self.transformers >= model.needs_transformers

    def must_split(self, model: PinnedModel) -> bool:
        unsplit = self.max_parameters if self.max_unsplit_parameters is None else self.max_unsplit_parameters
        return unsplit < (model.parameters or 0) <= self.max_parameters

    def takes_up(self, task: Task) -> bool:
        """A run that was left out waits for a GPU, or for a CPU worker whose limit it is within."""
        in_time = task.projected_seconds is not None and task.projected_seconds <= self.max_run_seconds
        return task.state == "left_out" and (self.device != "cpu" or in_time)
