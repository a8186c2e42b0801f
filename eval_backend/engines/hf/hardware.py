"""Chooses the device and precision, and explains a lack of memory."""

import ctypes
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import torch

from eval_backend.engines.protocol import Failure
from eval_backend.failures import is_out_of_memory
from submissions.errors import ModelError
from submissions.machine import RESERVED_BYTES, usable_ram

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
LEAST_CPU_CACHE_BYTES = 2**30
# glibc's M_TRIM_THRESHOLD and M_MMAP_THRESHOLD, the second at its maximum.
ALLOCATOR_OPTIONS = {-1: 256 * 2**20, -3: 32 * 2**20}


class WaveLimits(NamedTuple):
    rows: int
    cache_bytes: int
    plain_tokens: int
    step_cost: int  # how many prompt tokens take as long as a step's fixed work: reading the weights, and Python


def choose_device(name: str | None) -> torch.device:
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise ModelError(f"{name!r} is not a device. Use cpu, cuda or cuda:N.") from error
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise ModelError(f"This machine has no device {name}. Use cpu, or leave the device unset.")
    return device


def choose_dtype(name: str, device: torch.device) -> torch.dtype:
    if name == "auto":
        # Never float16 unasked: Gemma and T5 overflow in it.
        native_bfloat16 = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native_bfloat16 else torch.float32
    if name not in DTYPES:
        raise ModelError(f"{name!r} is not a dtype. Use auto, {', '.join(DTYPES)}.")
    return DTYPES[name]


def cpu_has_bfloat16() -> bool:
    """In hardware. Without that, bfloat16 is several times slower than float32."""
    found: Mapping[str, object] = getattr(torch.cpu, "get_capabilities", dict)()  # an older torch lacks it
    return bool(found.get("avx512_bf16") or found.get("amx_bf16"))


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def keep_freed_memory(device: torch.device) -> None:
    """By default glibc hands each layer's activations back to the system, and the next layer faults them in again."""
    if device.type == "cpu" and (glibc := _glibc()):
        for option, size in ALLOCATOR_OPTIONS.items():
            glibc.mallopt(option, size)


def return_freed_memory() -> None:
    """What glibc would neither reuse nor hand back: the memory of the threads that load weights, or of old caches."""
    if glibc := _glibc():
        glibc.malloc_trim(0)


def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def tokens_per_step(device: torch.device) -> int:
    """Enough to fill the device's matrix multiplies. More only adds attention between unrelated branches."""
    return 512 if device.type == "cpu" else 2048


def wave_limits(device: torch.device, weight_bytes: int) -> WaveLimits:
    if device.type != "cuda":
        # Each step reads all weights and all caches, so rows gain little once their caches are as large as the weights.
        spare = (usable_ram() - weight_bytes - RESERVED_BYTES) / 2
        cache_bytes = int(max(0, min(max(LEAST_CPU_CACHE_BYTES, weight_bytes), spare)))
        # More rows would be hardly faster, and would delay the first news of how long replies are.
        return WaveLimits(rows=128, cache_bytes=cache_bytes, plain_tokens=8192, step_cost=25)
    free, _ = torch.cuda.mem_get_info(device)
    reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return WaveLimits(rows=512, cache_bytes=(free + reusable) // 2, plain_tokens=32768, step_cost=500)


def not_finite(dtype: torch.dtype) -> Failure:
    return Failure("error", f"The model gave NaN or infinite scores in {dtype_name(dtype)}.")


@contextmanager
def explaining_lack_of_memory(model_name: str, device: torch.device) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError, OSError) as error:
        if not is_out_of_memory(error):
            raise
        raise ModelError(
            f"{model_name} ran out of memory on {device.type}. Use a worker with more memory, or a smaller model."
        ) from error
