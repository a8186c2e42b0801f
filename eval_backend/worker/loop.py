"""Claims requests one at a time, and keeps each lease alive while its job runs."""

import logging
import secrets
import signal
import subprocess
import time
from contextlib import AbstractContextManager, suppress

from eval_backend.engines.selection import choose_device
from eval_backend.worker.children import child_process, join_parent
from eval_backend.worker.reasons import reason_for_exit
from submissions.errors import PrefboardError
from submissions.queue import LeaseLost, Queue
from submissions.records.request import Request, WorkerInfo
from submissions.settings import Settings
from submissions.store import Store

FAILED_CLAIMS_BEFORE_EXIT = 5  # with `once`; a standing worker waits for the store to come back
log = logging.getLogger("eval_backend.worker.loop")


class Worker:
    job_module = "eval_backend.worker.job"

    def __init__(self, queue: Queue, device: str) -> None:
        self.queue = queue
        self.info = WorkerInfo(
            id=f"{device}-{secrets.token_hex(3)}",
            device=device,
            max_parameters=queue.settings.max_parameters(device),
            max_run_seconds=60 * queue.settings.cpu_run_minutes,
        )
        self._failed_claims = 0
        self._beat_seconds = min(2.0, queue.settings.lease_seconds / 4)

    def work(self, once: bool = False) -> None:
        log.info("Worker %s is watching %s", self.info.id, self.queue.store.root)
        self._tidy()
        leases_seen = None
        while True:
            request = self._claim(once)
            if request:
                self._supervise(request)
                self._tidy()
                leases_seen = None
                continue
            if once:
                # A lease that nobody renews belongs to a dead worker: wait for it to lapse, and take the job over.
                leases = {r.lease.model_dump_json() for r in self.queue.all() if r.lease}
                leases_seen = leases if leases_seen is None else leases_seen & leases
                if not leases_seen and not self.queue.claimable(self.info):
                    return
            time.sleep(self._beat_seconds)

    def _tidy(self) -> None:
        with suppress(OSError):
            self.queue.store.sweep_drafts()
            self.queue.forget_old_workers()

    def _claim(self, once: bool) -> Request | None:
        try:
            self.queue.announce(self.info)
            request = self.queue.claim(self.info)
        except OSError as error:
            self._failed_claims += 1
            if once and self._failed_claims >= FAILED_CLAIMS_BEFORE_EXIT:
                raise PrefboardError(
                    f"The store {self.queue.store.root} cannot be written: {error.strerror}. "
                    "Check its permissions and its disk."
                ) from None
            if self._failed_claims == 1:
                log.warning("The store cannot be written (%s). Trying again.", error)
            return None
        self._failed_claims = 0
        return request

    def _supervise(self, request: Request) -> None:
        log.info("Running %s (entry %s, attempt %d)", request.model.id, request.id, request.attempts)
        payload = {
            "settings": self.queue.settings.model_dump(mode="json"),
            "request": request.model_dump(mode="json"),
            "device": self.info.device,
        }
        # The job records its own end. Either stop below therefore takes effect only if it could not.
        try:
            with child_process(self.job_module, payload) as child:
                code = self._wait(child, request)
            if code == -signal.SIGTERM:
                # A service manager signals every process, and the job may be the first. Wait for our own signal.
                time.sleep(self._beat_seconds)
            reason = reason_for_exit(code or 0)
        except OSError as error:
            reason = f"The job's process could not be started ({error.strerror}). Submit it again."
        except KeyboardInterrupt:
            with suppress(LeaseLost, OSError):
                self.queue.stop(request, "pending", "Its worker was stopped. The next one resumes from the saved work.")
            raise
        with suppress(LeaseLost, OSError):
            self.queue.stop(request, "failed", reason)
        with suppress(PrefboardError, OSError):
            ended = self.queue.get(request.id)
            log.info("%s: %s. %s", request.model.id, ended.status, ended.reason or "")

    def _wait(self, child: subprocess.Popen[bytes], request: Request) -> int | None:
        """The job's exit status, or None once the request is no longer ours."""
        while True:
            with suppress(subprocess.TimeoutExpired):
                return child.wait(self._beat_seconds)
            try:
                self.queue.renew(request)
                self.queue.announce(self.info)
            except LeaseLost:
                return None
            except OSError as error:
                log.warning("The lease could not be renewed (%s). Trying again.", error)


def run_worker(settings: Settings, once: bool = False) -> None:
    """Works until stopped. Ctrl-C and SIGTERM hand the current request back to the queue."""
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            Worker(Queue(Store.of(settings), settings), choose_device(settings)).work(once)
    finally:
        signal.signal(signal.SIGTERM, earlier)


def worker_process(settings: Settings) -> AbstractContextManager[subprocess.Popen[bytes]]:
    return child_process("eval_backend.worker.loop", settings.model_dump(mode="json"))


if __name__ == "__main__":
    try:
        run_worker(Settings(**join_parent()))
    except PrefboardError as failure:
        raise SystemExit(f"The worker could not start: {failure}") from None
