"""Imports invented outputs at the published size, and prints the time and the peak memory.

python -m tests.perf.import_outputs
"""

import math
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from eval_backend.suites.importing import import_files
from submissions.settings import Settings
from submissions.store.folder import Store
from tests.support.published_outputs import FULL_EVENTS, FULL_ROWS, write_published

TRACE_CHARACTERS = 6_100  # the median thought of the published thinking run


def write(folder):
    published = write_published(folder, FULL_EVENTS, wordings=3, trace_characters=TRACE_CHARACTERS)
    return {run: published.score(*run) for run in published.marks}


def measure(label, store, format, paths, key=None):
    wall, cpu = time.perf_counter(), time.process_time()
    report = import_files(Store(store), Settings(), format, paths, key=key)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(
        f"{label}: {report.rows.read:,} rows in {time.perf_counter() - wall:.1f} s "
        f"({time.process_time() - cpu:.1f} s of CPU), peak memory {peak:,.0f} MB",
        flush=True,
    )
    return report


def alone(function, *arguments):
    """In a process of its own, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    with tempfile.TemporaryDirectory() as scratch:
        data, store = Path(scratch, "data"), Path(scratch, "store")
        expected = alone(write, data)
        print(f"{sum(path.stat().st_size for path in data.rglob('*.*')) / 1e6:,.0f} MB of files", flush=True)
        report = alone(measure, "Into an empty store", store, "event-outputs", [data])
        assert report.rows.read == FULL_ROWS and len(report.runs) == len(expected)
        assert all(math.isclose(run.score, expected[run.model, run.mode]) for run in report.runs)
        assert not alone(measure, "Again", store, "event-outputs", [data]).changed
        form, key = data / "annotation/annotator_A_completed.csv", data / "annotation/answer_key.json"
        alone(measure, "The annotation, with a new version of the suite", store, "event-annotation", [form], key)


if __name__ == "__main__":
    main()
