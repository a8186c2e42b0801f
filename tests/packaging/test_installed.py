"""The product as a user gets it: from a wheel, outside the checkout, and with no torch."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = ("submissions", "eval_backend", "leaderboard")
WORKER_ONLY = ("torch", "transformers", "peft", "openai", "sklearn", "datasets")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The unpacked wheel, beside a start-up hook that makes the worker's libraries look uninstalled."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name in ("pyproject.toml", "requirements.txt", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    for name in PACKAGES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=source, check=True)
    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as wheel:
        wheel.extractall(site)
    (site / "sitecustomize.py").write_text(f"import sys\nsys.modules.update(dict.fromkeys({WORKER_ONLY!r}))\n")
    return site


@pytest.fixture
def environment(site, full_store, hub):
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    settings = {"PREFBOARD_STORE": str(full_store.root), "PREFBOARD_PORT": str(port)}
    return {**os.environ, **hub.env, **settings, "PYTHONPATH": str(site)}


@contextmanager
def serving(arguments, environment, folder):
    with (folder / "log").open("w") as log:
        process = subprocess.Popen([sys.executable, *arguments], cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        while "Prefboard is at" not in (folder / "log").read_text():
            assert process.poll() is None, (folder / "log").read_text()
            time.sleep(0.2)
        with httpx.Client(base_url=f"http://127.0.0.1:{environment['PREFBOARD_PORT']}", timeout=60) as client:
            yield client
    finally:
        process.terminate()
        process.wait(30)


def test_the_wheel_holds_every_file_of_the_packages(site):
    def files(root):
        paths = (path for name in PACKAGES for path in (root / name).rglob("*.*"))
        return {path.relative_to(root) for path in paths if "__pycache__" not in path.parts}

    assert files(site) == files(ROOT)
    assert "prefboard = leaderboard.cli:main" in next(site.glob("*.dist-info/entry_points.txt")).read_text()


def test_without_the_worker_extra_it_shows_the_board_and_says_how_to_add_one(environment, tmp_path):
    with serving(["-m", "leaderboard", "serve"], environment, tmp_path) as client:
        assert "keep-stated" in client.get("/board/page?suite=event-open").text
        assert "pip install '.[worker]'" in client.get("/board/page?tab=queue").text
        assert client.get("/board/plotly.js").status_code == 200
    assert "needs the worker extra" in (tmp_path / "log").read_text()

    command = [sys.executable, "-m", "leaderboard"]
    refused = subprocess.run([*command, "worker"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert refused.returncode == 1
    assert refused.stderr.startswith("Error: Running models needs the worker extra")
    listed = subprocess.check_output([*command, "suites", "--json"], cwd=tmp_path, env=environment)
    assert "event-open" in [suite["name"] for suite in json.loads(listed)]


def test_the_space_entry_serves_without_torch(environment, tmp_path):
    shutil.copy(ROOT / "app.py", tmp_path)
    with serving(["app.py"], environment, tmp_path) as client:
        page = client.get("/board/page?suite=event-open").text
        assert "keep-stated" in page
        assert "prefboard suites add event" in page
        assert client.get("/").status_code == 200


def test_importing_any_module_starts_nothing(site, tmp_path):
    script = f"""
import importlib, pkgutil, socket, threading
socket.socket.connect = socket.socket.listen = None
for name in {PACKAGES!r}:
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, name + "."):
        if not module.name.startswith(("eval_backend.engines.hf.", "eval_backend.engines.openai_api.")):
            assert importlib.import_module(module.name).__file__.startswith({str(site)!r})
assert threading.active_count() == 1
"""
    subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(site)}, check=True
    )
    assert not list(tmp_path.iterdir())
