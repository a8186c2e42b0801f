"""One store, in a folder or on a loopback Hub, as several machines see it."""

import shutil
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from eval_backend.suites.catalog import add_suite
from submissions.queue.requests import Queue
from submissions.records.request import PinnedModel, Task
from submissions.settings import Settings
from submissions.store.opening import open_store
from submissions.store.suites import Suites
from tests.support.dataset_hub import DatasetHub
from tests.support.pev_files import marked, sample_records, write_lines
from tests.support.small_suites import SMALL_SUITE, add_small_suite

KINDS = ("folder", "hub")
REPO = "acme/board"
ITEMS = 24  # in the tiny suite's `lite`
RUN_FILES = {"run.json", "rows.parquet", "tallies.parquet", "score.parquet"}


class Site:
    def __init__(self, folder, hub=None):
        self.folder, self.hub = Path(folder), hub
        self.dataset = hub and hub.create(REPO)

    def settings(self, machine, **more):
        place = f"hf://datasets/{REPO}" if self.hub else str(self.folder / "store")
        mirror = str(self.folder / machine)
        return Settings(**{"store": place, "hub_mirror": mirror, "device": "cpu", "fetch_official": False, **more})

    def queue(self, machine="laptop", **more):
        """As a command that starts now on that machine has it."""
        settings = self.settings(machine, **more)
        return Queue(open_store(settings), settings)

    def with_tiny_suite(self):
        """As if a folder store with one suite, and no run, had been uploaded."""
        files = _tiny_store()
        if self.hub:
            self.dataset.change(files)
        for name, content in () if self.hub else files.items():
            (self.folder / "store" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / "store" / name).write_bytes(content)
        return self

    @property
    def commits(self):
        return len(self.dataset.history)


@contextmanager
def site_of(kind, folder):
    if kind == "folder":
        yield Site(folder)
        return
    with DatasetHub(Path(folder) / "hf-home") as hub, hub.in_use():
        yield Site(folder, hub)


def pinned(name):
    return PinnedModel(id=f"acme/{name}", revision="a" * 40, parameters=1000)


def add(queue, name="owl", trained_on=(), modes=("probe",), suite=SMALL_SUITE, split="lite", user=None):
    card = Suites(queue.store).get(suite)
    place = {"suite": card.name, "suite_hash": card.hash, "split": split, "total": card.split(split).n_items}
    tasks = [Task(**place, mode=mode, never_left_out=True) for mode in modes]
    return queue.add(pinned(name), tasks, trained_on, user)


def add_gated_suite(queue, folder):
    """A private `pev` with `test` alone, whose text is marked."""
    file = write_lines(Path(folder) / "pev.jsonl", marked(sample_records()))
    return add_suite(queue.store, queue.settings, "pev", file)


def files_in(folder):
    found = (path.relative_to(folder) for path in sorted(Path(folder).rglob("*")) if path.is_file())
    return {name.as_posix(): (folder / name).read_bytes() for name in found if not name.parts[0].startswith(".")}


def partial_runs(names):
    runs = {}
    for folder, run, file in (name.split("/") for name in names if name.startswith("runs/")):
        runs.setdefault(f"{folder}/{run}", set()).add(file)
    return [run for run, files in runs.items() if files != RUN_FILES]


@cache
def _tiny_store():
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(store=f"{folder}/store")
        store = open_store(settings)
        add_small_suite(store, settings, Path(folder) / "data", events=1)
        shutil.rmtree(store.root / "runs")
        return files_in(store.root)
