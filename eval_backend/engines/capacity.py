"""How large a model this machine can hold."""

import json
import logging
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from eval_backend.engines.devices import HOW_TO_ADD_A_WORKER, can_run_models, device_given, may_use_vllm
from submissions.errors import ModelError
from submissions.settings import Settings
from submissions.sizes import describe_bytes, describe_parameters

BYTES_PER_PARAMETER = {"float32": 4, "bfloat16": 2, "float16": 2}
# Beside its weights, a model needs a cache that grows with its size, and on each device room for the libraries.
MARGIN = 1.15
RESERVED_BYTES = 2e9
# Run in a process of its own, since one that has used CUDA keeps some GPU memory until it ends.
_LIST_GPUS = """
import json, torch
found = [torch.cuda.get_device_properties(at) for at in range(torch.cuda.device_count() * torch.cuda.is_available())]
bfloat16 = bool(found) and torch.cuda.is_bf16_supported(including_emulation=False)
print(json.dumps([[gpu.total_memory, bfloat16] for gpu in found]))
"""
log = logging.getLogger(__name__)


class Gpu(NamedTuple):
    memory: int
    has_bfloat16: bool


class Capacity(NamedTuple):
    device: str
    max_parameters: float
    max_unsplit_parameters: float  # on one device, which is all that the transformers engine uses


def measure_capacity(settings: Settings) -> Capacity:
    """The lower of the operator's limit and what memory holds. This process imports no torch for it."""
    if not can_run_models():
        raise ModelError(HOW_TO_ADD_A_WORKER)
    gpus = [] if settings.device == "cpu" else list_gpus()
    device = device_given(bool(gpus), settings)
    count = max(gpu_counts(len(gpus), settings.tensor_parallel)) if may_use_vllm(device, settings) else 1
    memory: list[float] = [gpu.memory for gpu in gpus[:count]] or [usable_ram()]
    safe_dtype = "bfloat16" if gpus and gpus[0].has_bfloat16 else "float32"
    dtype = safe_dtype if settings.dtype == "auto" else settings.dtype
    fitting, limit = parameters_in(memory, dtype), settings.max_parameters(device)
    if fitting < limit:
        sizes = describe_bytes(sum(memory)), describe_parameters(fitting)
        log.info("%s of memory holds models of up to %s parameters in %s", *sizes, dtype)
    return Capacity(device, min(fitting, limit), min(parameters_in(memory[:1], dtype), fitting, limit))


def parameters_in(memory: Sequence[float], dtype: str) -> float:
    """A model is split evenly, so the smallest device decides."""
    return len(memory) * max(0.0, min(memory) - RESERVED_BYTES) / (MARGIN * BYTES_PER_PARAMETER[dtype])


def gpu_counts(available: int, asked: int | None) -> list[int]:
    """Over how many GPUs a model may be split, fewest first."""
    if asked and asked > available:
        raise ModelError(f"PREFBOARD_TENSOR_PARALLEL is {asked}, but torch sees only {available}. Lower it.")
    return [asked] if asked else [2**power for power in range(available.bit_length())]


def list_gpus() -> list[Gpu]:
    done = subprocess.run([sys.executable, "-P", "-c", _LIST_GPUS], capture_output=True, text=True, check=False)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2][:200] or f"status {done.returncode}"
        raise ModelError(f"torch could not list the GPUs ({cause}). Repair it, or set PREFBOARD_DEVICE=cpu.")
    return [Gpu(*fields) for fields in json.loads(done.stdout.splitlines()[-1])]


def usable_ram(root: Path = Path("/")) -> float:
    """A container sees all of its host's memory, and is killed at its control group's limit."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):  # not every system tells
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for file in _limit_files(root):
        with suppress(ValueError, OSError):  # "max", or no such level
            limits.append(int(file.read_text()))
    return min(limits)


def _limit_files(root: Path) -> Iterator[Path]:
    """Of this process's group and those above it, in version 2 of control groups or version 1."""
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        group, name = Path(path.lstrip("/")), "memory.limit_in_bytes" if controllers else "memory.max"
        yield from (root / "sys/fs/cgroup" / controllers / level / name for level in (group, *group.parents))
