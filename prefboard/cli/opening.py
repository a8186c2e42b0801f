"""What the commands that load a model share: their options, the loading, and the report of progress."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from prefboard.cli.session import Session, tell
from submissions.durations import describe_duration
from submissions.errors import InputError
from submissions.records.request import PinnedModel

if TYPE_CHECKING:
    from eval_backend.engines.protocol import Engine
    from eval_backend.running.cluster.driver import ClusterEngine
    from eval_backend.running.subjects import Subject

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
Check = Callable[[PinnedModel], object]


def engine_setting(engine: EngineName | None, base_url: str | None) -> str | None:
    """The flag's part in the settings, which know only the engines that load weights."""
    if (engine == EngineName.openai) != (base_url is not None):
        raise InputError("--engine openai and --base-url go together. Give both, or neither.")
    return engine.value if engine and base_url is None else None


def open_model(
    session: Session, model: str, revision: str | None, base_url: str | None, check: Check = lambda model: None
) -> tuple[PinnedModel, "Engine"]:
    """`check` may refuse a model before its weights load. A server's model is checked by its engine instead."""
    from eval_backend.engines.selection import open_engine, open_server

    if base_url is not None:
        if revision:
            raise InputError("A server chooses its own weights, so --revision cannot pin them. Leave it out.")
        server = open_server(model, base_url, os.environ.get("OPENAI_API_KEY"), session.settings)
        return PinnedModel(id=model, revision=""), server
    subject = _find_model(session, model, revision, check)
    return subject.model, open_engine(subject.source, session.settings)


@contextmanager
def open_on_cluster(
    session: Session, model: str, revision: str | None, address: str, actors: int | None, check: Check
) -> Iterator[tuple[PinnedModel, "ClusterEngine"]]:
    from eval_backend.running.cluster.actor import load_subject
    from eval_backend.running.cluster.connection import connected, plan_pool

    settings = session.settings.model_copy(update={"fresh_seed": None})  # a secret that no actor needs
    with connected(address) as nodes:
        from eval_backend.running.cluster.driver import ClusterEngine

        pool = plan_pool(nodes, settings, actors)
        subject = _find_model(session, model, revision, check)
        yield subject.model, ClusterEngine(partial(load_subject, subject, settings), pool, settings.shard_items)


def _find_model(session: Session, model: str, revision: str | None, check: Check) -> "Subject":
    from eval_backend.running.subjects import resolve_subject
    from submissions.hub import lengthen_hub_timeout

    lengthen_hub_timeout(session.settings)
    subject = resolve_subject(model, revision, session.settings)
    check(subject.model)
    tell(f"Loading {subject.model.id}")
    return subject


def reporter(label: str) -> Callable[..., None]:
    reported_at = time.monotonic()

    def report(share: float, seconds_left: float | None = None) -> None:
        nonlocal reported_at
        if time.monotonic() - reported_at >= REPORT_SECONDS:
            reported_at = time.monotonic()
            left = "" if seconds_left is None else f", about {describe_duration(seconds_left)} left"
            tell(f"{label}: {share:.1%}{left}".replace("about under", "under"))

    return report
