"""Says why a job failed, in words fit for a public queue."""

import signal

from eval_backend.failures import is_out_of_memory, redact
from submissions.errors import PrefboardError

OUT_OF_MEMORY = "Use a smaller model or a worker with more memory."


def reason_for_error(error: BaseException) -> str:
    if isinstance(error, PrefboardError):
        return redact(str(error))
    if is_out_of_memory(error):
        return f"The job ran out of memory. {OUT_OF_MEMORY}"
    return redact(f"The job crashed with {type(error).__name__}: {error}. The worker's log has the traceback.")


def reason_for_exit(code: int) -> str:
    """For a job that died without a word."""
    if code == -signal.SIGKILL:
        return f"The job was killed (SIGKILL), most likely for lack of memory. {OUT_OF_MEMORY}"
    how = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit status {code}"
    return f"The job's process ended unexpectedly ({how}). Submit it again to resume the saved work."
