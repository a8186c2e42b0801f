"""The real `prefboard serve`, as a child process on a free loopback port."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass

START_SECONDS = 240


@dataclass
class Served:
    url: str
    process: subprocess.Popen

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)


@contextmanager
def serving(store, hub, *flags):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "leaderboard", "serve", "--port", str(port), "--store", str(store.root), *flags]
    environment = hub.env | {"PREFBOARD_FETCH_OFFICIAL": "false", "PREFBOARD_DEVICE": "cpu", "OMP_NUM_THREADS": "1"}
    log = store.root.parent / "serve.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    served = Served(f"http://127.0.0.1:{port}/", process)
    try:
        deadline = time.monotonic() + START_SECONDS
        while "Prefboard is at" not in log.read_text():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield served
    finally:
        served.stop()
    assert "Traceback" not in log.read_text(), log.read_text()
