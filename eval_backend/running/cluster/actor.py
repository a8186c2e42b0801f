"""The part of a run that happens on a cluster's nodes."""

import pickle
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

from eval_backend.benchmarks import get_benchmark
from eval_backend.engines.protocol import Engine
from eval_backend.engines.selection import open_embedder, open_engine
from eval_backend.methods.applying import evaluate
from eval_backend.methods.method import Method
from eval_backend.running.rounds import Rounds
from eval_backend.running.subjects import Subject, resolve_subject
from submissions.errors import PrefboardError
from submissions.hashing import digest
from submissions.hub import lengthen_hub_timeout
from submissions.records.run import Usage
from submissions.settings import Settings
from submissions.store.tables import Item, rows_table

Load = Callable[[], Engine]


class Description(NamedTuple):
    """What a manifest and a provenance need of an engine."""

    settings: Mapping[str, str]
    diagnostics: Mapping[str, str]
    parameters: int | None


class Shard(NamedTuple):
    start: int
    rows: pa.Table
    usage: Usage


@dataclass(frozen=True)
class Order:
    """One shard to be made, with what the driver's manifest says of it."""

    benchmark: str
    mode: str
    start: int
    items: Sequence[Item]
    engine: Mapping[str, str]
    questions: str
    method: Method | None = None


def questions_hash(benchmark_name: str, mode: str, items: Sequence[Item]) -> str:
    benchmark = get_benchmark(benchmark_name)
    return digest([benchmark.decoding(mode), *(benchmark.chat(item, mode) for item in items)])


def load_subject(subject: Subject, settings: Settings) -> Engine:
    lengthen_hub_timeout(settings)
    # A path proves nothing on another machine.
    for model, source in ((subject.model, subject.source), (subject.model.base, subject.source.base)):
        local = source.name if source and source.revision is None else None
        if model and local and resolve_subject(local, None, settings).model.revision != model.revision:
            raise PrefboardError(f"{local} holds other files here than on the driver. Copy it to every node.")
    return open_engine(subject.source, settings)


def describe(load: Load) -> Description | PrefboardError:
    try:
        engine = load()
    except PrefboardError as error:
        return PrefboardError(str(error))
    return Description(dict(engine.settings), dict(engine.diagnostics), engine.parameters)


class ShardMaker:
    """A Ray Data actor. It loads the engine once, and hands a refusal back as a result, to keep its one line."""

    def __init__(self, load: Load) -> None:
        self._load = load

    def __call__(self, batch: pa.Table) -> pa.Table:
        results = [pickle.dumps(self.answer(pickle.loads(order))) for order in batch["order"].to_pylist()]
        return pa.table({"result": pa.array(results, pa.large_binary())})

    def answer(self, order: Order) -> Shard | PrefboardError:
        try:
            self._check(order)
            began = time.monotonic()
            benchmark = get_benchmark(order.benchmark)
            rows, usage = evaluate(benchmark, order.method, order.items, order.mode, self._rounds, _unwatched)
        except PrefboardError as error:
            return PrefboardError(str(error))
        usage += self._rounds.take_written() + Usage(seconds=time.monotonic() - began)
        return Shard(order.start, rows_table(rows), usage)

    @cached_property
    def _engine(self) -> Engine:
        return self._load()

    @cached_property
    def _rounds(self) -> Rounds:
        return Rounds(self._engine, None, open_embedder)

    def _check(self, order: Order) -> None:
        if questions_hash(order.benchmark, order.mode, order.items) != order.questions:
            raise PrefboardError("It words its prompts differently. Install the driver's Prefboard on every node.")
        here = self._engine.settings
        for name in sorted({*here, *order.engine}):
            if here.get(name) != order.engine.get(name):
                raise PrefboardError(
                    f"Its {name} is {here.get(name)}, where the run's is {order.engine.get(name)}. "
                    "Give every node the same libraries and kind of device."
                )


def _unwatched(share: float) -> None:
    """Progress is counted by finished shards."""
