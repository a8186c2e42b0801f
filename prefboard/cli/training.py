"""The command that trains a model."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from prefboard.cli.opening import Dtype, Revision
from prefboard.cli.session import Json, Session, StoreOption, Suite
from submissions.records.suite import TRAIN


def train(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help="A Hub ID or a checkpoint folder.")],
    suite: Suite,
    out: Annotated[Path, typer.Option(help="A new folder for the adapter, or that of a training to go on with.")],
    steps: Annotated[int | None, typer.Option(help="By default one pass over the data.")] = None,
    split: Annotated[str, typer.Option(help="train, or Pev's dev. No split that is a result is taken.")] = TRAIN,
    batch_size: Annotated[int, typer.Option(help="Questions or pairs in a step, over all processes.")] = 8,
    learning_rate: Annotated[float | None, typer.Option(help="By default 5e-5, and for pairs 1e-4.")] = None,
    rank: Annotated[int, typer.Option(help="LoRA's rank. Its alpha is twice this.")] = 16,
    seed: int = 0,
    val_every: Annotated[
        int | None, typer.Option(help="Steps between scores on val, by default a quarter. 0 keeps the last step.")
    ] = None,
    revision: Revision = None,
    dtype: Dtype = None,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Train a LoRA adapter by the suite's recipe, into a folder that `run` takes. Run it again to resume."""
    from eval_backend.training.folders import record_in
    from prefboard import training

    session = Session(context, json, store)
    folder = training.train(
        model,
        suite,
        out,
        steps,
        session.settings.store,
        split=split,
        batch_size=batch_size,
        learning_rate=learning_rate,
        rank=rank,
        seed=seed,
        val_every=val_every,
        revision=revision,
        dtype=dtype,
    )
    if os.environ.get("RANK", "0") != "0":  # a launcher runs this in each of its processes
        return
    record = record_in(folder)
    assert record
    scores = {point.step: point.score for point in record.curve}
    on_val = f" On val it scores {scores[record.step]:.1%}, and its base {scores[0]:.1%}." if scores else ""
    curve = [{"step": p.step, "score": p.score, "ci_low": p.low, "ci_high": p.high} for p in record.curve]
    session.answer(
        {"out": str(folder), "suite": record.suite, "trained_on": record.trained_on, "step": record.step, "val": curve},
        f"{out} holds the adapter of step {record.step:,}.{on_val}",
        f"Put it on the board: {shlex.join(['prefboard', 'run', str(out), '--suite', suite])}",
    )
