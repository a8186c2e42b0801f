"""One folder for each benchmark, whose `__init__.py` holds a `BENCHMARK`."""

import importlib
import pkgutil

from eval_backend.benchmarks.protocol import Benchmark
from submissions.errors import pick_name


def benchmark_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)


def get_benchmark(name: str) -> Benchmark:
    folder = pick_name(name, benchmark_names(), "There is no benchmark")
    benchmark: Benchmark = importlib.import_module(f"{__name__}.{folder}").BENCHMARK
    return benchmark
