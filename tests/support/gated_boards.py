"""A private suite of invented Pev records, with marked text wherever the real one has text that is gated."""

import json
import random
from pathlib import Path

from eval_backend.running.runner import Runner
from eval_backend.suites.catalog import add_suite
from eval_backend.suites.importing import import_files
from submissions.store.runs import Runs
from tests.support.boards import Filled, assignment_of, model, run_probe, settings_in
from tests.support.scripted_engine import ScriptedEngine

GATED_SUITE = "pev"
SECRET = "zqsecret"
STATES = {"val": 30, "test": 60}


def fill_gated(folder):
    """The price shortcut is always right here, and skips a third of `pick_option`."""
    filled = Filled(settings_in(folder))
    store, runs = filled.store, filled.runs
    add_suite(store, filled.settings, "pev", write_gated_folder(Path(folder) / "data"))
    owl, wren = model("acme/owl-7b", 7), model("acme/wren-1b", 1)
    runs["owl_val"] = run_probe(assignment_of(store, GATED_SUITE, "val"), owl, 0.85)
    test = assignment_of(store, GATED_SUITE)
    runs["owl"], runs["wren"] = run_probe(test, owl, 0.85), run_probe(test, wren, 0.6)
    engine = ScriptedEngine(reply=lambda request, decoding: f"I read {SECRET}reply.\nANSWER: A")
    runs["generate"] = Runner(owl, engine, 500).run(assignment_of(store, GATED_SUITE, mode="generate"))
    file = write_predictions(Path(folder) / "operator.jsonl", test.items, 0.7)
    report = import_files(store, filled.settings, "pev-predictions", [file], model="lab/finch")
    runs["imported"] = next(run for run in Runs(store).all() if run.id == report.runs[0].run)
    return filled


def write_gated_folder(folder):
    folder.mkdir(parents=True)
    for split, count in STATES.items():
        lines = [json.dumps(_record(split, number)) for number in range(count)]
        (folder / f"{split}.jsonl").write_text("\n".join(lines), encoding="utf-8")
    return folder


def write_predictions(path, items, skill):
    draw, lines = random.Random(skill), []
    for item in items:
        pick = item.gold if draw.random() < skill else draw.choice(item.options)
        key = {"id": item.data["record"], "qid": item.data["qid"], "predictor": "theirs"}
        logits = [draw.uniform(1, 3) if option == pick else 0 for option in item.options]
        lines.append(json.dumps({**key, "options": item.options, "logits": logits}))
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def _record(split, number):
    draw = random.Random(f"{split}{number}")
    options = [f"{SECRET}option{number}{letter}" for letter in "abcd"]
    gold = draw.choice(options)
    pick = {"type": "choice", "criteria": dict.fromkeys(options, f"{SECRET}description"), "label": gold}
    approve = {"type": "noul", "label": draw.random() < 0.5}
    if number % 10 == 0:
        approve["soft_label"] = {"true": 0.5, "false": 0.5}
    questions = {"pick_option": pick, "needs_approval": approve}
    prices = {option: {"price": 90 if option == gold else 10} for option in options}
    return {
        "id": f"{split}/{number}",
        "state": f"{SECRET}state {split} {number}. {SECRET}evidence.",
        "questions": {name: {**q, "instructions": f"{SECRET}instructions?"} for name, q in questions.items()},
        "meta": {
            "user_id": f"{SECRET}user{number // 3}",
            "variants": dict.fromkeys(questions, "override" if number == 1 else "clean"),
            "anchors": {"pick_option": {"required": [f"{SECRET}evidence"]}},
            "option_features": {"pick_option": prices} if number % 3 else {},
        },
    }
