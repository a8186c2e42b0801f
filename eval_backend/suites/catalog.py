"""Puts suites into a store, each with its baselines. None of this needs torch or a worker."""

import gc
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from eval_backend.benchmarks import benchmark_names, skipping_broken, working_benchmarks
from eval_backend.benchmarks.protocol import (
    Benchmark,
    HasInstalledModes,
    HasOpenSuite,
    HasReportedResults,
    HasWrittenContexts,
    Splits,
)
from eval_backend.suites.baseline_runs import add_reported
from eval_backend.suites.editions import identify, stored_splits
from eval_backend.suites.sources import Files, files_of, find_offer, offer_of
from eval_backend.suites.training_splits import read_training_splits
from eval_backend.suites.upkeep import is_checked, put_edition
from submissions.errors import InputError, PrefboardError
from submissions.hashing import digest
from submissions.records.suite import LITE, TEST, TRAIN, VAL, SuiteCard
from submissions.settings import Settings
from submissions.store.folder import Store
from submissions.store.suites import Suites

OPEN_SUFFIX = "-open"
WriteContexts = Callable[[Benchmark, Splits, Store, Settings], Splits]
log = logging.getLogger(__name__)


def prepare_suites(store: Store, only: str | None = None) -> None:
    """Adds the open suites that the store lacks, and brings all in step with the code. Quick once that is done."""
    suites, benchmarks = Suites(store), working_benchmarks()
    generated: list[Benchmark] = [b for b in benchmarks.values() if isinstance(b, HasOpenSuite)]
    wanted = [benchmark for benchmark in generated if is_wanted(benchmark.name + OPEN_SUFFIX, only)]
    for number, benchmark in enumerate(wanted, start=1):
        with skipping_broken(benchmark.name):
            _generate(store, benchmark, f" ({number} of {len(wanted)})" if len(wanted) > 1 else "")
    for card in suites.runnable():
        if is_wanted(card.name, only) and card.recipe is None and card.benchmark in benchmarks:
            with skipping_broken(card.benchmark):
                _renew(store, benchmarks[card.benchmark], card.name)
    for benchmark in benchmarks.values():
        if is_wanted(benchmark.name, only):
            with skipping_broken(benchmark.name):
                _add_reported(store, benchmark)
    in_use = {card.benchmark for card in suites.current() if is_wanted(card.name, only)}
    for benchmark in benchmarks.values():
        if benchmark.name in in_use and isinstance(benchmark, HasInstalledModes):
            suites.offer_modes(benchmark.name, benchmark.installed_modes())


def is_wanted(name: str, only: str | None) -> bool:
    return only is None or only.strip().lower().partition("@")[0] == name


def add_suite(
    store: Store,
    settings: Settings,
    benchmark_name: str,
    path: Path | str | None = None,
    name: str | None = None,
    report: Callable[[str], None] = log.info,
    public: bool = False,
    new_edition: bool = False,
    write_contexts: WriteContexts | None = None,
) -> SuiteCard:
    """From a path, a Hub data set or its publisher. Nothing is stored until all of it has been checked.

    A suite of a gated benchmark is private, unless it is the operator's own data and they make it `public`.
    Under a name that is taken, the same questions with another key are a new edition. Other questions are one only
    with `new_edition`.
    """
    offer = find_offer(benchmark_name)
    benchmark = offer.benchmark
    if not (name or offer.home or isinstance(benchmark, HasOpenSuite)):
        raise InputError(f"Give your {offer.name} suite its data with --from, and a name with --name.")
    name = _checked_name(name or offer.name)
    if public and benchmark.access and (path is None or name == benchmark.name):
        raise InputError(f"The official {benchmark.name} data is gated. --public needs --from and another --name.")
    with files_of(offer, path, settings, report) as files, _no_garbage_collection():
        report(f"Reading {name} and scoring its baselines")
        splits, training = _read(benchmark, files, settings, report)
    private = bool(benchmark.access) and not public
    if write_contexts:
        splits = write_contexts(benchmark, splits, store.holding(private), settings)
    with store.lock(f"suite-{name}"), _no_garbage_collection():
        card = _describe(benchmark, splits, name, files.source, private=private)
        _check_name_is_free(Suites(store), benchmark, card, splits, new_edition)
        card = put_edition(store, benchmark, card, splits)
        Suites(store).add_training(card, training)
    if card.official:
        _add_reported(store, benchmark)
    return card


def missing_official(store: Store) -> list[Benchmark]:
    present = {card.name for card in Suites(store).current() if not card.missing}
    return [b for b in working_benchmarks().values() if offer_of(b).home and b.name not in present]


