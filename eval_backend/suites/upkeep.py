"""Keeps a stored suite in step with its benchmark's code: its card, its edition, its baselines and its runs."""

import inspect
from functools import cache
from pathlib import Path

from eval_backend import benchmarks
from eval_backend.benchmarks.protocol import Benchmark, HasOpenSuite, Splits
from eval_backend.engines import text
from eval_backend.suites.baseline_runs import add_baselines, current_baselines
from eval_backend.suites.editions import identify, next_sequence
from eval_backend.suites.rescoring import carry_runs_to
from submissions.hashing import digest, file_digest
from submissions.records.base import Record
from submissions.records.suite import SuiteCard
from submissions.store.folder import Store
from submissions.store.suites import Suites

CHECKS = "checks.json"
KEPT_CHECKS = 8
_SOURCES = (".py", ".json", ".jsonl")


class Checks(Record):
    """For each state of the code that has gone over an edition, newest last, the baseline runs that it stood by."""

    baselines: dict[str, list[str]] = {}


def is_checked(store: Store, card: SuiteCard, benchmark: Benchmark) -> bool:
    """Whether there is nothing to do: this code has gone over the edition, or later code owns it."""
    if card.code_edition > benchmark.edition:
        return True
    stood_by = _checks(store, card).baselines.get(_code_state(benchmark))
    return stood_by is not None and {run.id for run in current_baselines(store, card).values()}.issuperset(stood_by)


def put_edition(store: Store, benchmark: Benchmark, card: SuiteCard, splits: Splits) -> SuiteCard:
    """Stores the content as a new edition, or renews the one that has it. The caller holds the suite's lock."""
    suites = Suites(store)
    edition_hash, same = identify(suites, card, splits)
    editions = suites.editions(card.name, card.fresh_of)
    brought = card.recipe is None  # by the operator, whose order of adding is the order of its editions
    if same and (same.code_edition > benchmark.edition or (brought and same != editions[-1])):
        return same
    # Going back to an earlier secret brings back its fresh split.
    keeps_place = same is not None and (same == editions[-1] or not card.fresh_of)
    place = {
        "hash": edition_hash,
        "code_edition": max([benchmark.edition, *(edition.code_edition for edition in editions if brought)]),
        "sequence": same.sequence if same and keeps_place else next_sequence(suites, card),
        "source": same.source if same else card.source,
    }
    card = suites.put(card.model_copy(update=place), splits)
    stood_by = add_baselines(store, card, splits)
    carry_runs_to(store, card)
    # Last, so that whatever was cut short is done again.
    checks, state = _checks(store, card).baselines, _code_state(benchmark)
    if checks.get(state) != stood_by:
        earlier = [(other, runs) for other, runs in checks.items() if other != state][1 - KEPT_CHECKS :]
        store.write(_checks_path(store, card), Checks(baselines={**dict(earlier), state: stood_by}))
    return card


def _checks(store: Store, card: SuiteCard) -> Checks:
    return store.read(_checks_path(store, card), Checks) or Checks()


def _checks_path(store: Store, card: SuiteCard) -> Path:
    return store.root / "suites" / card.key / CHECKS


def _code_state(benchmark: Benchmark) -> str:
    return digest(
        [
            _sources_hash(inspect.getfile(type(benchmark))),
            benchmark.recipe() if isinstance(benchmark, HasOpenSuite) else None,
            [rule.name for rule in benchmark.baselines],
        ]
    )[:16]


@cache  # a running process keeps the code that it loaded, whatever happens to the files
def _sources_hash(benchmark_file: str) -> str:
    """Of the benchmark's folder, and of the shared code that makes rows and reads replies."""
    path, home = Path(benchmark_file), Path(inspect.getfile(benchmarks)).parent
    # A plug-in of one module lies among all other installed packages.
    own = path.parent.rglob("*") if path.with_name("__init__.py").exists() else [path]
    folders = [home, *(home / name for name in benchmarks.SHARED_PACKAGES), *map(Path, text.__path__)]
    shared = (file for folder in folders for file in folder.glob("*.py"))
    return digest(sorted(file_digest(file) for file in (*own, *shared) if file.suffix in _SOURCES))
