"""Joins a Ray cluster that is already running, and decides how many actors it gets."""

import logging
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import NamedTuple

from submissions.errors import PrefboardError
from submissions.settings import Settings

CONNECT_SECONDS = 5


class Pool(NamedTuple):
    """How many actors, and what each asks of its node."""

    actors: int
    cpus: int
    gpus: int


@contextmanager
def connected(address: str) -> Iterator[list[Mapping[str, float]]]:
    """Yields each live node's resources. It never starts a cluster."""
    if not find_spec("ray"):
        raise PrefboardError("--ray needs the ray extra. In a clone of Prefboard run `pip install '.[ray]'`.")
    address = address.strip()
    if address != "auto":
        _check_reachable(address)
    import ray

    try:
        # The actors' output would come to standard output, which belongs to `--json`.
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise PrefboardError(f"Ray could not join {address}: {' '.join(str(error).split())[:300]}") from None
    try:
        yield [node["Resources"] for node in ray.nodes() if node["Alive"]]
    finally:
        ray.shutdown()


def plan_pool(nodes: Sequence[Mapping[str, float]], settings: Settings, actors: int | None = None) -> Pool:
    """By default an actor for each GPU, or group of `tensor_parallel` GPUs. Without GPUs, one for each node."""
    gpus = [int(node.get("GPU", 0)) for node in nodes]
    if settings.device == "cuda" or (settings.device == "auto" and any(gpus)):
        each = settings.tensor_parallel or 1
        if not (room := sum(count // each for count in gpus)):
            raise PrefboardError(
                f"No node of the cluster has {each} GPU{'s' * (each > 1)}. "
                "Add one, or change PREFBOARD_TENSOR_PARALLEL or PREFBOARD_DEVICE."
            )
        return Pool(min(actors or room, room), cpus=0, gpus=each)
    if not (cpus := [count for node in nodes if (count := int(node.get("CPU", 0)))]):
        raise PrefboardError("No node of the cluster offers a CPU. Add a node that does.")
    wanted = min(actors or len(cpus), sum(cpus))
    share = max(each for each in range(1, max(cpus) + 1) if sum(count // each for count in cpus) >= wanted)
    return Pool(wanted, cpus=share, gpus=0)


def _check_reachable(address: str) -> None:
    """Ray itself keeps trying for minutes."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16) or "/" in host:
        raise PrefboardError(
            f"'{address[:80]}' is not a Ray address. On a node of the cluster, give auto or the head's HOST:PORT. "
            "Ray Data does not work through ray:// addresses."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
    except (OSError, UnicodeError):
        raise PrefboardError(
            f"Nothing answers at {address}. Check the address, and that the cluster is running."
        ) from None
