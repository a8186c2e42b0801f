"""Puts suites into a store, each with its baselines. None of this needs torch or a worker."""

import gc
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from eval_backend.benchmarks import benchmark_names, get_benchmark
from eval_backend.benchmarks.protocol import Benchmark, HasRelease, HasReportedResults, Splits
from eval_backend.suites.baseline_runs import add_baselines, add_reported
from eval_backend.suites.downloads import download_dataset, download_release
from submissions.errors import InputError, PrefboardError
from submissions.hashing import digest
from submissions.records.suite import SuiteCard
from submissions.settings import Settings
from submissions.store.folder import Store
from submissions.store.suites import Suites

OPEN_SUFFIX = "-open"
log = logging.getLogger(__name__)


def prepare_suites(store: Store, only: str | None = None) -> None:
    """Adds the open suites that the store lacks, and any missing baselines. Quick once that is done."""
    suites = Suites(store)
    for benchmark in map(get_benchmark, benchmark_names()):
        name = benchmark.name + OPEN_SUFFIX
        if only is None or only.strip().lower() == name:
            with store.lock(f"suite-{name}"):
                if not any(card.name == name and card.recipe == benchmark.recipe() for card in suites.current()):
                    log.info("Generating %s and its baselines. This happens once for each store.", name)
                    with _no_garbage_collection():
                        _add(store, benchmark, benchmark.generate(), name, "Prefboard's generator", benchmark.recipe())
        if only is None or only.strip().lower() == benchmark.name:
            _add_reported(store, benchmark)
    for card in suites.runnable():
        if card.benchmark in benchmark_names() and suites.has_items(card):
            add_baselines(store, card)


def add_suite(
    store: Store,
    settings: Settings,
    benchmark_name: str,
    path: Path | None = None,
    name: str | None = None,
    report: Callable[[str], None] = log.info,
    public: bool = False,
) -> SuiteCard:
    """From a path, or else from where the publisher keeps it. Nothing is stored until all of it has been checked.

    A suite of a gated benchmark is private, unless it is the operator's own data and they make it `public`.
    """
    benchmark = get_benchmark(benchmark_name)
    name = _checked_name(name or benchmark.name)
    if public and benchmark.access and (path is None or name == benchmark.name):
        raise InputError(f"The official {benchmark.name} data is gated. --public needs --from and another --name.")
    if path is not None:
        report(f"Reading {name} and scoring its baselines")
        splits, source = benchmark.load(path.expanduser(), settings), f"a local copy ({path.name})"
    else:
        splits, source = _fetch_official(benchmark, name, settings, report)
    with store.lock(f"suite-{name}"):
        card = _add(store, benchmark, splits, name, source, recipe=None, private=bool(benchmark.access) and not public)
    if card.official:
        _add_reported(store, benchmark)
    return card


def missing_official(store: Store) -> list[Benchmark]:
    present = {card.name for card in Suites(store).current() if not card.missing}
    return [b for b in map(get_benchmark, benchmark_names()) if _home(b) and b.name not in present]


def how_to_add(benchmark: Benchmark) -> str:
    data = _home(benchmark) or "the data"
    if isinstance(benchmark, HasRelease):
        data += f" at commit {benchmark.release.commit[:7]}"
    cure = (
        f"Run `prefboard suites add {benchmark.name}` where {host_of(benchmark)} can be reached, "
        f"or add `--from PATH` with a copy of {data}."
    )
    return f"{benchmark.access} {cure}" if benchmark.access else cure


def host_of(benchmark: Benchmark) -> str:
    return "GitHub" if isinstance(benchmark, HasRelease) else "the Hub"


def _home(benchmark: Benchmark) -> str | None:
    """The repository that holds the publisher's data."""
    if isinstance(benchmark, HasRelease):
        return benchmark.release.repository
    return benchmark.hub_data.dataset if benchmark.hub_data else None


def _fetch_official(
    benchmark: Benchmark, name: str, settings: Settings, report: Callable[[str], None]
) -> tuple[Splits, str]:
    """The splits, and their source."""
    if (home := _home(benchmark)) is None:
        raise InputError(f"{benchmark.name} has no data on the Hub. Give its files with --from PATH.")
    with TemporaryDirectory() as scratch:
        try:
            if isinstance(benchmark, HasRelease):
                folder, commit = Path(scratch), benchmark.release.commit
                download_release(benchmark.release, folder, settings, report)
            elif hub := benchmark.hub_data:
                folder, commit = download_dataset(hub.dataset, hub.files, settings, report, hub.revision)
        except PrefboardError as error:
            raise PrefboardError(f"{error} {how_to_add(benchmark)}") from None
        report(f"Reading {name} and scoring its baselines")
        try:
            return benchmark.load(folder, settings), f"{home} at {commit}"
        except PrefboardError as error:
            # The board shows this to visitors, who have no business knowing where the cache is.
            raise InputError(str(error).replace(str(folder), home)) from None


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """A suite is millions of objects with no cycles, which the collector would search again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def tidy_suite_name(name: str, option: str) -> str:
    tidy = name.strip().lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,59}", tidy):
        raise InputError(f"'{name[:80]}' cannot name a suite. Give {option} up to 60 letters, digits, dots, - and _.")
    return tidy


def _checked_name(name: str) -> str:
    tidy = tidy_suite_name(name, "--name")
    if tidy in (benchmark + OPEN_SUFFIX for benchmark in benchmark_names()):
        raise InputError(f"'{tidy}' is the name of a built-in suite. Choose another with --name.")
    return tidy


def _add(
    store: Store,
    benchmark: Benchmark,
    splits: Splits,
    name: str,
    source: str,
    recipe: str | None,
    private: bool = False,
) -> SuiteCard:
    suites = Suites(store)
    contents = (chain([split], ((item.id, item.data) for item in items)) for split, items in splits.items())
    suite_hash = digest(chain([benchmark.name], *contents))
    existing = suites.named().get(name)
    if existing and recipe is None and not existing.missing:
        if existing.hash != suite_hash:
            raise InputError(
                f"The store already has a suite '{name}' with other data, and its runs depend on it. "
                "Add this one under another name with --name."
            )
        if existing.private != private:
            raise InputError(
                f"The store already has '{name}' as a {'private' if existing.private else 'public'} suite, "
                "which cannot change. Add it under another name with --name."
            )
        card = existing
        if not suites.has_items(card):  # the public store came here without its private one
            suites.add(card, splits)
    else:
        card = benchmark.describe(
            splits,
            name=name,
            benchmark=benchmark.name,
            hash=suite_hash,
            official=name == benchmark.name,
            private=private,
            source=source,
            recipe=recipe,
        )
        suites.add(card, splits)
    add_baselines(store, card, splits)
    return card


def _add_reported(store: Store, benchmark: Benchmark) -> None:
    """On the official suite. Until its data arrives, a card with no items carries them."""
    if not isinstance(benchmark, HasReportedResults):
        return
    suites = Suites(store)
    with store.lock(f"reported-{benchmark.name}"):
        card = suites.named().get(benchmark.name)
        if card is None or card.missing:
            fresh = benchmark.describe_without_data(
                name=benchmark.name,
                benchmark=benchmark.name,
                hash=digest([benchmark.name]),
                official=True,
                source="its publication",
                missing=how_to_add(benchmark),
            )
            if card is None or card.model_dump(exclude={"added_at"}) != fresh.model_dump(exclude={"added_at"}):
                suites.add(card := fresh, {})
        add_reported(store, card, benchmark)
