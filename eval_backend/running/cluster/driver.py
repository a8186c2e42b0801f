"""Has a pool of actors make a run's missing shards. The ordinary runner then finds them saved, and publishes."""

import logging
import pickle
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NoReturn, TypeVar

import pyarrow as pa
import ray
from ray.exceptions import RayError

from eval_backend.failures import redact
from eval_backend.running.cluster.actor import Load, Order, Shard, ShardMaker, describe, questions_hash
from eval_backend.running.cluster.connection import Pool
from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Pace, saved_shard
from submissions.errors import PrefboardError
from submissions.store.shards import Shards
from submissions.store.writing import retry_write

# Ray Data's default is no end, and a model that is too large for its node would be killed for ever.
RESTARTS = 3
T = TypeVar("T")
log = logging.getLogger(__name__)


class ClusterEngine:
    """Describes the engine that the actors load. The driver itself loads no model, and needs no torch."""

    def __init__(self, load: Load, pool: Pool, shard_items: int) -> None:
        self._load, self._pool, self._shard_items = load, pool, shard_items
        self._resources = {"num_cpus": pool.cpus, "num_gpus": pool.gpus}
        # The settings name the run, and so its saved shards. This process then ends, and frees its memory.
        describing = ray.remote(max_calls=1, max_retries=RESTARTS, **self._resources)(describe)
        with _explaining_failures():
            self.settings, self.diagnostics, self.parameters = _accepted(ray.get(describing.remote(load)))

    def make_shards(
        self, assignment: Assignment, shards: Shards, watch: Callable[[Pace], None] = lambda pace: None
    ) -> None:
        orders = list(self._orders(assignment, shards))
        total, began = len(assignment.items), time.monotonic()
        left = to_do = sum(len(order.items) for order in orders)
        with _explaining_failures():
            for shard in self._carry_out(orders) if orders else ():
                retry_write(partial(shards.save, *shard))
                left, seconds = left - shard.rows.num_rows, time.monotonic() - began
                watch(Pace(1 - left / total, seconds, seconds * left / (to_do - left)))

    def score_labels(self, *_: object, **__: object) -> NoReturn:
        raise PrefboardError("A shard from the cluster could not be read back from the store. Run it again to resume.")

    generate = reward = score_labels

    def _orders(self, assignment: Assignment, shards: Shards) -> Iterator[Order]:
        benchmark, mode, start = assignment.card.benchmark, assignment.mode, 0
        while start < len(assignment.items):
            if saved := saved_shard(assignment, shards, start):
                start += saved[0].num_rows
                continue
            items = assignment.items[start : assignment.shard_end(start, self._shard_items)]
            questions = questions_hash(benchmark, mode, items)
            yield Order(benchmark, mode, start, items, self.settings, questions, assignment.method)
            start += len(items)

    def _carry_out(self, orders: Sequence[Order]) -> Iterator[Shard]:
        """In the order in which they are finished."""
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")  # nothing replaces max_restarts yet
        actors = min(self._pool.actors, len(orders))
        log.info("Sending %d shards to a pool of %d", len(orders), actors)
        blocks = [pa.table({"order": pa.array([pickle.dumps(order)], pa.large_binary())}) for order in orders]
        results = ray.data.from_arrow(blocks).map_batches(
            ShardMaker,
            fn_constructor_args=[self._load],
            batch_format="pyarrow",
            # With one order in hand, an actor that dies loses at most one shard.
            compute=ray.data.ActorPoolStrategy(size=actors, max_tasks_in_flight_per_actor=1),
            max_restarts=RESTARTS,
            max_task_retries=RESTARTS,
            **self._resources,
        )
        for batch in results.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            yield from (_accepted(pickle.loads(result)) for result in batch["result"].to_pylist())


def _accepted(result: T | PrefboardError) -> T:
    if isinstance(result, PrefboardError):
        raise PrefboardError(f"A node of the cluster refused the run. {result}")
    return result


@contextmanager
def _explaining_failures() -> Iterator[None]:
    try:
        yield
    except RayError as error:
        cause = getattr(error, "cause", None) or error
        last_line = str(cause).strip().rpartition("\n")[2]
        raise PrefboardError(
            f"The cluster failed ({redact(f'{type(cause).__name__}: {last_line}')}). Check that every node has "
            "Prefboard and memory for the model. Finished shards are kept, so the same command resumes."
        ) from error
