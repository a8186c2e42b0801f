"""Decides, as a model loads, whether the prefix tree gives it the same scores as plain passes."""

from dataclasses import dataclass

import numpy as np
import torch
from transformers import PreTrainedModel

from eval_backend.engines.hf.architecture import tree_obstacle, tree_reach
from eval_backend.engines.hf.lean_decoder import LeanDecoder
from eval_backend.engines.hf.loading import one_line
from eval_backend.engines.hf.meter import Meter
from eval_backend.engines.hf.packed_linear import pack_linears, unpack_linears
from eval_backend.engines.hf.passes import Logprobs, Pass, Read, Reads
from eval_backend.engines.hf.plain_scorer import PlainScorer, count_tokens
from eval_backend.engines.hf.tree_scorer import TreeScorer
from eval_backend.engines.hf.vocabulary import Vocabulary
from eval_backend.failures import is_out_of_memory

# The largest gap allowed in a log-probability. In bfloat16, rounding gives about 0.1 and a leak 1 or more.
TOLERANCES = {torch.float32: 1e-4, torch.float16: 0.1, torch.bfloat16: 0.5}

# The branches contradict each other, so a model that sees the wrong one changes its mind.
PROMPTS = (
    "The key is A. Again, the key is",
    "The key is A. No, wait: it is B. The key is",
    "The key is B. Again, the key is",
    "The key is B. Again, the key is B, and never",
    "Say C, then C, then",
)
LABELS = (" A", " B", " C")
# Small enough that packs end inside branches, and large enough that branches meet inside packs.
PACK_SIZE = 16


@dataclass(frozen=True)
class Verdict:
    tolerance: float
    error: float | None = None
    fallback_reason: str | None = None
    lean: LeanDecoder | None = None

    @property
    def diagnostics(self) -> dict[str, str]:
        found = {"fallback_reason": self.fallback_reason} if self.fallback_reason else {}
        if self.error is not None:
            found |= {"fast_path_error": f"{self.error:.2e}", "fast_path_tolerance": f"{self.tolerance:g}"}
        return found | ({"forward_pass": "lean"} if self.lean else {})


def check_tree(model: PreTrainedModel, vocabulary: Vocabulary) -> Verdict:
    """Leaves the model's linear layers packed if the verdict has a lean pass."""
    tolerance = TOLERANCES[model.dtype]
    if obstacle := tree_obstacle(model):
        return Verdict(tolerance, fallback_reason=obstacle)
    reads, reach = _sample_reads(vocabulary), tree_reach(model.config)
    if any(len(forward.tokens) > reach for forward in reads):
        return Verdict(tolerance, fallback_reason=f"it attends to only {reach} tokens at a time")
    try:
        meter = Meter(model)
        meter.expect(count_tokens(reads))
        expected = PlainScorer(model, batch_tokens=1).score(reads, meter)
    except Exception as error:
        return _raised(error, tolerance)
    if LeanDecoder.suits(model):
        if (verdict := _try_tree(model, reads, expected, lean=True)).lean:
            return verdict
        unpack_linears(model)
    return _try_tree(model, reads, expected, lean=False)


def _try_tree(model: PreTrainedModel, reads: Reads, expected: Logprobs, *, lean: bool) -> Verdict:
    tolerance, decoder = TOLERANCES[model.dtype], None
    try:
        if lean:
            pack_linears(model)
            decoder = LeanDecoder(model)
        actual = TreeScorer(model, PACK_SIZE, decoder).score(reads, Meter(model))
    except Exception as error:
        return _raised(error, tolerance)
    gaps = [actual[forward][read] - expected[forward][read] for forward in reads for read in reads[forward]]
    largest = float(np.max(np.abs(gaps)))
    if not np.isfinite(largest):
        return Verdict(tolerance, fallback_reason="the check gave scores that are not finite")
    if largest > tolerance:
        return Verdict(tolerance, largest, "the tree disagrees with plain passes")
    return Verdict(tolerance, largest, lean=decoder)


def _raised(error: Exception, tolerance: float) -> Verdict:
    """An architecture that cannot take a 4D mask or a trimmed cache fails in its own way."""
    if is_out_of_memory(error):
        raise error
    return Verdict(tolerance, fallback_reason=f"the check raised {one_line(error)}")


def _sample_reads(vocabulary: Vocabulary) -> Reads:
    labels = [tokens[-1] for tokens in vocabulary.encode(LABELS)]
    passes = [Pass(vocabulary.opening + tokens) for tokens in vocabulary.encode(PROMPTS)]
    return {forward: [Read(len(forward.tokens) - 1, label) for label in labels] for forward in passes}
