"""Prints the CPU time and memory of each refusal, and of work at a usual size and at ten times that.

python -m tests.perf.limits [SCALE]

SCALE multiplies the usual sizes. The status is 1 if a refusal fails, or a cost grows faster than its input.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from tests.support import limit_cases
from tests.support.fake_hub import FakeHub
from tests.support.limit_cases import PAST_LIMITS, measured

REFUSAL_CAP_MEGABYTES, WORK_CAP_MEGABYTES = 100, 8000
MOST_GROWTH = 12  # ten, with room for noise
WORK = {
    "Adding a suite from JSON Lines, with its baselines: states": (limit_cases.adding_a_suite, 1000),
    "Reading a Parquet file: rows": (limit_cases.reading_parquet, 10_000),
    "An upload of predictions: states": (limit_cases.uploading, 1000),
    "An import of CSV outputs: events in each family": (limit_cases.importing, 2),
    "A submission, a claim and a listing: queue entries": (limit_cases.using_the_queue, 200),
    "Opening a leaderboard with its rank ranges: runs": (limit_cases.ranking, 20),
}


def main(scale):
    faults = []
    with tempfile.TemporaryDirectory() as root, FakeHub(root) as hub, hub.in_use():
        for name, (case, words) in PAST_LIMITS.items():
            cost = measured(case(Path(tempfile.mkdtemp(dir=root)), hub), REFUSAL_CAP_MEGABYTES)
            print(f"{name}: {cost.cpu_seconds:.2f} s, {cost.megabytes:.0f} MB", flush=True)
            faults += [name] * (words not in (cost.refusal or ""))
        for name, (work, size) in WORK.items():
            work(Path(tempfile.mkdtemp(dir=root)), 2)()  # what is imported or cached on first use
            usual, tenfold = (_cost(work, times * scale * size, root) for times in (1, 10))
            print(
                f"{name} {scale * size:,}: {usual.cpu_seconds:.2f} s, {usual.megabytes:.0f} MB. "
                f"Ten times that: {tenfold.cpu_seconds:.2f} s, {tenfold.megabytes:.0f} MB",
                flush=True,
            )
            in_step = all(large <= MOST_GROWTH * small for small, large in zip(usual[1:], tenfold[1:], strict=True))
            faults += [name] * bool(usual.refusal or tenfold.refusal or not in_step)
    sys.exit(f"Failed: {'; '.join(faults)}" if faults else 0)


def _cost(work, size, root):
    folder = Path(tempfile.mkdtemp(dir=root))
    cost = measured(work(folder, size), WORK_CAP_MEGABYTES)
    shutil.rmtree(folder)
    return cost


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1)
