"""A suite's `train` and `val`. No edition holds them: an open suite makes them, and others store them apart."""

from collections.abc import Callable, Sequence
from pathlib import Path

from eval_backend.benchmarks import get_benchmark
from eval_backend.benchmarks.protocol import Benchmark, HasTrainingItems, LoadsTrainingItems, Splits
from submissions.errors import InputError, NotFoundError, PrefboardError, quoted
from submissions.records.suite import DEV, TRAIN, VAL, SuiteCard
from submissions.settings import Settings
from submissions.store.suites import Suites
from submissions.store.tables import Item


def split_to_train_on(given: str) -> str:
    return _one_of(given, (TRAIN, DEV), "trained on")


def split_to_choose_on(given: str) -> str:
    return _one_of(given, (VAL, DEV), "used to choose a checkpoint")


def _one_of(given: str, allowed: Sequence[str], use: str) -> str:
    if (split := given.strip().lower()) not in allowed:
        raise InputError(
            f"The split {quoted(given)} may not be {use}. Scores on test, its halves, lite, mini and fresh are the "
            f"results, and Pev-Bench's licence forbids training on test_b. Use {allowed[0]}."
        )
    return split


def items_of_split(suites: Suites, card: SuiteCard, split: str) -> Sequence[Item]:
    """Of any split, be it one that the board runs or not."""
    if split not in (TRAIN, VAL) or split in card.split_names:
        return suites.items(card, card.split(split).name)
    benchmark = None if card.imported else get_benchmark(card.benchmark)
    if card.recipe and isinstance(benchmark, HasTrainingItems):
        return benchmark.generate_training(split)
    if stored := suites.training_items(card, split):
        return stored
    cure = f"Add it again from a folder that has its training file, or use {card.benchmark}-open."
    raise NotFoundError(
        f"{card.name} has no split '{split}'. "
        + (cure if isinstance(benchmark, LoadsTrainingItems) else f"Choose from: {', '.join(card.split_names)}.")
    )


def read_training_splits(
    benchmark: Benchmark, path: Path, splits: Splits, settings: Settings, report: Callable[[str], None]
) -> Splits:
    """A fault in a training file must not keep a suite from being scored."""
    if not (isinstance(benchmark, LoadsTrainingItems) and path.is_dir()):
        return {}
    try:
        return {split: items for split, items in benchmark.load_training(path, splits, settings).items() if items}
    except PrefboardError as error:
        report(f"The suite is added without its training split. {error}")
        return {}
