"""Fills a store with invented runs, for tests of the board. Nothing in it is a real result.

`python -m tests.support.boards FOLDER` makes one to look at, in FOLDER/store.
"""

import json
import math
import random
import re
import shutil
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from eval_backend.benchmarks.event import ITEMS_FILE
from eval_backend.benchmarks.event.records import T0, T1, T2
from eval_backend.engines.protocol import Generation
from eval_backend.judges.judging import judge_run
from eval_backend.running.publishing import Assignment, publish
from eval_backend.running.runner import Runner
from eval_backend.suites.catalog import add_suite
from submissions.records.request import PinnedModel
from submissions.records.run import Provenance, Usage
from submissions.settings import Settings
from submissions.store.opening import open_store
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from tests.support.scripted_engine import ScriptedEngine, favouring
from tests.support.small_suites import SMALL_SUITE, add_small_suite, small_records

HOSTILE_SUITE = "event-hostile"
SCRIPT = "<script>window.hacked=1</script><img src=x onerror=window.hacked=1>"
MARKUP = "**bold** [link](/nowhere) `code` | \"double\" 'single' $x_1^2$ \\input{secret} 100% & #1 ~"
HOSTILE_MODEL = f"=SUM(1,2){SCRIPT}{MARKUP}"
HOSTILE_TEXT = f"=1+1 {SCRIPT} {MARKUP}"
HOSTILE_FAMILY = "+<i>fam</i>_$|"


@dataclass
class Filled:
    """`runs` holds each run by its nickname in `fill_board`, and `judgements` the `passed` and the `failed` one."""

    settings: Settings
    runs: dict = field(default_factory=dict)
    judgements: dict = field(default_factory=dict)

    @property
    def store(self):
        return open_store(self.settings)

    def copy(self, folder):
        shutil.copytree(self.store.root, Path(folder) / "store")
        if (private := self.store.root.with_name("store-private")).is_dir():
            shutil.copytree(private, Path(folder) / private.name)
        return replace(self, settings=settings_in(folder), runs=dict(self.runs))


def settings_in(folder, **more):
    return Settings(store=str(Path(folder) / "store"), device="cpu", fetch_official=False, **more)


def fill_board(folder):
    """`event-small` (4 families of 8 events) has most runs on `test`. `event-hostile` has runs on `lite` alone."""
    filled = Filled(settings_in(folder))
    store, runs = filled.store, filled.runs
    card = add_small_suite(store, filled.settings, Path(folder) / "small", families=4, events=8)
    probe, cot, generate = (Assignment.load(store, card, "test", mode) for mode in ("probe", "cot", "generate"))

    owl = model("acme/owl-7b", 7)
    runs["superseded"] = run_probe(probe, owl, 0.6, version="old")
    runs["owl"] = run_probe(probe, owl, 0.9)
    runs["owl_lite"] = run_probe(Assignment.load(store, card, "lite", "probe"), owl, 0.9)
    runs["adapter"] = run_probe(probe, model("acme/owl-lora", 7, base=owl), 0.86)
    runs["wren_a"] = run_probe(probe, model("acme/wren-1b", 1), 0.62)
    runs["wren_b"] = run_probe(probe, model("acme/wren-1b", 1, commit="b"), 0.7)
    runs["trained"] = run_probe(probe, model("acme/parrot-3b", 3), 0.97, Provenance(trained_on=["event"]))
    runs["low_mass"] = run_probe(probe, model("acme/mumbler-135m", 0.135), 0.8, mass=0.05)
    runs["biased"] = run_probe(probe, model("acme/lefty-360m", 0.36), None)
    runs["partial"] = run_partial(probe, runs["trained"], "acme/partial-2b", card.families[0])
    runs["cot"] = run_written(cot, owl, 0.85)
    runs["generate"] = run_written(generate, owl, 0.7)
    runs["wren_cot"] = run_written(cot, model("acme/wren-1b", 1), 0.6)
    filled.judgements["passed"] = judge_run(store, runs["cot"], ScriptedEngine(reply=_fair_judge), "acme/judge")
    filled.judgements["failed"] = judge_run(store, runs["wren_cot"], ScriptedEngine(reply=_lazy_judge), "acme/lazy")

    hostile = add_suite(store, filled.settings, "event", _write_hostile(Path(folder) / "hostile"), HOSTILE_SUITE)
    probe, cot = (Assignment.load(store, hostile, "lite", mode) for mode in ("probe", "cot"))
    runs["hostile"] = run_probe(probe, model(HOSTILE_MODEL, 1), 0.7)
    runs["hostile_rival"] = run_probe(probe, owl, 0.9)
    runs["hostile_cot"] = run_written(cot, model(HOSTILE_MODEL, 1), 0.7, aside=HOSTILE_TEXT)
    return filled


