"""`evaluate`: runs a model in this process, and returns its runs as a DataFrame."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
from tqdm import tqdm

from eval_backend.methods.finding import Given
from eval_backend.running.candidates import engine_setting
from eval_backend.running.evaluation import Evaluation, Options
from eval_backend.running.runner import Pace
from eval_backend.suites.preparing import prepare_store
from submissions.records.run import Run
from submissions.settings import load_settings
from submissions.store.opening import open_store

_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


def evaluate(
    model: Any,
    suites: str | Sequence[str] = ("event-open",),
    split: str = "lite",
    mode: str | None = None,
    method: Given = None,
    store: str | os.PathLike[str] | None = None,
    *,
    tokenizer: Any = None,
    name: str | None = None,
    limit: int | None = None,
    dry_run: bool = False,
    again: bool = False,
    fit: bool = True,
    trained_on: str | Sequence[str] = (),
    revision: str | None = None,
    dtype: str | None = None,
    engine: str | None = None,
    base_url: str | None = None,
    ray: str | None = None,
    actors: int | None = None,
    system: str | None = None,
) -> pd.DataFrame:
    """Runs a model on these suites, or on "all", publishes the runs to the store, and returns a row for each.

    `model` is a Hub ID, a folder, a server's name for it, or a transformers or PEFT model given with `tokenizer`,
    which is left as it was found. `method` is a name, a file, or a function like a file's `prepare`. Keywords are the
    flags of `prefboard run`, and columns its JSON fields. A run that the store has is not made again, and one that
    was interrupted resumes.
    """
    options = Options(
        model,
        _listed(suites),
        split,
        mode,
        name=name,
        limit=limit,
        again=again,
        fit=fit,
        trained_on=_listed(trained_on),
        revision=revision,
        base_url=base_url,
        tokenizer=tokenizer,
        ray=ray,
        actors=actors,
        method=method,
        system=system,
    )
    location = None if store is None else os.fspath(store)
    settings = load_settings(store=location, dtype=dtype, engine=engine_setting(engine, base_url))
    opened = open_store(settings)
    for suite in [None] if options.wants_all else options.suites:
        prepare_store(opened, settings, suite)
    evaluation = Evaluation(options, opened, settings, lambda message: print(message, file=sys.stderr))
    if dry_run:
        return pd.DataFrame(evaluation.estimates())
    return pd.DataFrame([run_answer(*finished) for finished in evaluation.run(_progress_bar)])


def run_answer(run: Run, reused: bool) -> dict[str, object]:
    """A row of `evaluate`, and an entry of `run --json`. The tokens are the run's, whenever they were spent."""
    return {
        "run": run.id,
        **run.manifest.model_dump(include={"model", "suite", "split", "mode"}),
        "score": run.summary.score,
        "n_items": run.summary.n_items,
        **run.usage.model_dump(include={"prompt_tokens", "computed_tokens", "completion_tokens"}),
        "reused": reused,
        "method": run.manifest.method,
        "build_tokens": run.usage.build_tokens,
    }


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


@contextmanager
def _progress_bar(label: str) -> Iterator[Callable[[Pace], None]]:
    """In text, which a notebook shows with no widgets installed. It stays away if there is nothing to ask."""
    bars: list[tqdm] = []

    def show(pace: Pace) -> None:
        if not bars:
            bars.append(tqdm(desc=label, total=1.0, initial=pace.share, bar_format=_BAR, mininterval=1, smoothing=0))
        bars[0].update(max(0.0, min(pace.share, 1.0) - bars[0].n))

    try:
        yield show
    finally:
        for bar in bars:
            bar.close()
