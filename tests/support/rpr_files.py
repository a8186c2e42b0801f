"""Small RPR folders in the official format, and scripted judges for them."""

import json
import math
import re
from pathlib import Path

from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from eval_backend.suites.catalog import add_suite
from submissions.store.runs import Runs
from submissions.store.tables import row_from
from tests.support.queueing import OWL


def rpr_row(number, **changes):
    """Response a is about ash and b about birch, and each context names its own. Even profiles prefer a."""
    return {
        "prompt": f"Request {number}?",
        "response_a": f"ash {number}",
        "response_b": f"birch {number}",
        "criteria_x": "Mentions ash.",
        "criteria_y": "Mentions birch.",
        "category_x": "Early",
        "category_y": "Late",
        "id": number,
        "scenario_x": "An ash grower asks.",
        "scenario_y": "A birch grower asks.",
        **{f"profile_{user}": "ab"[user % 2] for user in range(5)},
    } | changes


def write_rows(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return Path(path)


def add_rpr_suite(store, settings, folder, test=6, train=4):
    write_rows(folder / "train.jsonl", [rpr_row(100 + number) for number in range(train)])
    write_rows(folder / "test.jsonl", [rpr_row(number) for number in range(test)])
    return add_suite(store, settings, "rpr", folder, "rpr-small")


def run_rpr(store, card, engine, mode="probe", model=OWL, split="test", **runner):
    """The run, and its rows by ID."""
    run = Runner(model, engine, runner.pop("shard_items", 288), **runner).run(Assignment.load(store, card, split, mode))
    return run, {row["id"]: row_from(row) for row in Runs(store).rows(run).to_pylist()}


def parts(request):
    """A rating request's response and context."""
    return re.search(r"Response: (.*?)\n\n(.*)\n\n", request.messages[0].content, re.DOTALL).groups()


def rating(value):
    """Log-probabilities with nearly all their mass on one digit."""
    return [math.log(0.94 if digit == value else 0.01) for digit in range(1, 8)]
