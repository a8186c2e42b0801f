"""Recognises a lack of memory, and makes an error's text safe to show."""

import os
import re
from pathlib import Path

MAX_LENGTH = 600
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|KEY|SEED", re.IGNORECASE)
_SECRET_TEXT = re.compile(r"\bhf_[A-Za-z0-9]{16,}|\bsk-[\w-]{16,}|(?<=Bearer )\S+|(?<=://)[^/\s@]+(?=@)|(?<=\?)\S*=\S+")
_NO_MEMORY = re.compile(r"out of memory|can.?t allocate|allocate memory", re.IGNORECASE)


def is_out_of_memory(error: BaseException) -> bool:
    """Torch's own class goes by its name, so that this needs no torch. On a CPU, torch raises a bare RuntimeError."""
    by_class = isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"
    return by_class or bool(_NO_MEMORY.search(str(error)))


def one_line(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:200]


def redact(text: str) -> str:
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value.strip()) >= 8:
            text = text.replace(value.strip(), "[hidden]")
    text = _SECRET_TEXT.sub("[hidden]", text)
    if Path.home().name:
        text = text.replace(f"{Path.home()}{os.sep}", f"~{os.sep}")
    text = " ".join(text.split())
    return text if len(text) <= MAX_LENGTH else text[: MAX_LENGTH - 1] + "…"
