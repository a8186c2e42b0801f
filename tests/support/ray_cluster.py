"""A real Ray instance that stays on loopback, and engines for its actors that need no torch."""

import os
import secrets
import signal
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.scripted_engine import ScriptedEngine, by_chance

ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name: use 127.0.0.1, and look for no other address
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_enable_worker_prestart": "0",
    "RAY_worker_niceness": "0",  # or a busy machine starves the actors
    "RAY_prestart_worker_first_driver": "0",
    "PYTHONPATH": str(Path(__file__).parents[2]),
}


@contextmanager
def ray_on_loopback(cpus=2):
    """Yields its address. Ray reads the environment when it is imported, so import it only inside this block."""
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(prefix="ray") as folder:
        for name, value in {**ENVIRONMENT, "RAY_AUTH_TOKEN": secrets.token_hex(), "RAY_TMPDIR": folder}.items():
            patch.setenv(name, value)
        from ray.cluster_utils import Cluster

        patch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
        # Even with the dashboard and usage statistics off, this process asks the clouds' metadata addresses.
        patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        options = {"include_dashboard": False, "include_log_monitor": False, "no_monitor": True}
        sizes = {"num_cpus": cpus, "num_gpus": 0, "object_store_memory": 100 * 2**20}
        cluster = Cluster(initialize_head=True, head_node_args={"node_ip_address": "127.0.0.1", **options, **sizes})
        try:
            yield cluster.address
        finally:
            cluster.shutdown()


def load_scripted(notes, fatal=None):
    """Notes each load and request in the folder `notes`. The first process to be asked the `fatal` chat is killed."""

    def score(request):
        with (notes / f"asked-{os.getpid()}").open("a") as file:
            file.write(".")
        if request.messages == fatal and not (notes / "killed").exists():
            (notes / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return by_chance(request)

    (notes / f"loaded-{os.getpid()}").touch(exist_ok=False)
    return ScriptedEngine(score)
