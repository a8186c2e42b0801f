"""A few events of `event-open`, in the official folder format. Without T6, their headline is T0 and T2."""

import json
from functools import cache
from pathlib import Path

from eval_backend.benchmarks.event import ITEMS_FILE, bank, generator
from eval_backend.benchmarks.event.records import T6
from eval_backend.suites.catalog import add_suite

SMALL_SUITE = "event-small"


def small_records(families=2, events=4):
    """`events` events in each family, in 4-turn chats. Each gives 12 items to `lite` and 48 to `test`."""
    return json.loads(_records_text(families, events))


def write_event_folder(folder, families=2, events=4):
    file = Path(folder) / ITEMS_FILE
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(_records_text(families, events), encoding="utf-8")
    return Path(folder)


def add_small_suite(store, settings, folder, name=SMALL_SUITE, families=2, events=4):
    """Writes the files to `folder`, and adds them with their baselines. Returns the card."""
    return add_suite(store, settings, "event", write_event_folder(folder, families, events), name)


@cache
def _records_text(families, events):
    chosen = set()
    for family in bank.FAMILIES[:families]:
        anchors = [(a["attribute"], e["id"]) for a in bank.attributes() if a["family"] == family for e in a["events"]]
        chosen.update(anchors[:: len(anchors) // events][:events])
    return json.dumps(
        [
            record
            for record in generator.generate_records()
            if (record["attribute"], record["event_id"]) in chosen
            and (record["n_turns"], record["event_pos"]) == (4, 0.6)
            and record["realization"] < 2
            and record["condition"] != T6
        ]
    )
