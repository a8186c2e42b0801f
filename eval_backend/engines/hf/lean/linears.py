"""The lean pass's linear layers. Each takes and gives float32. They differ in how they hold and multiply weights."""

from collections.abc import Callable
from typing import TypeVar, cast

import torch
from torch import nn

from eval_backend.engines.hf.hardware import return_freed_memory

# oneDNN chooses a layout for inputs of about this many rows. It serves any number.
TYPICAL_ROWS = 512
MOST_FREED_BYTES = 64 * 2**20
Layer = TypeVar("Layer", bound=nn.Module)


class LeanLinear(nn.Module):
    """Also takes the bfloat16 of the library's own pass, which a long or failed prompt falls back on."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.out_features, self.bias, self._dtype = linear.out_features, linear.bias, linear.weight.dtype

    def forward(
        self,
        inputs: torch.Tensor,
        *,
        silu: bool = False,
        times: torch.Tensor | None = None,
        plus: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """At most one of the options, which says what happens to the product."""
        product = self._multiply(inputs).to(inputs.dtype)
        if times is not None:
            return product.mul_(times)
        if plus is not None:
            return product.add_(plus)
        return nn.functional.silu(product, inplace=True) if silu else product

    def unpacked(self) -> nn.Linear:
        weight = self._dense().to(self._dtype)
        linear = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
        linear.weight, linear.bias = nn.Parameter(weight), self.bias
        return linear

    def _multiply(self, inputs: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def _dense(self) -> torch.Tensor:
        raise NotImplementedError


class PackedLinear(LeanLinear):
    """Float32 weights, laid out once for oneDNN."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__(linear)
        self._packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach().float(), TYPICAL_ROWS)
        self.packed_bytes = 4 * linear.weight.numel()

    def _multiply(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs.float(), self._packed, _float(self.bias), "none", [], "")

    def _dense(self) -> torch.Tensor:
        return self._packed.to_dense()


class HalfStoredLinear(LeanLinear):
    """Float32 arithmetic on weights that 16 bits hold. Writing a token reads every weight, so half the bytes tell."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__(linear)
        self._packed = torch.ops.quantized.linear_prepack_fp16(linear.weight.detach().float(), _float(self.bias))
        self.packed_bytes = 2 * linear.weight.numel()

    @staticmethod
    def holds(weight: torch.Tensor) -> bool:
        """To within float32's own rounding, which is so of nearly any checkpoint that was saved in 16 bits."""
        if torch.backends.quantized.engine not in ("x86", "fbgemm"):
            return False
        parts = [part.float() for part in weight.detach().split(TYPICAL_ROWS)]
        allowed = torch.finfo(torch.float32).eps * max(float(part.abs().max()) for part in parts)
        return all((part.half() - part).abs_().max() <= allowed for part in parts)

    def _multiply(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.quantized.linear_dynamic_fp16(inputs.float(), self._packed)

    def _dense(self) -> torch.Tensor:
        return torch.ops.quantized.linear_unpack_fp16(self._packed)[0]


class RoundingLinear(LeanLinear):
    """Multiplies in bfloat16, which rounds its input and its product."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__(linear)
        self.weight = linear.weight

    def _multiply(self, inputs: torch.Tensor) -> torch.Tensor:
        return nn.functional.linear(inputs.bfloat16(), self.weight, self.bias)

    def _dense(self) -> torch.Tensor:
        return self.weight.detach()


def can_pack(model: nn.Module) -> bool:
    weight = next(model.parameters())
    has_kernels = all(hasattr(torch.ops.mkldnn, name) for name in ("_reorder_linear_weight", "_linear_pointwise"))
    return has_kernels and weight.device.type == "cpu" and weight.dtype in (torch.float32, torch.bfloat16)


def pack_linears(model: nn.Module) -> None:
    """In place. A tied embedding keeps its own copy. Logits are never rounded, since close picks turn on them."""

    def lean(linear: nn.Linear) -> LeanLinear:
        if linear.weight.dtype == torch.bfloat16 and linear is not model.lm_head:
            return RoundingLinear(linear)
        return HalfStoredLinear(linear) if HalfStoredLinear.holds(linear.weight) else PackedLinear(linear)

    _replace(model, nn.Linear, lean)


def unpack_linears(model: nn.Module) -> None:
    _replace(model, LeanLinear, LeanLinear.unpacked)


def _float(bias: torch.Tensor | None) -> torch.Tensor | None:
    return None if bias is None else bias.detach().float()


def _replace(model: nn.Module, kind: type[Layer], convert: Callable[[Layer], nn.Module]) -> None:
    """One at a time and in place, so that the weights are never held twice."""
    freed = 0
    for name in [name for name, module in model.named_modules() if isinstance(module, kind)]:
        freed += sum(weight.nbytes for weight in model.get_submodule(name).parameters())
        model.set_submodule(name, convert(cast(Layer, model.get_submodule(name))))
        if freed >= MOST_FREED_BYTES:
            return_freed_memory()
            freed = 0
