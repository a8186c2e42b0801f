"""The tuned path: computes each token that prompts share exactly once."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from copy import copy

import numpy as np
import torch
from transformers import DynamicCache, PreTrainedModel

from eval_backend.engines.hf.architecture import masked_windows, tree_max_length
from eval_backend.engines.hf.lean.decoder import AttentionBlock, LeanDecoder
from eval_backend.engines.hf.meter import ProgressMeter
from eval_backend.engines.hf.passes import Logprobs, Pass, Read, Reads, pick_logprobs
from eval_backend.engines.hf.prefix_tree import Indices, Pack, PrefixTree
from eval_backend.engines.hf.vocabulary import Tokens

# The lean pass attends for this many tokens at a time, to only the slots that one of them sees.
ATTENTION_BLOCK = 64


class TreeScorer:
    """Scores passes through a tree of their shared prefixes. It takes those of at most `max_length` tokens.

    It keeps the cache of each batch's last prompt, which is the neighbour of the next batch's first.
    """

    def __init__(self, model: PreTrainedModel, pack_size: int, lean: LeanDecoder | None = None) -> None:
        self.lean = lean
        self._model = model
        self._pack_size = pack_size
        self._windows = masked_windows(model.config)
        self.max_length = tree_max_length(model.config)
        self.cache_dtype = torch.float32 if lean else model.dtype
        self.forget()

    def forget(self) -> None:
        self.kept: Tokens = ()
        self._kept_cache = DynamicCache()

    @torch.inference_mode()
    def score(self, reads: Reads, meter: ProgressMeter) -> Logprobs:
        if not reads:
            return {}
        sequences = [forward.tokens for forward in reads]
        tree = PrefixTree(sequences, self.kept)
        reads_at: dict[int, list[tuple[Pass, Read]]] = defaultdict(list)
        for forward, wanted in reads.items():
            for read in wanted:
                reads_at[int(tree.paths[forward.tokens][read.position])].append((forward, read))

        logprobs: Logprobs = {forward: {} for forward in reads}
        for _, _, read_nodes, logits in self.walk(tree, reads_at, tree.paths[sequences[-1]], meter):
            found = [(row, *entry) for row, node in enumerate(read_nodes) for entry in reads_at[node]]
            values = pick_logprobs(logits, [row for row, _, _ in found], [read.token for _, _, read in found])
            for (_, forward, read), value in zip(found, values, strict=True):
                logprobs[forward][read] = value
        return logprobs

    def walk(
        self, tree: PrefixTree, wanted: Collection[int], to_keep: Indices, meter: ProgressMeter
    ) -> Iterator[tuple[Pack, DynamicCache, list[int], torch.Tensor]]:
        """Each pack once computed, the cache of its slots, its wanted nodes, and their logits.

        The tree must know `kept`. The path `to_keep` takes its place.
        """
        start = min(tree.n_known, *wanted)
        meter.expect(len(tree) - start)
        cached = np.arange(start)
        # Built without the model's config, every layer keeps all its keys, and windows are left to the mask.
        cache = _with_slots(self._kept_cache, self._tensor(cached)) if start else DynamicCache()
        # Some models (GPT-Neo) measure their window in cache slots, so slots stay within that length too.
        for pack in tree.packs(self._pack_size, self.max_length, start):
            if len(pack.ancestors) < len(cached):
                cache = _with_slots(cache, self._tensor(np.searchsorted(cached, pack.ancestors)))
            cached = pack.slots
            read_nodes = [node for node in pack.nodes.tolist() if node in wanted]
            with meter.step(len(pack.nodes)):
                logits = self._forward(tree, pack, cache, read_nodes)
            if pack.nodes[0] <= to_keep[-1] <= pack.nodes[-1]:
                self._keep(tree.tokens[to_keep], _with_slots(cache, self._tensor(np.searchsorted(cached, to_keep))))
            yield pack, cache, read_nodes, logits

    def _keep(self, tokens: Indices, cache: DynamicCache) -> None:
        # A NaN would spoil every later batch.
        if all(layer.values.sum().isfinite() for layer in cache.layers if layer.is_initialized):
            self.kept, self._kept_cache = tuple(tokens.tolist()), cache

    def _forward(self, tree: PrefixTree, pack: Pack, cache: DynamicCache, read_nodes: list[int]) -> torch.Tensor:
        tokens, positions = (self._tensor(values[pack.nodes])[None] for values in (tree.tokens, tree.positions))
        kept = self._tensor(np.array(read_nodes, dtype=np.int64) - pack.nodes[0])
        masks = {kind: self._mask(tree, pack, window) for kind, window in self._windows.items()}
        if self.lean:
            (mask,) = masks.values()
            wanted = (kept, AttentionBlock(slice(None), slice(None), mask[0][:, kept]))
            return self.lean.logits(tokens, positions, cache, list(self._blocks(mask[0])), wanted)[0]
        output = self._model(
            input_ids=tokens,
            position_ids=positions,
            attention_mask=masks if len(masks) > 1 else next(iter(masks.values())),
            cache=cache,
            use_cache=True,
            logits_to_keep=kept,
        )
        if output.logits.shape[1] != len(read_nodes):
            raise ValueError("the model ignores logits_to_keep")
        return output.logits[0]

    def _blocks(self, mask: torch.Tensor) -> Iterator[AttentionBlock]:
        # Blocks shrink with the pack, so that the check's small packs have several too.
        block = min(ATTENTION_BLOCK, max(1, self._pack_size // 2))
        for start in range(0, mask.shape[1], block):
            tokens = slice(start, start + block)
            seen = (mask[0, tokens].amax(dim=0) == 0).nonzero()[:, 0]
            first, last = int(seen[0]), int(seen[-1])
            slots = slice(first, last + 1) if last - first + 1 == len(seen) else seen
            yield AttentionBlock(tokens, slots, mask[:, tokens, slots])

    def _mask(self, tree: PrefixTree, pack: Pack, window: int | None) -> torch.Tensor:
        hidden = torch.from_numpy(~tree.visibility(pack, window)).to(self._model.device)
        return additive_mask(hidden, self.cache_dtype)[None, None]

    def _tensor(self, values: Indices) -> torch.Tensor:
        return torch.from_numpy(values).to(self._model.device)


def additive_mask(hidden: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """Eager attention would add a boolean mask as ones and zeros."""
    return torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, torch.finfo(dtype).min)


def _with_slots(whole: DynamicCache, slots: torch.Tensor) -> DynamicCache:
    cache = copy(whole)
    cache.layers = [copy(layer) for layer in whole.layers]
    for layer in cache.layers:
        # A layer that borrows another's keys stores none.
        if layer.is_initialized:
            layer.keys = layer.keys.index_select(-2, slots)
            layer.values = layer.values.index_select(-2, slots)
    return cache
