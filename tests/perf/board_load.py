"""The board under many visitors, against an empty Gradio handler, and its time to the first page.

python -m tests.perf.board_load FOLDER [--runs 200] [--few-runs 20] [--visitors 20] [--requests 25] [--starts 3]

The stores are built in FOLDER, or reused. Each kind of click meets a new server that has shown only its first page.
Exits with status 1 if a target is missed. Needs Linux, for a process's peak memory.
"""

import argparse
import asyncio
import gzip
import json
import random
import re
import socket
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlencode

import brotli
import numpy as np
import psutil
import pyarrow.parquet as pq

from leaderboard.tabs import TABS
from submissions.records.suite import TEST
from submissions.store.folder import Store
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from tests.perf.large_store import SUITE, large_stores

HOST = "127.0.0.1"
CLICK_RATIO, START_RATIO, MEMORY_MB = 5, 2, 2000
TIMEOUT_SECONDS = 120
# The app's limit on concurrent handlers slows an empty one, so the quicker of these is the yardstick.
EMPTY_HANDLERS = {"Empty handler": "empty", "Empty handler, no concurrency limit": "unlimited"}
# A program of its own, so that this file's imports count towards neither its start nor its memory.
SERVER = """
import json, sys
import gradio as gr
from leaderboard.web import app
from submissions.settings import Settings
from submissions.store.folder import Store

def add_api(board, real=app.add_api):
    real(board)
    gr.api(lambda: None, api_name="empty")
    gr.api(lambda: None, api_name="unlimited", concurrency_limit=None)

app.add_api = add_api
blocks = app.start_board(Store(sys.argv[1]), Settings(host=sys.argv[2], port=int(sys.argv[3])))
print(json.dumps({fn.api_name: number for number, fn in blocks.fns.items()}), flush=True)
sys.stdin.read()
"""


class Clicks:
    """Query strings like those of the page's links and forms, drawn over all runs."""

    def __init__(self, store: Store) -> None:
        self.card = Suites(store).get(SUITE)
        self.run_ids = sorted(run.id for run in Runs(store).all() if run.manifest.kind == "model")
        items = pq.read_table(Suites(store).items_path(self.card, TEST), columns=["id", "text"])
        self.item_ids = items["id"].to_pylist()
        self.words = sorted(set(re.findall(r"[a-z]{4,}", " ".join(items["text"].unique().to_pylist()))))

    def tab(self, rng: random.Random) -> str:
        return self._query(rng, tab=rng.choice(list(TABS)))

    def filter(self, rng: random.Random) -> str:
        facet = rng.choice(self.card.all_facets)
        filters = [
            (f"f.{facet.name}", rng.choice(facet.values)),
            ("outcome", rng.choice(["correct", "wrong", "not_correct"])),
            ("search", rng.choice(self.words)),
        ]
        return self._query(rng, tab="items", **dict(rng.sample(filters, rng.randint(1, 2))))

    def item(self, rng: random.Random) -> str:
        return self._query(rng, tab="items", item=rng.choice(self.item_ids))

    def any(self, rng: random.Random) -> str:
        return rng.choice([self.tab, self.filter, self.item])(rng)

    def _query(self, rng: random.Random, **params: str) -> str:
        scope = {"suite": SUITE, "split": TEST, "mode": self.card.default_mode}
        return urlencode({**params, **scope, "run": rng.choice(self.run_ids)})


class Visitor:
    """HTTP on one kept connection. A full client would cost as much processor time as the empty handler does."""

    def __init__(self, port: int, seed: int) -> None:
        self.port, self.rng, self.session = port, random.Random(seed), f"visitor{seed}"
        self.writer: asyncio.StreamWriter | None = None

    async def page(self, query: str) -> bool:
        html = await self.fetch("GET", f"/board/page?{query}")
        return b'class="pb-page"' in html and b'role="alert"' not in html

    async def call(self, fn_index: int) -> bool:
        join = {"data": [], "event_data": None, "fn_index": fn_index, "session_hash": self.session}
        await self.fetch("POST", "/gradio_api/queue/join", json.dumps(join))
        events = await self.fetch(
            "GET", f"/gradio_api/queue/data?session_hash={self.session}", until=b"process_completed"
        )
        return b'"success":true' in events

    def close(self) -> None:
        if self.writer:
            self.writer.close()
        self.writer = None

    async def fetch(self, method: str, path: str, body: str = "", until: bytes | None = None) -> bytes:
        """A stream is dropped once `until` has arrived, as Gradio's front end drops it."""
        if self.writer is None:
            self.reader, self.writer = await asyncio.open_connection(HOST, self.port)
        self.writer.write(
            f"{method} {path} HTTP/1.1\r\nHost: {HOST}:{self.port}\r\nAccept-Encoding: gzip, deflate, br\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        status, *lines = (await self.reader.readuntil(b"\r\n\r\n")).decode().lower().strip().split("\r\n")
        if status.split()[1] != "200":
            raise ConnectionError(status)
        headers = dict(line.split(": ", 1) for line in lines)
        content = await self.reader.readexactly(int(headers.get("content-length", 0)))
        while "transfer-encoding" in headers:
            size = int(await self.reader.readline(), 16)
            content += (await self.reader.readexactly(size + 2))[:-2]
            if until and until in content:
                self.close()
            if not size or self.writer is None:
                break
        return {"br": brotli.decompress, "gzip": gzip.decompress}.get(headers.get("content-encoding"), bytes)(content)


Click = Callable[[Visitor], Awaitable[bool]]


class Server:
    def __init__(self, process: subprocess.Popen[str], port: int, started: float) -> None:
        self.pid, self.port = process.pid, port
        self.fn_indices = json.loads(process.stdout.readline() or sys.exit("The board did not start."))
        asked = time.perf_counter()
        if not asyncio.run(self._first_page()):
            sys.exit("The first page has no leaderboard.")
        self.first_page_seconds = time.perf_counter() - started, time.perf_counter() - asked

    async def _first_page(self) -> bool:
        with closing(Visitor(self.port, 0)) as visitor:
            return b"invented-lab-" in await visitor.fetch("GET", "/board/page")

    def cpu_seconds(self) -> float:
        return sum(psutil.Process(self.pid).cpu_times()[:2])

    def peak_megabytes(self) -> float:
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[1]) * 1024 / 1e6


