"""Which runs an operator has taken off the board. A run never changes, so each choice is a record of its own."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from submissions.records.base import Record
from submissions.records.request import Request
from submissions.records.run import Run
from submissions.store.folder import Store
from submissions.store.runs import Runs

FOLDER = "hidden"


class Visibility(Record):
    """An operator's choice for one run. With None, the run follows its queue entry."""

    hidden: bool | None


class HiddenRuns:
    """Answers `run in hidden`, for the store as it is now."""

    def __init__(self, runs: Runs, requests: Sequence[Request]) -> None:
        self._runs = runs
        self._entries = {request.id for request in requests if request.hidden}
        named = {task.run: True for request in requests if request.hidden for task in request.tasks if task.run}
        self._by_id = named | choices(runs.store)

    def __contains__(self, run: Run) -> bool:
        """What was made from a hidden run, or from its files on another edition of the suite, is hidden with it."""
        if not (self._by_id or self._entries):
            return False
        if run.id in self._by_id:
            return self._by_id[run.id]
        if run.provenance.request in self._entries or (run.manifest.files and _origin(run) in self._origins):
            return True
        source = self._runs.get(run.manifest.derived_from) if run.manifest.derived_from else None
        return source is not None and source in self

    @cached_property
    def _origins(self) -> set[tuple[object, ...]]:
        runs = (self._runs.get(run_id) for run_id, hidden in self._by_id.items() if hidden)
        return {_origin(run) for run in runs if run and run.manifest.files}


def hidden_in(store: Store) -> HiddenRuns:
    """For a caller that has no queue at hand."""
    return HiddenRuns(Runs(store), store.read_all((store.root / "requests").glob("*.json"), Request))


def choose(store: Store, run_id: str, hidden: bool | None) -> None:
    store.write(_folder(store) / f"{run_id}.json", Visibility(hidden=hidden))


def choices(store: Store) -> dict[str, bool]:
    """A damaged choice hides its run, since showing it could undo the operator's."""
    found = {path.stem: store.read(path, Visibility) for path in _folder(store).glob("*.json")}
    made = {run_id: choice.hidden if choice else True for run_id, choice in found.items()}
    return {run_id: hidden for run_id, hidden in made.items() if hidden is not None}


def _folder(store: Store) -> Path:
    return store.root / FOLDER


def _origin(run: Run) -> tuple[object, ...]:
    made = run.manifest
    return made.kind, made.model, made.uploaded_by, made.suite, made.split, made.mode, frozenset(made.files.values())
