"""Content hashes, which pin suites, prompts and runs."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path


def digest(values: Iterable[object]) -> str:
    """SHA-256 of JSON values. Key order counts for nothing; list order does."""
    state = hashlib.sha256()
    encode = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False, check_circular=False).encode
    for value in values:
        state.update(encode(value).encode())
        state.update(b"\n")
    return state.hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
