"""`train`: a LoRA adapter by a benchmark's recipe, in a folder that `evaluate` takes."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

from eval_backend.suites.preparing import prepare_store
from eval_backend.suites.training_splits import split_to_train_on
from eval_backend.training.recipes import Choices, check_installed, recipe_kind
from leaderboard.stats import Tally, estimates
from submissions.hub import lengthen_hub_timeout
from submissions.records.suite import TRAIN, SuiteCard
from submissions.settings import Settings, load_settings
from submissions.store.opening import open_store
from submissions.store.split_index import Floats
from submissions.store.suites import Suites


def train(
    model: str | os.PathLike[str],
    suite: str,
    out: str | os.PathLike[str],
    steps: int | None = None,
    store: str | os.PathLike[str] | None = None,
    *,
    split: str = TRAIN,
    batch_size: int = Choices.batch_size,
    learning_rate: float | None = None,
    rank: int = Choices.rank,
    seed: int = Choices.seed,
    val_every: int | None = None,
    revision: str | None = None,
    dtype: str | None = None,
) -> Path:
    """Trains a Hub model or a folder on the suite's training split, and returns `out`.

    Keywords are the flags of `prefboard train`. The folder gets the checkpoint that did best on `val`. A training that
    was stopped goes on where it was, and one that is finished is not done again.
    """
    choices = Choices(split_to_train_on(split), steps, batch_size, learning_rate, rank, seed, val_every)
    check_installed()
    settings = load_settings(store=None if store is None else os.fspath(store), dtype=dtype)
    suites, card = open_suite(suite, settings)
    recipe_kind(card)
    lengthen_hub_timeout(settings)
    from eval_backend.training.folders import Output
    from eval_backend.training.job import Job

    folder = Path(out).expanduser().absolute()
    name = model if isinstance(model, str) else str(Path(model).absolute())
    # The libraries print notices, and standard output belongs to `--json`.
    with redirect_stdout(sys.stderr):
        Job(suites, card, settings, Output(folder), interval_of, tell).run(name, revision, choices)
    return folder


def open_suite(name: str, settings: Settings) -> tuple[Suites, SuiteCard]:
    prepare_store(store := open_store(settings), settings, name)
    return Suites(store), Suites(store).get(name)


def interval_of(num: Floats, den: Floats) -> tuple[float | None, float | None]:
    (found,) = estimates([Tally(num, den)])
    return (None, None) if found.low is None or found.high is None else (max(found.low, 0), min(found.high, 1))


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
