"""The guide's plug-in, installed by pip from outside the checkout, beside others that are broken."""

import json
import os
import shutil
import subprocess
import sys

from tests.support.units import guide_files

BROKEN = {
    "pyproject.toml": """
[project]
name = "shaky"
version = "0.3"
[project.entry-points."prefboard.benchmarks"]
absent = "shaky.absent:BENCHMARK"
hollow = "shaky:HOLLOW"
stumbles = "shaky:STUMBLES"
event = "shaky:HOLLOW"
[project.entry-points."prefboard.methods"]
leaves = "shaky.leaves"
reminder = "shaky:prepare"
""",
    "shaky/__init__.py": """
import prefboard_units
print("Noise")
HOLLOW = object()
STUMBLES = type("Stumbles", (prefboard_units.Units,), {"name": "stumbles", "generate": lambda self: 1 / 0})()
""",
    "shaky/leaves.py": "raise SystemExit(3)",
}
ON_THE_BOARD = """
import json, sys, prefboard
from leaderboard.queries.board import Board
from leaderboard.web.rendering import render_page
from eval_backend.methods.finding import working_methods
from eval_backend.suites.catalog import prepare_suites
from submissions.settings import load_settings
from submissions.store.opening import open_store
for method in (None, "same-units"):
    prefboard.evaluate(sys.argv[1], "units-open", "lite", method=method)
store = open_store(settings := load_settings())
prepare_suites(store, "stumbles-open")
methods = {method.name: method.description for method in working_methods(settings)}
chat = prefboard.Board().items("owl+same-units", "units-open")["messages"][0]
print(json.dumps([render_page(Board(store, settings), "tab=leaderboard&suite=units-open"), methods, chat]))
"""


def test_both_show_on_the_board_and_each_broken_one_is_named(tmp_path, settings, decisive_model):
    for package, files in {"units": guide_files(), "shaky": BROKEN}.items():
        for name, text in files.items():
            (tmp_path / package / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / package / name).write_text(text)
    offline = ["--quiet", "--no-index", "--no-build-isolation", "--target", "site", "./units", "./shaky"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline], cwd=tmp_path, check=True)
    model = shutil.copytree(decisive_model, tmp_path / "owl")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "PREFBOARD_STORE": settings.store}
    command = [sys.executable, "-c", ON_THE_BOARD, model]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    page, methods, chat = json.loads(done.stdout)
    assert "+same-units" in page and "always-metric" in page and "system of units" in chat[0]["content"]
    assert methods["same-units"].startswith("Tells the model") and "reminder" in methods and "leaves" not in methods
    causes = {"absent": "ModuleNotFound", "hollow": "It lacks name", "stumbles": "ZeroDivision", "leaves": "SystemExit"}
    for name, cause in (causes | dict.fromkeys(("event", "reminder"), "Its name is taken")).items():
        assert done.stderr.count(f"The plug-in '{name}' of shaky 0.3 cannot be used. {cause}") == 1, name
