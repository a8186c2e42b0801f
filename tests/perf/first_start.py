"""The CPU time from start to the first page, on a new store against a later start: python -m tests.perf.first_start"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from statistics import median

import httpx
import psutil

REPEATS = 3
TARGET = 3


def seconds_to_first_page(store):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "prefboard", "serve", "--no-worker", "--store", store, "--port", str(port)]
    environment = os.environ | {"PREFBOARD_FETCH_OFFICIAL": "false"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as board:
        try:
            while board.poll() is None:
                with suppress(httpx.TransportError):
                    httpx.get(f"http://127.0.0.1:{port}/board/page?tab=overview", timeout=120).raise_for_status()
                    return sum(psutil.Process(board.pid).cpu_times()[:2])
                time.sleep(0.2)
            raise SystemExit("The board did not start.")
        finally:
            board.kill()


def main():
    trials = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            trials.append([seconds_to_first_page(f"{folder}/store") for _ in range(2)])
    ratios = [first / later for first, later in trials]
    first, later = map(median, zip(*trials, strict=True))
    print(
        f"A first start: {first:.1f} s of CPU. A later one: {later:.1f} s. {median(ratios):.2f} times "
        f"({min(ratios):.2f} to {max(ratios):.2f}), against a target of {TARGET}."
    )


if __name__ == "__main__":
    main()
