"""Child processes that cannot outlive their parent."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from eval_backend.logs import FORMAT_VARIABLE, configure_logs

_PACKAGE_ROOT = str(Path(__file__).resolve().parents[2])
_PR_SET_PDEATHSIG = 1
_GRACE_SECONDS = 10
_ENVIRONMENT_DEFAULTS = {
    # Threads that spin while they wait make torch several times slower when anything else wants a core.
    "OMP_WAIT_POLICY": "PASSIVE",
    # The queue shows progress, and bars would flood the log. transformers follows this setting too.
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
}


@contextmanager
def child_process(module: str, payload: dict[str, Any]) -> Iterator[subprocess.Popen[bytes]]:
    """Runs `module`, which reads the payload with `join_parent`. Leaving the block stops it."""
    search_path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), _PACKAGE_ROOT]))
    # -P keeps the working folder off the import path. Its own session keeps Ctrl-C for the parent to handle.
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=sys.__stderr__,
        env={**_ENVIRONMENT_DEFAULTS, **os.environ, "PYTHONPATH": search_path},
        start_new_session=True,
    )
    assert child.stdin is not None
    try:
        with suppress(BrokenPipeError):
            child.stdin.write(json.dumps(payload).encode() + b"\n")
            child.stdin.flush()
        yield child
    finally:
        child.terminate()
        try:
            child.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
        with suppress(BrokenPipeError):
            child.stdin.close()


def join_parent() -> dict[str, Any]:
    """Returns the payload, and from then on ends this process if the parent dies."""
    configure_logs(os.environ.get(FORMAT_VARIABLE))
    if sys.platform == "linux":
        # Works even while native code holds the interpreter. Elsewhere the closed pipe below is the only sign.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    payload: dict[str, Any] = json.loads(sys.stdin.buffer.readline())
    threading.Thread(target=_exit_when_pipe_closes, daemon=True).start()
    return payload


def _exit_when_pipe_closes() -> None:
    while os.read(sys.stdin.fileno(), 1024):
        pass
    os._exit(1)
