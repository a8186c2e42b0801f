"""Adding a user's 100,000 rows against 10,000, baselines included: python -m tests.perf.own_suites"""

import tempfile
from pathlib import Path

from tests.perf.limits import MOST_GROWTH, WORK_CAP_MEGABYTES
from tests.support.limit_cases import adding_a_table, measured


def main():
    for benchmark in ("choice", "pairs"):
        costs = []
        for rows in (10_000, 100_000):
            with tempfile.TemporaryDirectory() as folder:
                adding_a_table(Path(folder, "warm"), 24, benchmark)()
                costs.append(measured(adding_a_table(Path(folder), rows, benchmark), WORK_CAP_MEGABYTES))
        small, large = costs
        assert not (small.refusal or large.refusal)
        time, memory = large.cpu_seconds / small.cpu_seconds, large.megabytes / small.megabytes
        print(
            f"{benchmark}: {time:.1f} times the time ({large.cpu_seconds:.0f} s), and {memory:.1f} times the memory "
            f"({large.megabytes:.0f} MB). Target: {MOST_GROWTH}{', missed' * (max(time, memory) > MOST_GROWTH)}."
        )


if __name__ == "__main__":
    main()