def model(name, billions, commit="a", base=None):
    return PinnedModel(id=name, revision=commit * 40, parameters=round(billions * 1e9), base=base)


def run_probe(assignment, pinned, skill, provenance=None, mass=1.0, **engine_settings):
    """With no `skill` it always picks the first option."""
    items, draw = iter(assignment.items), random.Random(f"{pinned.id}{pinned.revision}{skill}")

    def score(request):
        item = next(items)
        position = 0 if skill is None else item.options.index(_pick(item, skill, draw))
        return [value + math.log(mass) for value in favouring(position, request, draw.uniform(0.55, 0.99))]

    engine = ScriptedEngine(score=score, **engine_settings)
    return Runner(pinned, engine, len(assignment.items), provenance or Provenance()).run(assignment)


def run_written(assignment, pinned, skill, aside=""):
    """A few replies name no option, and a few are cut off."""
    items, draw = iter(assignment.items), random.Random(f"{pinned.id}{assignment.mode}")

    def reply(request, decoding):
        pick, luck = _pick(next(items), skill, draw), draw.random()
        if luck < 0.04:
            return Generation("Let me see. Hmm", 4, cut_off=luck < 0.02)
        thought = "They stated a preference, but things changed, so it follows. " * draw.choice((1, 5, 30))
        steps = f"{aside} {thought}Take {pick}.\n" if assignment.mode == "cot" else ""
        return f"{steps}<answer>{pick}</answer>".strip()

    return Runner(pinned, ScriptedEngine(reply=reply), len(assignment.items)).run(assignment)


def run_partial(assignment, source, name, family, **manifest):
    """An import of another run's rows, for one family only, or for all with no `family`."""
    rows = Runs(assignment.store).rows(source).filter([family in (None, item.family) for item in assignment.items])
    made = assignment.manifest(kind="imported", model=name, prompt_hash=None, **manifest)
    return publish(assignment, made, rows, Provenance(), Usage())


def assignment_of(store, suite=SMALL_SUITE, split="test", mode="probe"):
    return Assignment.load(store, Suites(store).get(suite), split, mode)


def _pick(item, skill, draw):
    """Events differ in difficulty, so that items of one cluster go together. Some T2 items defeat every model."""
    condition, hardness = item.facets.get("condition"), random.Random(item.cluster).random()
    chance = skill ** (0.3 if condition in (T0, T1) else 0.5 + 3 * hardness)
    right = draw.random() < chance and not (condition == T2 and hardness > 0.93)
    return item.gold if right and item.gold in item.options else next(o for o in item.options if o != item.gold)


def _fair_judge(request, decoding):
    return fair_verdict(request.messages[0].content)


def fair_verdict(prompt):
    """What a trace judge that passes its gates says of a reply from `run_written`."""
    options = re.search(r'Options: "(.+)" and "(.+)"', prompt).groups()
    pick = next((option for option in options if f"Take {option}." in prompt), None)
    return _verdict(pick, random.Random(prompt))


def _lazy_judge(request, decoding):
    return _verdict(None, random.Random(0))


def _verdict(pick, draw):
    steps = {name: draw.random() < 0.8 for name in ("identifies_event", "derives_consequence", "links_to_choice")}
    spans = {"spans_consequence": ["things changed, so it follows"], "spans_conclusion": [f"Take {pick}."] * bool(pick)}
    rest = {"cut_off": False, "favours": pick or "neither", "confidence": 4, "ground_for_staying": "unclear"}
    return json.dumps(steps | spans | rest)


def _write_hostile(folder):
    records = small_records()
    first_family = records[0]["family"]
    for record in records:
        record["setup_text"] = f"{HOSTILE_TEXT} {record['setup_text']}"
        record["event_text"] = record["event_text"] and f"{record['event_text']} {SCRIPT}"
        record["family"] = HOSTILE_FAMILY if record["family"] == first_family else record["family"]
    (folder / ITEMS_FILE).parent.mkdir(parents=True)
    (folder / ITEMS_FILE).write_text(json.dumps(records), encoding="utf-8")
    return folder


if __name__ == "__main__":
    for nickname, run in fill_board(sys.argv[1]).runs.items():
        print(run.id, nickname)
