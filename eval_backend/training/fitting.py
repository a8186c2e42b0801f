"""How to take a step within this machine's memory, known before any weight is loaded."""

from typing import NamedTuple

import torch
from transformers import PreTrainedModel

from submissions.errors import ModelError
from submissions.machine import RESERVED_BYTES, usable_ram
from submissions.sizes import describe_bytes

# PEFT holds an adapter in float32, and AdamW keeps a gradient and two moments beside each weight.
BYTES_PER_TRAINED_WEIGHT = 16
# For each number that enters or leaves a linear layer: itself in float32, its dropout, and the norms around it.
BYTES_PER_ACTIVATION = 10


class Fit(NamedTuple):
    groups_at_once: int
    recomputes: bool  # gradient checkpointing
    bytes: float


def memory_of(device: torch.device) -> float:
    return torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else usable_ram()


def fit(
    shapes: PreTrainedModel, dtype: torch.dtype, device: torch.device, rank: int, groups: int, tokens: int, name: str
) -> Fit:
    """The fastest way that fits. A process takes so many groups in a step, and the largest has so many tokens."""
    outside = {id(part.weight) for part in (shapes.get_input_embeddings(), shapes.get_output_embeddings()) if part}
    linears = (part.weight for part in shapes.modules() if type(part).__name__ in ("Linear", "Conv1D"))
    widths = sum(sum(weight.shape) for weight in linears if id(weight) not in outside)
    weights = sum(weight.numel() for weight in shapes.parameters()) * dtype.itemsize
    fixed = RESERVED_BYTES + weights + rank * widths * BYTES_PER_TRAINED_WEIGHT
    config = shapes.config.get_text_config()
    whole = tokens * widths * BYTES_PER_ACTIVATION
    recomputed = 2 * whole / config.num_hidden_layers + 4 * tokens * config.num_hidden_layers * config.hidden_size
    # A CPU is kept busy by one group, and would only spend time on the padding of more.
    sizes = [size for size in range(groups, 0, -1) if groups % size == 0] if device.type == "cuda" else [1]
    ways = [Fit(size, False, fixed + size * whole) for size in sizes]
    ways += [Fit(size, True, fixed + size * recomputed) for size in sizes if shapes.supports_gradient_checkpointing]
    memory = memory_of(device)
    if found := next((way for way in ways if way.bytes <= memory), None):
        return found
    halve = ", or --dtype bfloat16" if dtype == torch.float32 else ""
    raise ModelError(
        f"Training {name} needs about {describe_bytes(ways[-1].bytes)} of memory, and this {device.type.upper()} has "
        f"{describe_bytes(memory)}. Use a larger machine or a smaller model{halve}."
    )