def _read(
    benchmark: Benchmark, files: Files, settings: Settings, report: Callable[[str], None]
) -> tuple[Splits, Splits]:
    """The splits that are scored, and those for training."""
    try:
        splits = benchmark.load(files.path, settings)
    except PrefboardError as error:
        raise (InputError(files.worded(str(error))) if files.shown_as else error) from None
    return splits, read_training_splits(
        benchmark, files.path, splits, settings, lambda said: report(files.worded(said))
    )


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


def _generate(store: Store, benchmark: Any, step: str) -> None:
    name = benchmark.name + OPEN_SUFFIX
    with store.lock(f"suite-{name}"):
        editions = Suites(store).editions(name)
        if any(is_checked(store, card, benchmark) for card in reversed(editions)):
            return
        if editions:
            log.info("Checking %s and its baselines%s. This happens once after each upgrade.", name, step)
        else:
            log.info("Generating %s and its baselines%s. This happens once for each store.", name, step)
        with _no_garbage_collection():
            splits = benchmark.generate()
            card = _describe(benchmark, splits, name, "Prefboard's generator", recipe=benchmark.recipe())
            put_edition(store, benchmark, card, splits)


def _renew(store: Store, benchmark: Benchmark, name: str) -> None:
    """Describes a suite that came from files again, from its stored items."""
    suites = Suites(store)
    with store.lock(f"suite-{name}"):
        card = suites.get(name)
        if suites.has_items(card) and not is_checked(store, card, benchmark):
            log.info("Checking %s and its baselines. This happens once after each upgrade.", name)
            try:
                with _no_garbage_collection():
                    splits = stored_splits(suites, card)
                    described = _describe(benchmark, splits, name, card.source, private=card.private)
                    if (renewed := put_edition(store, benchmark, described, splits)).key != card.key:
                        suites.add_training(renewed, {s: suites.training_items(card, s) for s in (TRAIN, VAL)})
            except PrefboardError as error:  # such as a damaged file, which must not stop the other suites
                log.warning("%s stays as it is. %s", name, error)


def _describe(
    benchmark: Benchmark, splits: Splits, name: str, source: str, recipe: str | None = None, private: bool = False
) -> SuiteCard:
    """The hash follows from the card, and is filled in when that is stored."""
    identity = {"name": name, "benchmark": benchmark.name, "official": name == benchmark.name, "hash": ""}
    return benchmark.describe(splits, **identity, private=private, source=source, recipe=recipe)


def _check_name_is_free(
    suites: Suites, benchmark: Benchmark, card: SuiteCard, splits: Splits, new_edition: bool
) -> None:
    newest = suites.named().get(card.name)
    if newest is None or newest.missing:
        return
    taken = f"The store already has a suite '{card.name}' with other data, and its runs depend on it."
    if newest.imported or newest.benchmark != benchmark.name:
        raise InputError(f"{taken} Add this one under another name with --name.")
    if not (new_edition or identify(suites, card, splits)[1] or _asks_the_same(suites, benchmark, newest, splits)):
        raise InputError(f"{taken} Add this one under another name with --name, or after it with --new-edition.")
    if newest.private != card.private:
        raise InputError(
            f"The store already has '{card.name}' as a {'private' if newest.private else 'public'} suite, "
            "which cannot change. Add it under another name with --name."
        )


def _asks_the_same(suites: Suites, benchmark: Benchmark, stored: SuiteCard, splits: Splits) -> bool:
    """`lite` is our own sample of the data, which a later release may draw otherwise. Written contexts are ours too."""

    def chats(asked: Splits) -> dict[str, set[str]]:
        mode = stored.default_mode
        names = [TEST] if isinstance(benchmark, HasWrittenContexts) else asked.keys() - {LITE}
        return {split: {digest(benchmark.chat(item, mode)) for item in asked[split]} for split in names}

    return suites.has_items(stored) and chats(stored_splits(suites, stored)) == chats(splits)


def _add_reported(store: Store, benchmark: Benchmark) -> None:
    """On the official suite. Until its data arrives, a card with no items carries them."""
    if not isinstance(benchmark, HasReportedResults):
        return
    suites = Suites(store)
    with store.lock(f"reported-{benchmark.name}"):
        card = suites.named().get(benchmark.name)
        if card is None or (card.missing and card.code_edition <= benchmark.edition):
            described = benchmark.describe_without_data(
                name=benchmark.name,
                benchmark=benchmark.name,
                hash=digest([benchmark.name]),
                code_edition=benchmark.edition,
                official=True,
                source="its publication",
                missing=offer_of(benchmark).how_to_add,
            )
            card = suites.put(described, {})
        add_reported(store, card, benchmark)
