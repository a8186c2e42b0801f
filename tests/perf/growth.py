"""The board as its runs grow: the first page, the first click after a new run, and exports.

python -m tests.perf.growth [FOLDER] [--runs 200 1000] [--repeats 9]

Stores of invented runs of `event-open` `lite` are built in FOLDER, or reused. It fails if a server that took runs one
by one shows other numbers than a board that meets them all at once. Needs Linux, for a process's peak memory.
"""

import argparse
import json
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import httpx

from eval_backend.suites.catalog import prepare_suites
from leaderboard.downloads import export_table
from leaderboard.queries.board import Board
from leaderboard.web.warming import POLL_SECONDS
from submissions.records.suite import LITE
from submissions.settings import Settings
from submissions.store.folder import Store
from submissions.store.suites import Suites
from tests.perf.board_load import HOST, serving
from tests.perf.large_store import InventedModels, stores_of

SUITE = "event-open"
CLICK_RATIO = 3
LEADERBOARD = f"tab=leaderboard&suite={SUITE}&split={LITE}"
CLICKS = {"First click after a new run, Overview": "", "First click after a new run, Leaderboard": LEADERBOARD}
LARGE_EXPORT = f"tab=compare&show=matrix&suite={SUITE}&split={LITE}"
SMALL_EXPORT = f"tab=run&suite={SUITE}&split={LITE}"


def models_in(store):
    return InventedModels(store, Suites(store).get(SUITE), LITE)


class Trial:
    """A server on a store of its own, to which runs are added."""

    def __init__(self, store, n_runs, stack):
        self.store, self.n_runs, self.models = store, n_runs, models_in(store)
        self.server = stack.enter_context(serving(store))
        self.client = stack.enter_context(httpx.Client(base_url=f"http://{HOST}:{self.server.port}", timeout=600))
        self.figures = defaultdict(list)
        self.figures["From process start to the first page (s)"].append(self.server.first_page_seconds[0])
        self.figures["The first page alone (ms)"].append(1000 * self.server.first_page_seconds[1])

    def settle(self):
        """Until the server has finished what it does in the background."""
        before = -1.0
        while self.server.cpu_seconds() - before > 0.1:
            before = self.server.cpu_seconds()
            time.sleep(POLL_SECONDS + 0.1)

    def get(self, name, path):
        start = time.perf_counter()
        answer = self.client.get(path).raise_for_status()
        self.figures[f"{name} (ms)"].append(1000 * (time.perf_counter() - start))
        return answer

    def click_after_new_run(self, name, query):
        """At once, so that the server has had no time to prepare."""
        self.models.publish(self.n_runs)
        self.n_runs += 1
        page = self.get(name, f"/board/page?{query}").text
        if f"of {self.n_runs + (self.models.n_baselines if query else 0):,}" not in page:
            sys.exit(f"{name}: the page does not count the new run.")

    def export(self):
        overview = self.get("The Overview's CSV", "/board/export?tab=overview")
        self.figures["The Overview's CSV (MB)"].append(len(overview.content) / 1e6)
        for _ in range(5):
            self.get("A small export alone", f"/board/export?{SMALL_EXPORT}")
        with ThreadPoolExecutor() as pool:
            large = pool.submit(self.get, "A large export, all pairs", f"/board/export?{LARGE_EXPORT}")
            while time.sleep(0.1) or not large.done():
                self.get("A small export beside it", f"/board/export?{SMALL_EXPORT}")
            large.result()
        self.figures["Peak memory (MB)"].append(self.server.peak_megabytes())

    def agrees_with_a_new_board(self):
        query = f"{LEADERBOARD}&format=json"
        anew = json.loads(export_table(Board(self.store, Settings()), query, "").text)
        return self.client.get(f"/board/export?{query}").json()["rows"] == anew["rows"]


def measure(folder, counts, repeats):
    largest = Store(folder / f"{max(counts)}-runs")
    prepare_suites(largest, SUITE)
    stores = stores_of(models_in(largest), folder, counts)
    with ExitStack() as stack:
        scratch, trials = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        for count in counts:
            trials.append(Trial(Store(shutil.copytree(stores[count].root, scratch / str(count))), count, stack))
            trials[-1].settle()
        for name, query in [*CLICKS.items()] * repeats:
            for trial in trials:
                trial.click_after_new_run(name, query)
                trial.settle()
        for trial in trials:
            trial.export()
        if not all(trial.agrees_with_a_new_board() for trial in trials):
            sys.exit("The server's numbers differ from those of a new board, so these times mean nothing.")
        return {name: [median(trial.figures[name]) for trial in trials] for name in trials[0].figures}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--runs", type=int, nargs=2, default=[200, 1000])
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        figures = measure(options.folder or Path(scratch), options.runs, options.repeats)
    print(f"| Median | {options.runs[0]:,} runs | {options.runs[1]:,} runs | Ratio | Target |\n|---|---|---|---|---|")
    for name, (few, many) in figures.items():
        missed = "" if many <= CLICK_RATIO * few else ", **missed**"
        target = f"{CLICK_RATIO}{missed}" if name.startswith(tuple(CLICKS)) else ""
        print(f"| {name} | {few:,.1f} | {many:,.1f} | {many / few:.2f} | {target} |")


if __name__ == "__main__":
    main()
