"""Logs on standard error: plain lines, or one JSON object a line for a log collector."""

import json
import logging
import os
from collections.abc import Iterable
from datetime import UTC, datetime

from eval_backend.failures import redact

FORMAT_VARIABLE = "PREFBOARD_LOG_FORMAT"
_OURS = ("eval_backend", "leaderboard", "prefboard")
_WITH_OWN_HANDLERS = ("huggingface_hub", "transformers", "uvicorn", "uvicorn.error")


class JsonFormatter(logging.Formatter):
    """`extra={"figures": {...}}` adds fields."""

    def __init__(self, secrets: Iterable[str | None] = ()) -> None:
        super().__init__()
        self._secrets = [secret.strip() for secret in secrets if secret and secret.strip()]

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": self._safe(record.getMessage()),
            **getattr(record, "figures", {}),
        }
        if record.exc_info:
            entry["traceback"] = list(map(self._safe, self.formatException(record.exc_info).splitlines()))
        return json.dumps(entry, default=str)

    def _safe(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return redact(text)


def configure_logs(log_format: str | None = None, fresh_seed: str | None = None) -> None:
    """May be called again, as it must once a library has added a handler of its own."""
    logging.basicConfig(format="%(message)s")
    for name in _OURS:
        logging.getLogger(name).setLevel(logging.INFO)
    if (log_format or "").strip().lower() != "json":
        return
    os.environ[FORMAT_VARIABLE] = "json"  # for child processes
    for handler in logging.getLogger().handlers:
        handler.setFormatter(JsonFormatter([fresh_seed]))
    for name in _WITH_OWN_HANDLERS:
        logging.getLogger(name).handlers.clear()
        logging.getLogger(name).propagate = True
    logging.captureWarnings(True)


def logs_are_json() -> bool:
    return any(isinstance(handler.formatter, JsonFormatter) for handler in logging.getLogger().handlers)
