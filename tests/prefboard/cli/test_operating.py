import json
import logging
import re
import subprocess
import sys
import threading

import pytest

from eval_backend.logs import JsonFormatter
from leaderboard.health import health_of, reporting_health
from leaderboard.queries.board import Board
from leaderboard.web.rendering import render_page
from submissions.records.request import Task
from tests.support.queueing import CPU, GPU, OWL, with_settings


def add(queue, name, user=None):
    task = Task(suite="s", suite_hash="0" * 64, split="lite", mode="probe", total=9)
    return queue.add(OWL.model_copy(update={"id": f"acme/{name}"}), [task], [], user).id


def test_retry_and_hide(cli, queue, settings):
    id = add(queue, "owl")
    assert "Only a failed or cancelled one" in cli(settings, "retry", id).err
    assert cli(settings, "hide", id.upper(), "--json").value.items() >= {"status": "cancelled", "hidden": True}.items()
    assert "cancelled, hidden" in cli(settings, "queue").out
    assert "hidden from visitors" in render_page(Board(queue.store, settings), "tab=queue")
    assert "is now cancelled and shown" in cli(settings, "hide", id, "--undo").out
    assert cli(settings, "retry", id, "--json").value["status"] == "pending"


def test_the_queue_tab_lists_entries_in_their_turn(queue, settings):
    for name in ("a1", "a2", "a3", "b1", "b2"):
        add(queue, name, user=name[0])
    queue.claim(CPU)
    page = render_page(Board(queue.store, settings), "tab=queue")
    assert re.findall(r">acme/(\w+)<", page) == ["a1", "b1", "a2", "b2", "a3"]


def test_health_counts_the_queue_and_names_the_oldest_lease_and_damage(cli, queue, settings):
    assert cli(settings, "health", "--json").value["status"] == "ok"
    first, *_ = [add(queue, name) for name in "abc"]
    for worker in (GPU, CPU):
        queue.announce(worker)
        queue.claim(worker)
    (queue.store.root / "requests/broken.json").write_text("{")
    health = cli(settings, "health", "--json").value
    assert (health["status"], health["damaged"]) == ("degraded", ["requests/broken.json"])
    assert (health["queue_depth"], health["running"], health["stale_seconds"]) == (1, 2, None)
    assert (health["oldest_lease"]["entry"], health["oldest_lease"]["worker"]) == (first, GPU.id)
    assert [(worker["id"], worker["live"]) for worker in health["workers"]] == [(CPU.id, True), (GPU.id, True)]


def test_the_log_repeats_the_same_figures(queue, caplog):
    add(queue, "owl")
    lines, enough = [], threading.Semaphore(0)
    handler = logging.Handler()
    handler.emit = lambda record: (lines.append(JsonFormatter().format(record)), enough.release())
    logging.getLogger("leaderboard.health").addHandler(handler)
    with caplog.at_level(logging.INFO), reporting_health(with_settings(queue, log_format="json"), 0.01):
        assert enough.acquire(timeout=60) and enough.acquire(timeout=60)
    logging.getLogger("leaderboard.health").removeHandler(handler)
    logged = json.loads(lines[1])["health"]
    assert logged.keys() == health_of(queue).keys() and logged["queue_depth"] == 1


def test_a_json_line_holds_no_secret(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "the-board-token")
    try:
        raise ValueError("seed the-seed-of-this-board\nfor hf_" + "v" * 30)
    except ValueError:
        record = logging.LogRecord("any", logging.ERROR, "", 0, "With %s", ("the-board-token",), sys.exc_info())
    line = JsonFormatter(["the-seed-of-this-board"]).format(record)
    entry = json.loads(line)
    assert "\n" not in line and (entry["level"], entry["message"]) == ("error", "With [hidden]")
    assert entry["traceback"][-2:] == ["ValueError: seed [hidden]", "for [hidden]"]


def test_the_light_commands_import_neither_torch_nor_gradio(settings):
    script = f"""
import contextlib, sys
from prefboard.cli import main
for arguments in (["--help"], ["queue", "--store", {settings.store!r}]):
    sys.argv[1:] = arguments
    with contextlib.suppress(SystemExit):
        main()
print(sorted({{"torch", "gradio", "transformers", "typer"}} & sys.modules.keys()))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "deploy" in printed and "The queue is empty" in printed and printed.endswith("['typer']\n")


@pytest.mark.parametrize("arguments", [(), ("acme/owl", "--reference"), ("--reference", "--suite", "pev")])
def test_submit_takes_a_model_or_the_reference_models(cli, settings, arguments):
    result = cli(settings, "submit", *arguments)
    assert result.status == 2 and "--reference" in result.err
