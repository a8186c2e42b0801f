"""Puts suites into a store, each with its baselines. None of this needs torch or a worker."""

import gc
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from eval_backend.benchmarks import benchmark_names, get_benchmark, working_benchmarks
from eval_backend.benchmarks.protocol import Benchmark, HasInstalledModes, HasRelease, HasReportedResults, Splits
from eval_backend.suites.baseline_runs import add_reported
from eval_backend.suites.downloads import download_dataset, download_release
from eval_backend.suites.editions import identify, stored_splits
from eval_backend.suites.training_splits import read_training_splits
from eval_backend.suites.upkeep import is_checked, put_edition
from submissions.errors import InputError, PrefboardError
from submissions.hashing import digest
from submissions.records.suite import LITE, TRAIN, VAL, SuiteCard
from submissions.settings import Settings
from submissions.store.folder import Store
from submissions.store.suites import Suites

OPEN_SUFFIX = "-open"
log = logging.getLogger(__name__)


def prepare_suites(store: Store, only: str | None = None) -> None:
    """Adds the open suites that the store lacks, and brings all in step with the code. Quick once that is done."""
    suites, benchmarks = Suites(store), working_benchmarks()
    wanted = [benchmark for benchmark in benchmarks.values() if is_wanted(benchmark.name + OPEN_SUFFIX, only)]
    for number, benchmark in enumerate(wanted, start=1):
        _generate(store, benchmark, f" ({number} of {len(wanted)})" if len(wanted) > 1 else "")
    for card in suites.runnable():
        if is_wanted(card.name, only) and card.recipe is None and card.benchmark in benchmarks:
            _renew(store, benchmarks[card.benchmark], card.name)
    for benchmark in benchmarks.values():
        if is_wanted(benchmark.name, only):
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
    path: Path | None = None,
    name: str | None = None,
    report: Callable[[str], None] = log.info,
    public: bool = False,
    new_edition: bool = False,
) -> SuiteCard:
    """From a path, or else from where the publisher keeps it. Nothing is stored until all of it has been checked.

    A suite of a gated benchmark is private, unless it is the operator's own data and they make it `public`.
    Under a name that is taken, the same questions with another key are a new edition. Other questions are one only
    with `new_edition`.
    """
    benchmark = get_benchmark(benchmark_name)
    name = _checked_name(name or benchmark.name)
    if public and benchmark.access and (path is None or name == benchmark.name):
        raise InputError(f"The official {benchmark.name} data is gated. --public needs --from and another --name.")
    if path is not None:
        splits, training = _read(benchmark, path.expanduser(), name, settings, report)
        source = f"a local copy ({path.name})"
    else:
        splits, training, source = _fetch_official(benchmark, name, settings, report)
    card = _describe(benchmark, splits, name, source, private=bool(benchmark.access) and not public)
    with store.lock(f"suite-{name}"):
        _check_name_is_free(Suites(store), benchmark, card, splits, new_edition)
        card = put_edition(store, benchmark, card, splits)
        Suites(store).add_training(card, training)
    if card.official:
        _add_reported(store, benchmark)
    return card


def missing_official(store: Store) -> list[Benchmark]:
    present = {card.name for card in Suites(store).current() if not card.missing}
    return [b for b in working_benchmarks().values() if _home(b) and b.name not in present]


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
) -> tuple[Splits, Splits, str]:
    """The splits that are scored, those for training, and their source."""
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
        try:
            return *_read(
                benchmark, folder, name, settings, lambda said: report(said.replace(str(folder), home))
            ), f"{home} at {commit}"
        except PrefboardError as error:
            # The board shows this to visitors, who have no business knowing where the cache is.
            raise InputError(str(error).replace(str(folder), home)) from None


def _read(
    benchmark: Benchmark, path: Path, name: str, settings: Settings, report: Callable[[str], None]
) -> tuple[Splits, Splits]:
    report(f"Reading {name} and scoring its baselines")
    splits = benchmark.load(path, settings)
    return splits, read_training_splits(benchmark, path, splits, settings, report)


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


def _generate(store: Store, benchmark: Benchmark, step: str) -> None:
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
    """`lite` is our own sample of the data, which a later release may draw otherwise."""

    def chats(asked: Splits) -> dict[str, set[str]]:
        mode = stored.default_mode
        return {split: {digest(benchmark.chat(item, mode)) for item in asked[split]} for split in asked.keys() - {LITE}}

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
                missing=how_to_add(benchmark),
            )
            card = suites.put(described, {})
        add_reported(store, card, benchmark)
