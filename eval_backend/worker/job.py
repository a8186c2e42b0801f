"""One claimed request, carried out in a process of its own."""

import logging
import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from eval_backend.engines.protocol import Engine, ModelSource
from eval_backend.engines.selection import open_engine
from eval_backend.methods.finding import installed_method
from eval_backend.methods.method import Method
from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Pace, Runner
from eval_backend.running.subjects import Subject
from eval_backend.suites.rescoring import carry_to_newest
from eval_backend.worker.children import join_parent
from eval_backend.worker.reasons import reason_for_error
from eval_backend.worker.time_limit import TimeLimit, TooSlow
from submissions.durations import describe_duration
from submissions.errors import PrefboardError
from submissions.hub import is_outage, lengthen_hub_timeout
from submissions.queue.planning import stand_ins
from submissions.queue.requests import LeaseLost, Queue
from submissions.records.request import Request, Task, TaskState
from submissions.records.run import Provenance
from submissions.settings import Settings
from submissions.store.folder import StoreAway
from submissions.store.opening import open_store
from submissions.store.suites import Suites
from submissions.store.writing import retry_write

REPORT_SECONDS = 1.0
log = logging.getLogger("eval_backend.worker.job")


class Job:
    def __init__(self, queue: Queue, request: Request, device: str) -> None:
        self.queue = queue
        self.request = request
        self.device = device
        self.settings = queue.settings
        self.method: Method | None = None

    def carry_out(self, load: Callable[[ModelSource, Settings], Engine] = open_engine) -> None:
        with suppress(LeaseLost), self.queue.on_lease(self.request):
            try:
                if self.request.method:
                    self.method = installed_method(self.request.method, self.settings)
                self._report("Downloading and loading the model")
                engine = load(Subject.on_hub(self.request.model).source, self.settings)
                while task := retry_write(self._start_next_task):
                    self._run_task(task, engine)
            except LeaseLost:
                raise
            except Exception as error:
                self._give_up(error)

    def _start_next_task(self) -> Task | None:
        """Ends the request if none is waiting. The stored one decides, since a run may have added to it."""
        with self.queue.holding(self.request) as request:
            task = next((task for task in request.tasks if task.state == "waiting"), None)
            if task:
                task.state, request.activity, request.seconds_left = "running", f"Preparing {task.label}", None
            else:
                request.stop("failed" if any(t.state == "failed" for t in request.tasks) else "finished", None)
            request.reason = request.describe_tasks()
        return task

    def _run_task(self, task: Task, engine: Engine) -> None:
        store, model = self.queue.store, self.request.model
        runner = Runner(
            model,
            engine,
            self.settings.shard_items,
            Provenance(trained_on=self.queue.trained_on(model), request=self.request.id),
            watch=self._watcher(task),
            before_publishing=lambda: self._confirm_lease(task),
        )
        try:
            card = Suites(store).get(task.suite_key)
            run = runner.run(replace(Assignment.load(store, card, task.split, task.mode), method=self.method))
            retry_write(lambda: carry_to_newest(store, run))
        except TooSlow as slow:
            reason = (
                f"It would take about {describe_duration(slow.projected_seconds)} on this CPU, over the limit of "
                f"{describe_duration(60 * self.settings.cpu_run_minutes)}. A GPU worker will take it up."
            )
            self._end_task(task, "left_out", reason, slow.projected_seconds)
        except StoreAway:
            raise
        except PrefboardError as error:
            self._end_task(task, "failed", reason_for_error(error))
        else:
            extra = stand_ins(card, task, run.summary.flags, model)
            retry_write(lambda: self.queue.finish_task(self.request, task.key, run.id, extra))

    def _watcher(self, task: Task) -> Callable[[Pace], None]:
        limited = self.device == "cpu" and not task.never_left_out
        limit = TimeLimit(60 * self.settings.cpu_run_minutes) if limited else None
        reported_at = -math.inf

        def watch(pace: Pace) -> None:
            nonlocal reported_at
            hopeful = limit is None or limit.check(pace)
            if time.monotonic() - reported_at >= REPORT_SECONDS:
                reported_at = time.monotonic()
                if hopeful:
                    self._report(f"Running {task.label}", task, pace)
                else:
                    self._report(f"Timing {task.label} on this CPU")

        return watch

    def _report(self, activity: str, task: Task | None = None, pace: Pace | None = None) -> None:
        # A missed progress report is no reason to stop.
        with suppress(OSError), self.queue.holding(self.request) as request:
            request.activity, request.seconds_left = activity, pace.seconds_left if pace else None
            if task and pace:
                # A resumed run starts again at its last saved shard, a little behind what was shown.
                stored = request.task(task.key)
                stored.progress = max(stored.progress, pace.share)

    def _confirm_lease(self, task: Task) -> None:
        """Unlike a progress report this may not be missed: a worker that lost the request must publish nothing."""
        with self.queue.holding(self.request) as request:
            request.activity, request.seconds_left = f"Publishing {task.label}", None

    def _end_task(self, task: Task, state: TaskState, reason: str, projected_seconds: float | None = None) -> None:
        def record() -> None:
            with self.queue.holding(self.request) as request:
                stored = request.task(task.key)
                stored.state, stored.reason, stored.projected_seconds = state, reason, projected_seconds

        retry_write(record)

    def _give_up(self, error: Exception) -> None:
        if isinstance(error, StoreAway) or is_outage(error):
            what = "its suite" if isinstance(error, StoreAway) else "it"
            reason = f"The Hub could not be reached to download {what}, which is no fault of the model."
            retry_write(lambda: self.queue.retry_later(self.request, reason))
            return
        if not isinstance(error, PrefboardError):
            log.error("Request %s crashed", self.request.id, exc_info=error)
        retry_write(lambda: self.queue.stop(self.request, "failed", reason_for_error(error)))


def main() -> None:
    payload = join_parent()
    if hasattr(os, "nice"):
        os.nice(5)  # a board on the same machine should stay quick
    settings = Settings(**payload["settings"])
    lengthen_hub_timeout(settings)
    request = Request.model_validate(payload["request"])
    Job(Queue(open_store(settings), settings), request, payload["device"]).carry_out()


if __name__ == "__main__":
    main()
