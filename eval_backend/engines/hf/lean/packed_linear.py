"""Linear layers whose weights are laid out once for oneDNN, which also folds the next step into the multiply."""

from collections.abc import Callable
from typing import TypeVar, cast

import torch
from torch import nn

from eval_backend.engines.hf.hardware import return_freed_memory

# oneDNN chooses a layout for inputs of about this many rows. It serves any number.
TYPICAL_ROWS = 512
MOST_FREED_BYTES = 64 * 2**20
Layer = TypeVar("Layer", bound=nn.Module)


class PackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), TYPICAL_ROWS)
        self.weight = nn.Parameter(packed, requires_grad=False)
        self.bias = linear.bias

    def forward(
        self,
        inputs: torch.Tensor,
        *,
        silu: bool = False,
        times: torch.Tensor | None = None,
        plus: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """At most one of the options, which says what happens to the product."""
        multiply = torch.ops.mkldnn._linear_pointwise
        if times is not None:
            return multiply.binary(inputs, times, self.weight, self.bias, "mul")
        if plus is not None:
            return multiply.binary(inputs, plus, self.weight, self.bias, "add")
        return multiply(inputs, self.weight, self.bias, "swish" if silu else "none", [], "")

    def unpacked(self) -> nn.Linear:
        linear = nn.Linear(self.weight.shape[1], self.weight.shape[0], device="meta")
        linear.weight, linear.bias = nn.Parameter(self.weight.to_dense()), self.bias
        return linear


def can_pack(model: nn.Module) -> bool:
    weight = next(model.parameters())
    has_kernels = all(hasattr(torch.ops.mkldnn, name) for name in ("_reorder_linear_weight", "_linear_pointwise"))
    return has_kernels and weight.device.type == "cpu" and weight.dtype == torch.float32


def pack_linears(model: nn.Module) -> None:
    """In place. A tied embedding keeps its own copy."""
    _replace(model, nn.Linear, PackedLinear)


def unpack_linears(model: nn.Module) -> None:
    _replace(model, PackedLinear, PackedLinear.unpacked)


def _replace(model: nn.Module, kind: type[Layer], convert: Callable[[Layer], nn.Module]) -> None:
    """One at a time and in place, so that the weights are never held twice."""
    freed = 0
    for name in [name for name, module in model.named_modules() if type(module) is kind]:
        model.set_submodule(name, convert(cast(Layer, model.get_submodule(name))))
        freed += model.get_parameter(f"{name}.weight").nbytes
        if freed >= MOST_FREED_BYTES:
            return_freed_memory()
            freed = 0