@contextmanager
def serving(store: Store) -> Iterator[Server]:
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    command, started = [sys.executable, "-c", SERVER, str(store.root), HOST, str(port)], time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process, port, started)
        finally:
            process.kill()


async def crowd(port: int, click: Click, options: argparse.Namespace) -> tuple[list[float], int]:
    """Every click's milliseconds, and how many failed."""
    timings, failures = [], []

    async def visit(seed: int) -> None:
        with closing(Visitor(port, seed)) as visitor:
            for _ in range(options.requests):
                start = time.perf_counter()
                try:
                    failures.append(not await asyncio.wait_for(click(visitor), TIMEOUT_SECONDS))
                except (OSError, EOFError, ValueError):
                    failures.append(True)
                    visitor.close()
                timings.append(1000 * (time.perf_counter() - start))

    await asyncio.gather(*(visit(options.seed * options.visitors + n) for n in range(options.visitors)))
    return timings, sum(failures)


def measure_clicks(store: Store, options: argparse.Namespace) -> bool:
    def measure(name: str, server: Server, click: Click, yardstick: float | None = None) -> float:
        before = server.cpu_seconds()
        timings, errors = asyncio.run(crowd(server.port, click, options))
        cpu = 1000 * (server.cpu_seconds() - before) / len(timings)
        (median, p95), peak = np.percentile(timings, [50, 95]), server.peak_megabytes()
        ratio = p95 / (yardstick or p95)
        shown = f"{ratio:.2f}" if yardstick else ""
        print(f"{name:<36}{median:>11,.0f}{p95:>9,.0f}{shown:>8}{errors:>8}{peak:>9,.0f}{cpu:>13.1f}", flush=True)
        met.append(ratio <= CLICK_RATIO and not errors and peak < MEMORY_MB)
        return p95

    met: list[bool] = []
    print(f"{options.runs} runs, {options.visitors} visitors at once, {options.requests} requests each")
    print(f"{'':<36}{'median ms':>11}{'p95 ms':>9}{'ratio':>8}{'errors':>8}{'peak MB':>9}{'CPU ms each':>13}")
    with serving(store) as server:
        # Gradio's first calls are slow, which would flatter the board.
        asyncio.run(crowd(server.port, lambda visitor: visitor.call(server.fn_indices["empty"]), options))
        yardstick = min(
            measure(name, server, lambda visitor, api=api: visitor.call(server.fn_indices[api]))
            for name, api in EMPTY_HANDLERS.items()
        )
    clicks = Clicks(store)
    kinds = {"Switch a tab": clicks.tab, "Filter": clicks.filter, "Open an item": clicks.item, "All three": clicks.any}
    for name, draw in kinds.items():
        with serving(store) as server:
            measure(name, server, lambda visitor, draw=draw: visitor.page(draw(visitor.rng)), yardstick)
    print(f"Targets: at most {CLICK_RATIO} times the quicker empty handler, no errors, under {MEMORY_MB:,} MB\n")
    return all(met)


def measure_starts(few: Store, many: Store, options: argparse.Namespace) -> bool:
    def start(store: Store) -> tuple[float, float]:
        with serving(store) as server:
            return server.first_page_seconds

    medians = np.median([[start(few), start(many)] for _ in range(options.starts)], axis=0).T
    print(f"{f'Seconds, median of {options.starts}':<36}{options.few_runs:>6} runs{options.runs:>4} runs{'ratio':>8}")
    for name, (with_few, with_many) in zip(("Process start to first page", "That request alone"), medians, strict=True):
        print(f"{name:<36}{with_few:>11.2f}{with_many:>9.2f}{with_many / with_few:>8.2f}")
    print(f"Target: from process start, a ratio of at most {START_RATIO}")
    return bool(medians[0, 1] <= START_RATIO * medians[0, 0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    for name, default in {"runs": 200, "few-runs": 20, "visitors": 20, "requests": 25, "starts": 3, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    stores = large_stores(options.folder, [options.runs, options.few_runs])
    few, many = stores[options.few_runs], stores[options.runs]
    return int(not all([measure_clicks(many, options), measure_starts(few, many, options)]))


if __name__ == "__main__":
    sys.exit(main())
