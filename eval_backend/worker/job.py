"""One claimed request, carried out in a process of its own."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress

from eval_backend.engines.protocol import Engine, ModelSource
from eval_backend.engines.selection import open_engine
from eval_backend.publishing import Assignment
from eval_backend.runner import Pace, Runner
from eval_backend.subjects import Subject
from eval_backend.worker.children import join_parent
from eval_backend.worker.reasons import reason_for_error
from submissions.durations import describe_duration
from submissions.errors import PrefboardError
from submissions.queue import LeaseLost, Queue
from submissions.records.request import Request, Task
from submissions.records.run import Provenance
from submissions.settings import Settings
from submissions.store import Store
from submissions.suites import Suites

REPORT_SECONDS = 1.0
# A run that may be left out is timed for this long before the worker decides.
TRIAL_SECONDS = 8.0
log = logging.getLogger("eval_backend.worker.job")


class TooSlow(Exception):
    pass


class Job:
    def __init__(self, queue: Queue, request: Request, device: str) -> None:
        self.queue = queue
        self.request = request
        self.device = device
        self.settings = queue.settings

    def carry_out(self, load: Callable[[ModelSource, Settings], Engine] = open_engine) -> None:
        with suppress(LeaseLost):
            try:
                self._report("Downloading and loading the model")
                engine = load(Subject.on_hub(self.request.model).source, self.settings)
                for number, task in enumerate(self.request.tasks):
                    if task.state == "waiting":
                        self._run_task(number, task, engine)
            except LeaseLost:
                raise
            except Exception as error:
                if not isinstance(error, PrefboardError):
                    log.exception("Request %s crashed", self.request.id)
                self.queue.stop(self.request, "failed", reason_for_error(error))
            else:
                self._conclude()

    def _run_task(self, number: int, task: Task, engine: Engine) -> None:
        self._report(f"Preparing {task.label}", number, state="running")
        store = self.queue.store
        runner = Runner(
            self.request.model,
            engine,
            self.settings.shard_items,
            Provenance(trained_on=self.request.trained_on, request=self.request.id),
            watch=self._watcher(number, task),
            before_publishing=lambda: self._report(f"Publishing {task.label}", number, progress=1.0),
        )
        try:
            run = runner.run(Assignment.load(store, Suites(store).get(task.suite_key), task.split, task.mode))
        except TooSlow as estimate:
            self._report(None, number, state="left_out", progress=0.0, reason=str(estimate))
        except PrefboardError as error:
            self._report(None, number, state="failed", reason=reason_for_error(error))
        else:
            self._report(None, number, state="done", progress=1.0, run=run.id)

    def _watcher(self, number: int, task: Task) -> Callable[[Pace], None]:
        budget = 60 * self.settings.cpu_run_minutes
        on_trial = self.device == "cpu" and not task.never_left_out
        reported_at = 0.0

        def watch(pace: Pace) -> None:
            nonlocal on_trial, reported_at
            if on_trial and pace.seconds >= min(TRIAL_SECONDS, budget) and pace.seconds_left is not None:
                on_trial = False
                if pace.seconds + pace.seconds_left > budget:
                    raise TooSlow(
                        f"It would take about {describe_duration(pace.seconds + pace.seconds_left)} on this CPU, "
                        f"over the limit of {describe_duration(budget)}. A GPU worker will take it up."
                    )
            if time.monotonic() - reported_at >= REPORT_SECONDS:
                reported_at = time.monotonic()
                with suppress(OSError):  # a missed progress report is no reason to stop
                    if on_trial:
                        self._report(f"Timing {task.label} on this CPU")
                    else:
                        self._report(f"Running {task.label}", number, pace.seconds_left, progress=pace.share)

        return watch

    def _report(
        self, activity: str | None, number: int | None = None, seconds_left: float | None = None, **changes: object
    ) -> None:
        with self.queue.holding(self.request) as request:
            request.activity, request.seconds_left = activity, seconds_left
            if number is not None:
                request.tasks[number] = request.tasks[number].model_copy(update=changes)

    def _conclude(self) -> None:
        with self.queue.holding(self.request) as request:
            failed = [f"{task.label} failed: {task.reason}" for task in request.tasks if task.state == "failed"]
            left = [f"{task.label} was left out. {task.reason}" for task in request.tasks if task.state == "left_out"]
            request.stop("failed" if failed else "finished", " ".join(failed + left) or None)


def main() -> None:
    payload = join_parent()
    if hasattr(os, "nice"):
        os.nice(5)  # a board on the same machine should stay quick
    settings = Settings(**payload["settings"])
    request = Request.model_validate(payload["request"])
    Job(Queue(Store(settings.store), settings), request, payload["device"]).carry_out()


if __name__ == "__main__":
    main()
