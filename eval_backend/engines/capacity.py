"""How large a model this machine can hold."""

import json
import logging
import subprocess
import sys
from typing import NamedTuple

from eval_backend.engines.devices import HOW_TO_ADD_A_WORKER, can_run_models, device_given, may_use_vllm
from submissions.errors import ModelError
from submissions.machine import cpu_limit, parameters_in
from submissions.settings import Settings
from submissions.sizes import describe_bytes, describe_parameters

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
    if not gpus:
        limit = cpu_limit(settings)
        log.info("This CPU takes models of up to %s parameters", describe_parameters(limit))
        return Capacity(device, limit, limit)
    memory = [gpu.memory for gpu in gpus[:count]]
    safe_dtype = "bfloat16" if gpus[0].has_bfloat16 else "float32"
    dtype = safe_dtype if settings.dtype == "auto" else settings.dtype
    fitting, limit = parameters_in(memory, dtype), settings.max_parameters(device)
    if fitting < limit:
        sizes = describe_bytes(sum(memory)), describe_parameters(fitting)
        log.info("%s of memory holds models of up to %s parameters in %s", *sizes, dtype)
    return Capacity(device, min(fitting, limit), min(parameters_in(memory[:1], dtype), fitting, limit))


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
