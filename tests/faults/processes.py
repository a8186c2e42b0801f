"""Real workers and jobs with a scripted engine. Each is forked, so none pays for starting Python."""

import logging
import mmap
import os
import signal
import subprocess
import time
import traceback
import warnings
from contextlib import contextmanager, suppress

from eval_backend.worker.job import Job
from eval_backend.worker.loop import Worker
from submissions.errors import PrefboardError
from submissions.queue.requests import Queue
from submissions.store import writing
from submissions.store.opening import open_store

PATIENCE_SECONDS = 1800
CRASHED, REFUSED = 70, 1  # exit statuses: with a traceback, and with a message


class Forked:
    """As much of Popen as a worker uses. A `leader` can be killed together with its children."""

    def __init__(self, act, leader=True):
        self.returncode = None
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # the loopback Hub has threads
            self.pid = os.fork()
        if self.pid:
            return
        status = CRASHED
        try:
            if leader:
                os.setsid()
            logging.disable(logging.WARNING)
            writing.RETRY_PAUSES = (0.0,)
            act()
            status = 0
        except PrefboardError:
            status = REFUSED
        except BaseException:
            os.write(2, traceback.format_exc().encode())
        finally:
            os._exit(status)

    def poll(self):
        if self.returncode is None and (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
            self.returncode = os.waitstatus_to_exitcode(ended[1])
        return self.returncode

    def wait(self, timeout=PATIENCE_SECONDS):
        deadline = time.monotonic() + timeout
        while self.poll() is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired("a forked process", timeout)
            time.sleep(0.02)
        return self.returncode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.poll() is None:
            with suppress(ProcessLookupError):  # not a leader
                os.killpg(self.pid, signal.SIGKILL)
            os.kill(self.pid, signal.SIGKILL)
            self.wait()


class ForkingWorker(Worker):
    """`engine_for(queue, request)` is called in the job's process, and `after_job()` at its end."""

    def __init__(self, queue, engine_for, after_job=lambda: None):
        super().__init__(queue, "cpu")
        self.engine_for, self.after_job = engine_for, after_job

    @contextmanager
    def _job_process(self, request):
        def carry_out():
            queue = Queue(open_store(self.queue.settings), self.queue.settings)
            Job(queue, request, "cpu").carry_out(lambda *_: self.engine_for(queue, request))
            self.after_job()

        with Forked(carry_out, leader=False) as job:
            yield job


def shared_numbers(count):
    """Zeros that forked processes see each other change."""
    return memoryview(mmap.mmap(-1, 8 * count)).cast("q")


def wait_until(look):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not look():
        assert time.monotonic() < deadline, "It never happened"
        time.sleep(0.05)
