"""How a command ends when it fails."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from eval_backend.failures import redact
from eval_backend.logs import configure_logs, logs_are_json
from prefboard.cli.session import printable
from submissions.errors import PrefboardError


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Logs go to standard error, and a failure is one line with no traceback."""
    configure_logs()
    try:
        yield
    except PrefboardError as error:
        _fail(str(error))
    except Exception as error:
        if os.environ.get("PREFBOARD_TRACEBACK"):
            raise
        cause = redact(f"{type(error).__name__}: {error}")
        _fail(f"{cause}. Set PREFBOARD_TRACEBACK=1 to see where this happened.")


def _fail(message: str) -> None:
    if not logs_are_json():
        sys.exit(f"Error: {printable(message)}")
    logging.getLogger(__name__).error("%s", message)
    sys.exit(1)
