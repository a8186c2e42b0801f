"""Asks whether a model can be split over several GPUs. Only vLLM does that: transformers loads a model on one.

The answer comes from a process of its own, since the worker imports neither library.
"""

import logging
import subprocess
import sys

from eval_backend.worker.children import child_process, join_parent
from submissions.records.request import PinnedModel
from submissions.settings import Settings

CANNOT_SPLIT = 3  # as an exit status
WAIT_SECONDS = 600
log = logging.getLogger("eval_backend.worker.splitting")


def can_split(model: PinnedModel, settings: Settings) -> bool:
    """True also where the question fails, as in an outage: the job then meets the same fault and reports it."""
    payload = {"model": model.model_dump(mode="json"), "dtype": settings.dtype}
    try:
        with child_process("eval_backend.worker.splitting", payload) as child:
            return child.wait(WAIT_SECONDS) != CANNOT_SPLIT
    except subprocess.TimeoutExpired:
        return True


def obstacle_to_splitting(model: PinnedModel, dtype: str) -> str | None:
    """Downloads the model's description and any adapter, but not its weights."""
    if model.reward_head:
        return "it is a reward model"
    from eval_backend.engines.vllm.engine import obstacle_to_serving
    from eval_backend.running.subjects import Subject

    return obstacle_to_serving(Subject.on_hub(model).source, dtype)


if __name__ == "__main__":
    asked = join_parent()
    pinned = PinnedModel.model_validate(asked["model"])
    if obstacle := obstacle_to_splitting(pinned, asked["dtype"]):
        log.info("Leaving %s to a larger GPU. It fits none here, and vLLM cannot split it: %s.", pinned.id, obstacle)
        sys.exit(CANNOT_SPLIT)
