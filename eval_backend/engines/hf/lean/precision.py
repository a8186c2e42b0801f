"""Where a CPU multiplies in bfloat16 unasked. docs/reference/speed.md has the agreement that allows it."""

import torch

from eval_backend.engines.hf import hardware
from eval_backend.engines.hf.description import Description
from eval_backend.engines.hf.lean.decoder import LeanDecoder

# The architectures whose picks have been compared with float32's: `python -m tests.perf.bfloat16`.
MEASURED = ("llama",)
KEPT_IN_FLOAT32 = "residual stream, norms, attention, logits"


def may_round(description: Description, device: torch.device) -> bool:
    """Only weights that were saved in bfloat16, since any others would be rounded too."""
    config = description.config
    suits = config.model_type in MEASURED and LeanDecoder.knows(config) and not description.adapter
    return suits and config.dtype == torch.bfloat16 and device.type == "cpu" and hardware.cpu_has_bfloat16()
