"""Says why a job failed, in words fit for a public queue."""

import os
import re
import signal
from pathlib import Path

from submissions.errors import PrefboardError

MAX_LENGTH = 600
OUT_OF_MEMORY = "Use a smaller model or a worker with more memory."
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|KEY", re.IGNORECASE)
_SECRET_TEXT = re.compile(r"\bhf_[A-Za-z0-9]{16,}|\bsk-[\w-]{16,}|(?<=Bearer )\S+|(?<=://)[^/\s@]+(?=@)|(?<=\?)\S*=\S+")


def reason_for_error(error: BaseException) -> str:
    if isinstance(error, PrefboardError):
        return redact(str(error))
    if is_out_of_memory(error):
        return f"The job ran out of memory. {OUT_OF_MEMORY}"
    return redact(f"The job crashed with {type(error).__name__}: {error}. The worker's log has the traceback.")


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or bool(re.search(r"(?i)out of memory|can.?t allocate", str(error)))


def reason_for_exit(code: int) -> str:
    """For a job that died without a word."""
    if code == -signal.SIGKILL:
        return f"The job was killed (SIGKILL), most likely for lack of memory. {OUT_OF_MEMORY}"
    how = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit status {code}"
    return f"The job's process ended unexpectedly ({how}). Submit it again to resume the saved work."


def redact(text: str) -> str:
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value.strip()) >= 8:
            text = text.replace(value.strip(), "[hidden]")
    text = _SECRET_TEXT.sub("[hidden]", text)
    if Path.home().name:
        text = text.replace(f"{Path.home()}{os.sep}", f"~{os.sep}")
    text = " ".join(text.split())
    return text if len(text) <= MAX_LENGTH else text[: MAX_LENGTH - 1] + "…"
