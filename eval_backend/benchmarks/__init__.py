"""A benchmark is a folder here whose `__init__.py` holds a `BENCHMARK`, or a plug-in. A broken one stops no other."""

import importlib
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import EntryPoint
from typing import Any

from eval_backend import plugins
from eval_backend.benchmarks.protocol import MEMBERS, Benchmark
from submissions.errors import NotFoundError, StoreError, pick_name

SHARED_PACKAGES = ("reading",)  # the folders here that are no benchmark


class BrokenBenchmark(NotFoundError):
    """A benchmark's code is here, and fails to import."""


def _folders() -> list[str]:
    return [m.name for m in pkgutil.iter_modules(__path__) if m.ispkg and m.name not in SHARED_PACKAGES]


def plugged_in() -> dict[str, EntryPoint]:
    return plugins.registered(plugins.BENCHMARKS, _folders())


def benchmark_names() -> list[str]:
    return sorted([*_folders(), *plugged_in()])


def get_benchmark(name: str) -> Benchmark:
    name = pick_name(name, benchmark_names(), "There is no benchmark")
    benchmark: Benchmark = _plugin(name) if name in plugged_in() else part_of_benchmark(name, ":BENCHMARK")
    return benchmark


def working_benchmarks() -> dict[str, Benchmark]:
    """By name. Each of the others is named in the log."""
    working = {}
    for name in benchmark_names():
        with skipping_broken():
            working[name] = get_benchmark(name)
    return working


def part_of_benchmark(name: str, reference: str) -> Any:
    """Imports `module:attribute` from a benchmark's folder, or from a plug-in's package."""
    module, _, attribute = reference.partition(":")
    entry = plugged_in().get(name)
    home = sys.modules[entry.module].__package__ if entry else f"{__name__}.{name}"
    try:
        return getattr(importlib.import_module(".".join(filter(None, (home, module)))), attribute)
    except Exception as error:
        part = f" ({module})" if module else ""
        cause = f"{type(error).__name__}: {error}"
        raise BrokenBenchmark(f"The benchmark '{name}'{part} cannot be loaded. {cause}") from error


@contextmanager
def skipping_broken(name: str | None = None) -> Iterator[None]:
    """Given a plug-in's name, also whatever its code raises."""
    try:
        yield
    except (BrokenBenchmark, plugins.BrokenPlugin) as error:
        plugins.warn_once(str(error))
    except Exception as error:
        if name not in plugged_in() or isinstance(error, StoreError):
            raise
        plugins.warn_once(str(plugins.BrokenPlugin(plugged_in()[str(name)], error)))


@cache
def _plugin(name: str) -> Any:
    entry = plugged_in()[name]
    loaded = plugins.load(entry)
    benchmark = getattr(loaded, "BENCHMARK", loaded)
    if isinstance(benchmark, type):
        raise plugins.BrokenPlugin(
            entry, f"It names a class. Name an object, as in BENCHMARK = {benchmark.__name__}()."
        )
    if lacking := [member for member in MEMBERS if not hasattr(benchmark, member)]:
        raise plugins.BrokenPlugin(entry, f"It lacks {', '.join(lacking)}.")
    if benchmark.name != name:
        raise plugins.BrokenPlugin(entry, f"It calls itself '{benchmark.name}'. Give its entry point that name.")
    return benchmark
