"""The invented sample of the official item format, and a way to tell whether a store has changed."""

import json
from pathlib import Path

SAMPLE = Path(__file__).parents[1] / "eval_backend" / "benchmarks" / "event" / "items_sample.json"


def sample_records():
    """T0 to T4 of a pull event (home to office, third state library), then of a push event (audio to text)."""
    return json.loads(SAMPLE.read_text(encoding="utf-8"))


def write_records(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(records), encoding="utf-8")
    return path


def store_contents(store):
    files = (path for path in store.root.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(store.root).as_posix(): path.read_bytes() for path in files}
