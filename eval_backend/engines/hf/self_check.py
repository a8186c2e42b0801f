"""Decides, as a model loads, which shortcuts give it the same scores as the library's plain passes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from transformers import PreTrainedModel

from eval_backend.engines.hf.architecture import tree_max_length, tree_obstacle
from eval_backend.engines.hf.lean.decoder import LeanDecoder
from eval_backend.engines.hf.lean.linears import pack_linears, unpack_linears
from eval_backend.engines.hf.lean.t5 import LeanT5
from eval_backend.engines.hf.meter import ProgressMeter
from eval_backend.engines.hf.passes import Logprobs, Pass, Read, Reads
from eval_backend.engines.hf.plain_scorer import PlainScorer, count_tokens
from eval_backend.engines.hf.tree_scorer import TreeScorer
from eval_backend.engines.hf.vocabulary import Vocabulary
from eval_backend.failures import is_out_of_memory, one_line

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
BATCH_TOKENS = 1024


@dataclass(frozen=True)
class Shortcuts:
    """The faster paths that a model may take, and how far the fastest strayed from plain passes."""

    tolerance: float
    error: float | None = None
    fallback_reason: str | None = None  # why the model does not take the tree
    lean_decoder: LeanDecoder | None = None
    lean_t5: LeanT5 | None = None

    @property
    def diagnostics(self) -> dict[str, str]:
        found = {"fallback_reason": self.fallback_reason} if self.fallback_reason else {}
        if self.error is not None:
            found |= {"fast_path_error": f"{self.error:.2e}", "fast_path_tolerance": f"{self.tolerance:g}"}
        return found | ({"forward_pass": "lean"} if self.lean_decoder or self.lean_t5 else {})


def check_shortcuts(model: PreTrainedModel, vocabulary: Vocabulary, *, try_lean: bool) -> Shortcuts:
    """Leaves the model's linear layers packed if the result has a lean decoder."""
    tolerance = TOLERANCES[model.dtype]
    if obstacle := tree_obstacle(model):
        if try_lean and LeanT5.suits(model):
            reads, t5 = _sample_replies(vocabulary), LeanT5(model)
            found = _compare(model, reads, lambda: _plain(model, reads, BATCH_TOKENS, t5))
            if not found.fallback_reason:
                return replace(found, fallback_reason=obstacle, lean_t5=t5)
        return Shortcuts(tolerance, fallback_reason=obstacle)
    reads, max_length = _sample_reads(vocabulary), tree_max_length(model.config)
    if any(len(forward.tokens) > max_length for forward in reads):
        return Shortcuts(tolerance, fallback_reason=f"it attends to only {max_length} tokens at a time")
    if try_lean and LeanDecoder.suits(model):
        found = _compare(model, reads, lambda: _packed_and_lean(model, reads))
        if not found.fallback_reason:
            return replace(found, lean_decoder=LeanDecoder(model))
        unpack_linears(model)
    return _compare(model, reads, lambda: TreeScorer(model, PACK_SIZE).score(reads, ProgressMeter(model)))


def _compare(model: PreTrainedModel, reads: Reads, shortcut: Callable[[], Logprobs]) -> Shortcuts:
    tolerance = TOLERANCES[model.dtype]
    try:
        # Plain passes come first, while the model is as the library made it.
        expected, actual = _plain(model, reads, batch_tokens=1), shortcut()
    except Exception as error:
        # An architecture that cannot take a 4D mask or a trimmed cache fails in its own way.
        if is_out_of_memory(error):
            raise
        return Shortcuts(tolerance, fallback_reason=f"the check raised {one_line(error)}")
    gaps = [actual[forward][read] - expected[forward][read] for forward in reads for read in reads[forward]]
    largest = float(np.max(np.abs(gaps)))
    if not np.isfinite(largest):
        return Shortcuts(tolerance, fallback_reason="the check gave scores that are not finite")
    return Shortcuts(tolerance, largest, "the tree disagrees with plain passes" if largest > tolerance else None)


def _plain(model: PreTrainedModel, reads: Reads, batch_tokens: int, lean: LeanT5 | None = None) -> Logprobs:
    meter = ProgressMeter(model)
    meter.expect(count_tokens(reads))
    return PlainScorer(model, batch_tokens, lean).score(reads, meter)


def _packed_and_lean(model: PreTrainedModel, reads: Reads) -> Logprobs:
    pack_linears(model)
    return TreeScorer(model, PACK_SIZE, LeanDecoder(model)).score(reads, ProgressMeter(model))


def _sample_reads(vocabulary: Vocabulary) -> Reads:
    labels = [tokens[-1] for tokens in vocabulary.encode(LABELS)]
    passes = [Pass(vocabulary.opening + tokens) for tokens in vocabulary.encode(PROMPTS)]
    return {forward: [Read(len(forward.tokens) - 1, label) for label in labels] for forward in passes}


def _sample_replies(vocabulary: Vocabulary) -> Reads:
    """For an encoder-decoder: replies of one to three tokens, each read at every position."""
    labels = tuple(tokens[-1] for tokens in vocabulary.encode(LABELS))
    passes = [Pass(labels[: 1 + index % 3], tokens) for index, tokens in enumerate(vocabulary.encode(PROMPTS))]
    return {forward: [Read(at, label) for at in range(len(forward.tokens)) for label in labels] for forward in passes}
