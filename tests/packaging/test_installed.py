"""The product as a user gets it: from a wheel, outside the checkout, and with only what it requires."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import tomllib
import zipfile
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement

from leaderboard.tabs import TABS
from prefboard.hosting.product import find_product
from prefboard.hosting.space_files import space_files
from tests.packaging.environments import GRADIO, write_hiding_hook
from tests.support.dataset_hub import DatasetHub
from tests.support.hosting_hub import space_environment

ROOT = Path(__file__).parents[2]
PACKAGES = ("submissions", "eval_backend", "leaderboard", "prefboard")
REQUIREMENTS = (ROOT / "requirements.txt").read_text().split()
NEED_EXTRAS = (
    "eval_backend.methods.libraries.",
    "eval_backend.engines.",
    "eval_backend.running.cluster.",
    "eval_backend.training.",
    "prefboard.callback",
)
CLEAN_VENV = "TEST_CLEAN_VENV"


@pytest.fixture(scope="module")
def hook(tmp_path_factory):
    """A folder whose start-up hook makes all that a Space lacks look uninstalled."""
    folder = tmp_path_factory.mktemp("hook")
    assert {"torch", "transformers", "pytest"} <= set(write_hiding_hook(folder, REQUIREMENTS))
    return folder


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The unpacked wheel."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name in ("pyproject.toml", "requirements.txt", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    for name in PACKAGES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=source, check=True)
    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as wheel:
        wheel.extractall(site)
    return site


@pytest.fixture
def environment(site, hook, full_store, hub):
    settings = {"PREFBOARD_STORE": str(full_store.root), "PREFBOARD_PORT": free_port()}
    return {**os.environ, **hub.env, **settings, "PYTHONPATH": f"{site}{os.pathsep}{hook}"}


@pytest.fixture
def space(site, tmp_path):
    """The folder of what `prefboard deploy` uploads when it runs from the wheel."""
    for name, content in space_files(find_product(site), "lab/board").items():
        (tmp_path / "space" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "space" / name).write_bytes(content)
    return tmp_path / "space"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return str(spare.getsockname()[1])


@contextmanager
def serving(arguments, environment, folder, python=sys.executable):
    with (folder / "log").open("w") as log:
        process = subprocess.Popen([python, *arguments], cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        while "Prefboard is at" not in (folder / "log").read_text():
            assert process.poll() is None, (folder / "log").read_text()
            time.sleep(0.2)
        with httpx.Client(base_url=f"http://127.0.0.1:{environment['PREFBOARD_PORT']}", timeout=60) as client:
            yield client
    finally:
        process.terminate()
        process.wait(30)


def package_files(root):
    paths = (path for name in PACKAGES for path in (root / name).rglob("*.*"))
    return {path.relative_to(root) for path in paths if "__pycache__" not in path.parts}


def test_the_wheel_holds_every_file_of_the_packages(site):
    assert package_files(site) == package_files(ROOT)
    assert "prefboard = prefboard.cli:main" in next(site.glob("*.dist-info/entry_points.txt")).read_text()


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


def test_from_the_wheel_a_space_gets_every_file_and_the_same_requirements(site, space):
    assert package_files(space) == package_files(site)
    vllm = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["vllm"]
    for name, wanted in {"requirements.txt": REQUIREMENTS, "requirements-worker.txt": REQUIREMENTS + vllm}.items():
        assert set(map(Requirement, (space / name).read_text().splitlines())) == set(map(Requirement, wanted))


def test_the_files_of_a_space_start_with_only_what_it_installs(environment, space, hook, hub):
    with serving(["app.py"], environment | on_a_space(hub) | {"PYTHONPATH": str(hook)}, space) as client:
        check_the_space(client, space)


@pytest.mark.skipif(not os.environ.get(CLEAN_VENV), reason=f"set {CLEAN_VENV}=1: it installs from the package index")
def test_the_files_of_a_space_start_in_a_clean_venv_on_empty_datasets(space, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    python = tmp_path / "venv/bin/python"
    wanted = ["--requirement", space / "requirements.txt", f"{GRADIO}=={version('gradio')}"]
    subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-compile", *wanted], check=True)
    with DatasetHub(tmp_path / "hf-home") as hub:
        public, private = hub.create("lab/board"), hub.create("lab/board-private", private=True)
        settings = {"PREFBOARD_STORE": "hf://datasets/lab/board", "PREFBOARD_FRESH_SEED": "an invented, secret seed"}
        environment = hub.env | on_a_space(hub) | settings | {"PREFBOARD_PORT": free_port(), "PYTHONPATH": ""}
        with serving(
            ["app.py"], environment | {"PREFBOARD_STARTER": "true", "HF_HUB_DISABLE_XET": "1"}, space, python
        ) as client:
            check_the_space(client, space)
            assert "keep-stated" in client.get("/board/page?suite=event-open&split=fresh").text
        fresh = [[name for name in dataset.files if name.endswith("/fresh.parquet")] for dataset in (public, private)]
        assert not fresh[0] and fresh[1]


def on_a_space(hub):
    return {**space_environment(hub), "SPACE_HOST": "lab-board.example", "PREFBOARD_LOG_FORMAT": "json"}


def check_the_space(client, folder):
    page = client.get("/board/page?suite=event-open").text
    assert "keep-stated" in page
    assert "is not here yet" not in page  # that notice is for the operator
    for tab in TABS:
        assert "failed on the server" not in client.get(f"/board/page?tab={tab}").text
    assert client.get("/").status_code == 200
    assert client.get("/config").json()["oauth_available"]
    assert client.get("/health").json()["status"] == "ok"
    logged = [json.loads(line) for line in (folder / "log").read_text().splitlines() if line.startswith("{")]
    assert "Prefboard is at https://lab-board.example" in [entry["message"] for entry in logged]
    assert [entry["health"]["queue_depth"] for entry in logged if "health" in entry][:1] == [0]


def test_importing_any_module_starts_nothing_and_only_an_engine_needs_more_libraries(site, hook, tmp_path):
    script = f"""
import importlib, pkgutil, socket, sys, threading
socket.socket.connect = socket.socket.listen = None
for name in {PACKAGES!r}:
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, name + "."):
        try:
            assert importlib.import_module(module.name).__file__.startswith({str(site)!r})
        except ModuleNotFoundError as error:
            assert module.name.startswith({NEED_EXTRAS!r}) and not error.name.startswith({PACKAGES!r}), module.name
assert threading.active_count() == 1
"""
    environment = {**os.environ, "PYTHONPATH": f"{site}{os.pathsep}{hook}"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert not list(tmp_path.iterdir())
