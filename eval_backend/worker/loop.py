"""Claims requests one at a time, and keeps each lease alive while its job runs."""

import logging
import math
import secrets
import signal
import subprocess
import time
from contextlib import AbstractContextManager, suppress
from importlib.metadata import PackageNotFoundError, version

from eval_backend.engines.capacity import measure_capacity
from eval_backend.methods.finding import working_methods
from eval_backend.worker.children import child_process, join_parent
from eval_backend.worker.reasons import reason_for_exit
from eval_backend.worker.splitting import can_split
from submissions.errors import PrefboardError, StoreError
from submissions.queue.requests import LeaseLost, Queue
from submissions.records.base import now
from submissions.records.request import Request, WorkerInfo
from submissions.settings import Settings
from submissions.store.folder import StoreAway
from submissions.store.opening import open_store

FAILED_CLAIMS_BEFORE_EXIT = 5  # with `once`; a standing worker waits for the store to come back
LONGEST_WAIT_SECONDS = 120
log = logging.getLogger("eval_backend.worker.loop")


def _transformers_release() -> tuple[int, int] | None:
    try:
        major, minor, *_ = version("transformers").split(".")
    except PackageNotFoundError:
        return None
    return int(major), int(minor)


class Worker:
    job_module = "eval_backend.worker.job"

    def __init__(
        self, queue: Queue, device: str, max_parameters: float | None = None, max_unsplit: float | None = None
    ) -> None:
        self.queue = queue
        self.info = WorkerInfo(
            id=f"{device}-{secrets.token_hex(3)}",
            device=device,
            max_parameters=queue.settings.max_parameters(device) if max_parameters is None else max_parameters,
            max_unsplit_parameters=max_unsplit,
            max_run_seconds=60 * queue.settings.cpu_run_minutes,
            transformers=_transformers_release(),
            methods=[method.name for method in working_methods(queue.settings)],
        )
        self._failed_claims = 0
        self._failing_since = 0.0
        self._unsent = False  # a job has ended since the last commit
        self._beat_seconds = min(2.0, queue.settings.lease_seconds / 4)

    def work(self, once: bool = False) -> None:
        log.info("Worker %s is watching %s", self.info.id, self.queue.store.location)
        try:
            self._take_requests(once)
        except KeyboardInterrupt:
            try:
                self.queue.store.send()
            except (PrefboardError, OSError) as error:
                log.warning("%s", error)
            raise

    def _take_requests(self, once: bool) -> None:
        self._tidy()
        leases_seen = None
        while True:
            request = self._claim(once)
            if request:
                self._supervise(request)
                self.info.splits.pop(request.id, None)  # should it come back, the answer may have been an outage's
                self._tidy()
                leases_seen, self._unsent = None, True
                continue
            if once and not self._failed_claims:
                # A lease that nobody renews belongs to a dead worker: wait for it to lapse, and take the job over.
                leases = self._leases_to_wait_for()
                leases_seen = leases if leases_seen is None else leases_seen & leases
                if not leases_seen and not self.queue.claimable(self.info):
                    return
            time.sleep(self._beat_seconds)

    def _leases_to_wait_for(self) -> set[str]:
        """On the Hub a live worker is silent for minutes, and waiting to see would keep a GPU idle."""
        wait = LONGEST_WAIT_SECONDS if self.queue.store.on_hub else math.inf
        leases = (request.lease for request in self.queue.all() if request.lease)
        return {lease.model_dump_json() for lease in leases if (lease.expires_at - now()).total_seconds() < wait}

    def _tidy(self) -> None:
        with suppress(OSError):
            self.queue.store.sweep_drafts()
            self.queue.forget_old_workers()

    def _claim(self, once: bool) -> Request | None:
        """A claim's commit also carries the last job's results. With nothing to claim, they go alone."""
        try:
            self._weigh_large_models()
            self.queue.announce(self.info)
            request = self._unanswered_claim() if self._failed_claims and self.queue.store.on_hub else None
            if request is None and self.queue.due(self.info):
                request = self.queue.claim(self.info)
            if self._unsent and request is None:
                self.queue.store.send()
        except OSError as error:
            self._note_failed_claim(error, once)
            return None
        self._failed_claims, self._unsent = 0, False
        return request

    def _weigh_large_models(self) -> None:
        """Learns, up to the first request that it can take now, which of those too large for one GPU it can split."""
        for request in self.queue.open_to(self.info):
            if self.info.must_split(request.model) and request.id not in self.info.splits:
                self.info.splits[request.id] = can_split(request.model, self.queue.settings)
            if self.info.fits(request) and not request.retry_at:
                return

    def _unanswered_claim(self) -> Request | None:
        """The claim that failed may have landed all the same."""
        self.queue.store.send()
        return next((r for r in self.queue.all() if r.lease and r.lease.worker == self.info.id), None)

    def _note_failed_claim(self, error: OSError, once: bool) -> None:
        if not self._failed_claims:
            self._failing_since = time.monotonic()
            log.warning("The store cannot be written (%s). Trying again.", error.strerror or error)
        self._failed_claims += 1
        # This machine's disk may go with it, so results wait for the Hub as long as their lease could.
        holding_on = self._unsent and isinstance(error, StoreAway)
        hold_seconds = self.queue.settings.lease_seconds if holding_on else 0
        waited = time.monotonic() - self._failing_since
        if once and self._failed_claims >= FAILED_CLAIMS_BEFORE_EXIT and waited >= hold_seconds:
            if isinstance(error, PrefboardError):
                raise error
            raise StoreError(
                f"The store {self.queue.store.root} cannot be written: {error.strerror}. "
                "Check its permissions and its disk."
            ) from None

    def _supervise(self, request: Request) -> None:
        log.info("Running %s (entry %s, attempt %d)", request.model.id, request.id, request.attempts)
        # The job records its own end. Either stop below therefore takes effect only if it could not.
        try:
            with self._job_process(request) as child:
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

    def _job_process(self, request: Request) -> AbstractContextManager[subprocess.Popen[bytes]]:
        payload = {
            "settings": self.queue.settings.model_dump(mode="json"),
            "request": request.model_dump(mode="json"),
            "device": self.info.device,
        }
        return child_process(self.job_module, payload)

    def _wait(self, child: subprocess.Popen[bytes], request: Request) -> int | None:
        """The job's exit status, or None once the request is no longer ours."""
        while True:
            with suppress(subprocess.TimeoutExpired):
                return child.wait(self._beat_seconds)
            try:
                self.queue.renew(request)
                self.queue.announce(self.info)  # on the Hub this also sends what has piled up, when that is due
            except LeaseLost:
                return None
            except OSError as error:
                log.warning("The lease could not be renewed (%s). Trying again.", error)


def run_worker(settings: Settings, once: bool = False) -> None:
    """Works until stopped. Ctrl-C and SIGTERM hand the current request back to the queue."""
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            Worker(Queue(open_store(settings), settings), *measure_capacity(settings)).work(once)
    finally:
        signal.signal(signal.SIGTERM, earlier)


def worker_process(settings: Settings) -> AbstractContextManager[subprocess.Popen[bytes]]:
    return child_process("eval_backend.worker.loop", settings.model_dump(mode="json"))


if __name__ == "__main__":
    try:
        run_worker(Settings(**join_parent()))
    except PrefboardError as failure:
        raise SystemExit(f"The worker could not start: {failure}") from None
