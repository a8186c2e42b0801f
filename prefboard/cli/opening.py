"""What the commands that load a model share: their options, the finding of a run, and the report of progress."""

import time
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated

import typer

from prefboard.cli.session import Session, tell
from submissions.durations import describe_duration
from submissions.records.run import Run

REPORT_SECONDS = 5


class EngineName(StrEnum):
    auto = "auto"
    transformers = "transformers"
    vllm = "vllm"
    openai = "openai"


EngineOption = Annotated[
    EngineName | None,
    typer.Option(help="auto takes vllm where it can. openai is any compatible server; its key is OPENAI_API_KEY."),
]
BaseUrl = Annotated[str | None, typer.Option(help="With --engine openai: the server's address, ending in /v1.")]
Revision = Annotated[str | None, typer.Option(help="A Hub model's branch, tag or commit.")]
Dtype = Annotated[str | None, typer.Option(help="float32, bfloat16 or float16. By default a safe one for the device.")]


def find_run(session: Session, given: str, suite: str | None, split: str | None, mode: str | None) -> Run:
    from eval_backend.running.local_names import run_name
    from leaderboard.queries.board import Board
    from leaderboard.queries.scope import open_scope

    board = Board(session.store, session.settings)
    name = run_name(given, board.runs.all())
    return open_scope(board, suite, split, mode, near=name).find(name, mode is None)


def reporter(label: str) -> Callable[..., None]:
    reported_at = time.monotonic()

    def report(share: float, seconds_left: float | None = None) -> None:
        nonlocal reported_at
        if time.monotonic() - reported_at >= REPORT_SECONDS:
            reported_at = time.monotonic()
            left = "" if seconds_left is None else f", about {describe_duration(seconds_left)} left"
            tell(f"{label}: {share:.1%}{left}".replace("about under", "under"))

    return report
