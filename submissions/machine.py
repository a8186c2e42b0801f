"""How large a model this machine's memory holds, and its CPU runs in good time. It needs no torch."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from submissions.settings import Settings

BYTES_PER_PARAMETER = {"float32": 4, "bfloat16": 2, "float16": 2}
# Beside its weights, a model needs a cache that grows with its size, and on each device room for the libraries.
MARGIN = 1.15
RESERVED_BYTES = 2e9
# About what the runs that are never left out compute on the four open suites, and the time that they may take.
ESSENTIAL_TOKENS = 210_000
ESSENTIAL_SECONDS = 4 * 3600
MATRIX_SIDE = 1024
TIMED_PRODUCTS = 12


def cpu_limit(settings: Settings) -> float:
    """The most parameters that a CPU worker takes here. The operator's limit takes the place of the one from time."""
    limit = settings.max_parameters("cpu")
    if settings.cpu_max_billions is None:
        limit = max(limit, ESSENTIAL_SECONDS * operations_per_second() / (2 * ESSENTIAL_TOKENS))
    return min(limit, parameters_in([usable_ram()], "float32" if settings.dtype == "auto" else settings.dtype))


@cache
def operations_per_second() -> float:
    matrix, seconds = np.ones((MATRIX_SIDE, MATRIX_SIDE), dtype=np.float32), []
    for _ in range(TIMED_PRODUCTS):
        began = time.perf_counter()
        np.matmul(matrix, matrix)
        seconds.append(time.perf_counter() - began)
    return 2 * MATRIX_SIDE**3 / min(seconds)


def parameters_in(memory: Sequence[float], dtype: str) -> float:
    """A model is split evenly, so the smallest device decides."""
    return len(memory) * max(0.0, min(memory) - RESERVED_BYTES) / (MARGIN * BYTES_PER_PARAMETER[dtype])


def usable_ram(root: Path = Path("/")) -> float:
    """A container sees all of its host's memory, and is killed at its control group's limit."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):  # not every system tells
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for file in _limit_files(root):
        with suppress(ValueError, OSError):  # "max", or no such level
            limits.append(int(file.read_text()))
    return min(limits)


def _limit_files(root: Path) -> Iterator[Path]:
    """Of this process's group and those above it, in version 2 of control groups or version 1."""
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        group, name = Path(path.lstrip("/")), "memory.limit_in_bytes" if controllers else "memory.max"
        yield from (root / "sys/fs/cgroup" / controllers / level / name for level in (group, *group.parents))
