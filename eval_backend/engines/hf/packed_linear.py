"""Linear layers whose weights are laid out once for oneDNN, which also folds the next step into the multiply."""

import torch
from torch import nn

# oneDNN chooses a layout for inputs of about this many rows. It serves any number.
TYPICAL_ROWS = 512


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
    """One at a time and in place, so that the weights are never held twice. A tied embedding keeps its own copy."""
    for name in _names_of(nn.Linear, model):
        model.set_submodule(name, PackedLinear(model.get_submodule(name)))


def unpack_linears(model: nn.Module) -> None:
    for name in _names_of(PackedLinear, model):
        model.set_submodule(name, model.get_submodule(name).unpacked())


def _names_of(kind: type[nn.Module], model: nn.Module) -> list[str]:
    return [name for name, module in model.named_modules() if type(module) is kind]
