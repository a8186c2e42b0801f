"""One folder for each benchmark, whose `__init__.py` holds a `BENCHMARK`. One that is broken stops no other."""

import importlib
import logging
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from eval_backend.benchmarks.protocol import Benchmark
from submissions.errors import NotFoundError, pick_name

SHARED_PACKAGES = ("reading",)  # the folders here that are no benchmark
log = logging.getLogger(__name__)


class BrokenBenchmark(NotFoundError):
    """A benchmark's code is here, and fails to import."""


def benchmark_names() -> list[str]:
    return sorted(m.name for m in pkgutil.iter_modules(__path__) if m.ispkg and m.name not in SHARED_PACKAGES)


def get_benchmark(name: str) -> Benchmark:
    benchmark: Benchmark = part_of_benchmark(pick_name(name, benchmark_names(), "There is no benchmark"), ":BENCHMARK")
    return benchmark


def working_benchmarks() -> dict[str, Benchmark]:
    """By name. Each of the others is named in the log."""
    working = {}
    for name in benchmark_names():
        with skipping_broken():
            working[name] = get_benchmark(name)
    return working


def part_of_benchmark(name: str, reference: str) -> Any:
    """Imports `module:attribute` from a benchmark's folder."""
    module, _, attribute = reference.partition(":")
    try:
        return getattr(importlib.import_module(".".join(filter(None, (__name__, name, module)))), attribute)
    except Exception as error:
        part = f" ({module})" if module else ""
        cause = f"{type(error).__name__}: {error}"
        raise BrokenBenchmark(f"The benchmark '{name}'{part} cannot be loaded. {cause}") from error


@contextmanager
def skipping_broken() -> Iterator[None]:
    try:
        yield
    except BrokenBenchmark as error:
        _warn_once(str(error))


@cache
def _warn_once(problem: str) -> None:
    log.warning("%s", problem)
