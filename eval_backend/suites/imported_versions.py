"""Replaces an imported suite with a new version, so that a reader always finds a whole one under the bare name."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from eval_backend.benchmarks import benchmark_names
from eval_backend.running.publishing import Assignment, publish
from eval_backend.suites.catalog import OPEN_SUFFIX, tidy_suite_name
from submissions.errors import InputError
from submissions.records.base import now
from submissions.records.run import Manifest, Run
from submissions.records.suite import TEST, SuiteCard
from submissions.store.folder import Store
from submissions.store.judgements import Judgements
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from submissions.store.tables import Item

# The newest version has the bare name, so one with this date waits behind the others until it is whole.
UNFINISHED = datetime.fromtimestamp(0, UTC)
# Among a judgement's settings, this marks one that each version gets from the files and not from the last version.
IMPORTED_FROM = "imported from"


def imported_suite_name(store: Store, given: str, benchmark: str) -> str:
    name = tidy_suite_name(given, "--suite")
    card = Suites(store).named().get(name)
    reserved = name.removesuffix(OPEN_SUFFIX) in benchmark_names()
    if reserved or (card and not (card.imported and card.benchmark == benchmark)):
        raise InputError(
            f"'{name}' is not a suite of imported {benchmark} results, and results from other prompts must not rank "
            "with its runs. Leave out --suite, or give a new name."
        )
    return name


def finished_version(store: Store, name: str) -> SuiteCard | None:
    card = Suites(store).named().get(name)
    return card if card and card.added_at != UNFINISHED else None


def runs_of(store: Store, card: SuiteCard) -> list[Run]:
    """Oldest first."""
    return [run for run in reversed(Runs(store).all()) if run.manifest.suite_key == card.key]


@contextmanager
def new_version(store: Store, card: SuiteCard, items: Sequence[Item], notes: list[str]) -> Iterator[None]:
    """Publish the version's runs inside this, under the suite's lock. If it is cut short, do it again."""
    suites, previous = Suites(store), finished_version(store, card.name)
    suites.add(card.model_copy(update={"added_at": UNFINISHED}), {TEST: items})
    yield
    if previous and (left := _carry_over(store, previous, card, items)):
        notes.append(
            f"The new files changed runs that were judged here, so their judgements stay with {previous.key}: "
            f"{', '.join(left)}. Run `prefboard judge` on them again."
        )
    earliest = (previous.added_at if previous else UNFINISHED) + timedelta(microseconds=1)
    suites.add(card.model_copy(update={"added_at": max(now(), earliest)}), {TEST: items})


def _carry_over(store: Store, old: SuiteCard, new: SuiteCard, items: Sequence[Item]) -> list[str]:
    """Copies the judgements made here, and the runs derived from them. Names the runs for which it cannot."""
    runs, judgements = Runs(store), Judgements(store)
    old_runs = runs_of(store, old)
    moved: dict[str, str] = {}
    for run in old_runs:
        source = run.manifest.derived_from
        manifest = run.manifest.model_copy(update={"suite_hash": new.hash, "derived_from": moved.get(source or "")})
        if source in moved:
            moved[run.id] = _copy(store, run, manifest, new, items).id
        elif source is None and (twin := _twin(runs, manifest)):
            moved[run.id] = twin.id
    left = []
    for run in old_runs:
        for judgement in judgements.of_run(run.id):
            if IMPORTED_FROM in judgement.settings:
                continue
            if run.id in moved:
                place = {"run": moved[run.id], "derived_run": moved.get(judgement.derived_run or "")}
                judgements.publish(judgement.model_copy(update=place), judgements.verdicts(judgement))
            else:
                left.append(f"{run.manifest.model} ({run.manifest.mode})")
    return sorted(set(left))


def _twin(runs: Runs, manifest: Manifest) -> Run | None:
    """The run made from the same files, which has the same replies."""
    return runs.get(manifest.new_run_id())


def _copy(store: Store, run: Run, manifest: Manifest, card: SuiteCard, items: Sequence[Item]) -> Run:
    rows = Runs(store).rows(run)
    return publish(Assignment(store, card, TEST, manifest.mode, items), manifest, rows, run.provenance, run.usage)
