"""Fetches the publisher's outputs and annotation from the Hub, once for each store."""

import logging
from collections.abc import Callable
from functools import partial
from glob import escape
from pathlib import Path
from typing import Literal

from huggingface_hub import HfApi

from eval_backend.benchmarks.event import BENCHMARK
from eval_backend.benchmarks.event.importers import (
    PUBLISHED_SUITE,
    add_official_text,
    import_annotation,
    import_outputs,
)
from eval_backend.benchmarks.event.importers.overlaps import needed_files
from eval_backend.benchmarks.event.importers.sources import Sources
from eval_backend.files.import_job import ImportJob
from eval_backend.suites.downloads import download_dataset
from eval_backend.suites.imported_versions import finished_version
from submissions.errors import PrefboardError
from submissions.hub import describe_outage
from submissions.records.base import Record
from submissions.settings import Settings
from submissions.store.folder import Store

Part = Literal["outputs", "annotation"]
PARTS: tuple[Part, ...] = ("outputs", "annotation")
DATASET = BENCHMARK.hub_data.dataset if BENCHMARK.hub_data else ""
FORM, KEY = "annotation/annotator_A_completed.csv", "annotation/answer_key.json"
COMMANDS: dict[Part, str] = {
    "outputs": "`prefboard import event-outputs FOLDER`",
    "annotation": f"`prefboard import event-annotation FOLDER/{FORM} --key FOLDER/{KEY}`",
}
_KINDS: dict[Part, set[str]] = {
    "outputs": {"probe", "generate", "rescored", "choice-judged"},
    "annotation": {"annotation"},
}
_LABELS: dict[Part, str] = {"outputs": "model outputs", "annotation": "human annotation"}
log = logging.getLogger(__name__)


class Fetched(Record):
    dataset: str
    commit: str


class PublishedResults:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.settings = settings
        self._parts: list[Part] = []
        self._progress: str | None = None
        self._failure: str | None = None

    def expect(self) -> None:
        self._parts, self._failure = unfetched_parts(self.store), None
        self._progress = "They follow the official items." if self._parts else None

    def fetch(self) -> None:
        report = partial(setattr, self, "_progress")
        try:
            for part in self._parts:
                report(f"Looking for the {_LABELS[part]} on the Hub.")
                try:
                    fetch_part(self.store, self.settings, part, report)
                except (PrefboardError, OSError) as error:
                    log.warning("Could not fetch the publisher's %s: %s", _LABELS[part], error)
                    self._failure = self._failure or str(error)
        finally:
            self._progress = None

    def take_in_items(self, report: Callable[[str], None]) -> None:
        add_official_text(self.store, report)

    def notices(self) -> list[str]:
        if progress := self._progress:
            return [f"The published results for {PUBLISHED_SUITE} are being fetched. {progress}"]
        if not (parts := missing_parts(self.store)):
            return []
        lacking = f"{PUBLISHED_SUITE} lacks the publisher's {' and '.join(map(_LABELS.__getitem__, parts))}."
        cure = f"With a copy of {DATASET} in FOLDER, run {' and '.join(map(COMMANDS.__getitem__, parts))}."
        return [" ".join(filter(None, (lacking, self._failure, cure)))]


def missing_parts(store: Store) -> list[Part]:
    """Those of which the board shows nothing. It reads a few small files, which the store remembers."""
    parts = [part for part in PARTS if not _receipt(store, part).exists()]
    if not parts or finished_version(store, PUBLISHED_SUITE) is None:
        return parts
    kinds = {info.kind for info in Sources(store, PUBLISHED_SUITE).infos()}
    return [part for part in parts if not kinds & _KINDS[part]]


def unfetched_parts(store: Store) -> list[Part]:
    """Outputs that were imported by hand may be only some, so they are fetched all the same."""
    missing = missing_parts(store)
    return [part for part in PARTS if part in missing or (part == "outputs" and not _receipt(store, part).exists())]


def fetch_part(store: Store, settings: Settings, part: Part, report: Callable[[str], None]) -> None:
    names = _output_names(settings) if part == "outputs" else [FORM, KEY]
    folder, commit = download_dataset(DATASET, [escape(name) for name in names], settings, report)
    paths = [folder / name for name in names]
    try:
        if part == "outputs":
            import_outputs(ImportJob(store, settings, "event-outputs", paths, None, None, None, report))
        else:
            import_annotation(ImportJob(store, settings, "event-annotation", paths[:1], None, None, paths[1], report))
    except PrefboardError as error:
        # Visitors read this, and the cache's path is none of their business.
        raise PrefboardError(str(error).replace(str(folder), DATASET)) from None
    store.write(_receipt(store, part), Fetched(dataset=DATASET, commit=commit))


def _output_names(settings: Settings) -> list[str]:
    try:
        info = HfApi().dataset_info(DATASET, timeout=settings.hub_timeout_seconds)
    except Exception as error:
        raise PrefboardError(f"{DATASET} could not be fetched from the Hub ({describe_outage(error)}).") from None
    names = needed_files([file.rfilename for file in info.siblings or []])
    if not names:
        raise PrefboardError(f"{DATASET} has no CSV files under model_outputs.")
    return names


def _receipt(store: Store, part: Part) -> Path:
    return Sources(store, PUBLISHED_SUITE).folder / f"fetched-{part}.json"
