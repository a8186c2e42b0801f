"""The tuned way to generate: prompts go through the prefix tree, into a cache that is written in place."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

import numpy as np
import torch
from transformers import Cache, PreTrainedModel
from transformers.cache_utils import DynamicLayer

from eval_backend.engines.hf.architecture import masked_windows
from eval_backend.engines.hf.hardware import return_freed_memory
from eval_backend.engines.hf.lean.decoder import AttentionBlock
from eval_backend.engines.hf.meter import ProgressMeter
from eval_backend.engines.hf.prefix_tree import PrefixTree
from eval_backend.engines.hf.tree_scorer import TreeScorer, additive_mask
from eval_backend.engines.hf.vocabulary import Tokens

# The cache is copied only when it grows, by this many tokens.
GROWTH = 64
GROUPED_HEADS_SWITCH = "TRANSFORMERS_SDPA_FORCE_GQA"


class TreeRows:
    """Steps a batch of sequences over a cache written in place, where a token's slot in its row is its position."""

    def __init__(self, model: PreTrainedModel, scorer: TreeScorer) -> None:
        self._model = model
        self._scorer = scorer
        self._windows = masked_windows(model.config)
        self._layers: dict[int, _RowLayer] = defaultdict(_RowLayer)
        self._lengths = np.empty(0, dtype=np.int64)

    def start(self, prompts: Sequence[Tokens], written: Sequence[Tokens], meter: ProgressMeter) -> torch.Tensor:
        """The logits that follow each prompt and what has been written after it."""
        contexts = [prompt + tokens for prompt, tokens in zip(prompts, written, strict=True)]
        self._lengths = np.array([len(context) for context in contexts])
        tree = PrefixTree(contexts, self._scorer.kept)
        rows_at: dict[int, list[int]] = defaultdict(list)
        for row, context in enumerate(contexts):
            rows_at[int(tree.paths[context][-1])].append(row)
        logits: dict[int, torch.Tensor] = {}
        to_keep = tree.paths[contexts[-1]][: len(prompts[-1])]
        for pack, cache, last_nodes, pack_logits in self._scorer.walk(tree, rows_at, to_keep, meter):
            for node, node_logits in zip(last_nodes, pack_logits, strict=True):
                for row in rows_at[node]:
                    logits[row] = node_logits
                    self._fill(row, cache, torch.from_numpy(np.searchsorted(pack.slots, tree.paths[contexts[row]])))
        return torch.stack([logits[row] for row in range(len(contexts))])

    def step(self, tokens: Sequence[Sequence[int]]) -> torch.Tensor:
        """Adds equally many tokens to each row, and gives the logits after each."""
        device, count = self._model.device, len(tokens[0])
        positions = torch.from_numpy(self._lengths[:, None] + np.arange(count)).to(device)
        self._lengths = self._lengths + count
        width = int(self._lengths.max())
        grown = [layer.prepare(positions, width) for layer in self._layers.values()]
        if any(grown):
            return_freed_memory()
        distances = positions[:, None, :, None] - torch.arange(width, device=device)
        masks = {
            kind: additive_mask((distances < 0) | (distances >= (window or width)), self._scorer.cache_dtype)
            for kind, window in self._windows.items()
        }
        inputs = torch.tensor(tokens, device=device)
        cache = Cache(layers=[self._layers.get(index, DynamicLayer()) for index in range(max(self._layers) + 1)])
        if self._scorer.lean:
            (mask,) = masks.values()
            return self._scorer.lean.logits(
                inputs, positions, cache, [AttentionBlock(slice(None), slice(None), mask[:, 0])]
            )
        with _sharing_key_heads() if count > 1 and device.type == "cpu" else nullcontext():
            return self._model(
                input_ids=inputs,
                position_ids=positions,
                attention_mask=masks if len(masks) > 1 else next(iter(masks.values())),
                cache=cache,
                use_cache=True,
            ).logits

    def keep(self, rows: Sequence[int]) -> None:
        """Row `rows[i]` becomes row `i`. Only rows that move are copied, and none may move onto one that is kept."""
        moves = [(source, target) for target, source in enumerate(rows) if source != target]
        for layer in self._layers.values():
            layer.keep(moves, len(rows))
        self._lengths = self._lengths[list(rows)]

    def truncate(self, lengths: Sequence[int]) -> None:
        self._lengths = np.array(lengths)

    def _fill(self, row: int, cache: Cache, slots: torch.Tensor) -> None:
        slots = slots.to(self._model.device)
        for index, source in enumerate(cache.layers):
            # A layer that borrows another's keys stores none.
            if source.is_initialized:
                layer = self._layers[index]
                if not layer.is_initialized:
                    layer.allocate(source.keys, source.values, len(self._lengths), int(self._lengths.max()) + GROWTH)
                layer.keys[row, :, : len(slots)] = source.keys[0].index_select(-2, slots)
                layer.values[row, :, : len(slots)] = source.values[0].index_select(-2, slots)


@contextmanager
def _sharing_key_heads() -> Iterator[None]:
    """Given a mask and several tokens, transformers otherwise copies the cache for each query head. A CPU need not."""
    before = os.environ.get(GROUPED_HEADS_SWITCH)
    os.environ[GROUPED_HEADS_SWITCH] = "1"
    try:
        yield
    finally:
        del os.environ[GROUPED_HEADS_SWITCH]
        if before is not None:
            os.environ[GROUPED_HEADS_SWITCH] = before


class _RowLayer(DynamicLayer):
    keys: torch.Tensor
    values: torch.Tensor

    def allocate(self, keys: torch.Tensor, values: torch.Tensor, rows: int, capacity: int) -> None:
        # Zeros, because a mask does not hide a stray NaN.
        self.keys = keys.new_zeros(rows, keys.shape[1], capacity, keys.shape[3])
        self.values = values.new_zeros(rows, values.shape[1], capacity, values.shape[3])
        self.is_initialized = True

    def prepare(self, positions: torch.Tensor, width: int) -> bool:
        """Whether the cache had to grow."""
        self._slots, self._width = positions[:, None, :, None], width
        if grows := width > self.keys.shape[2]:
            room = (0, 0, 0, width + GROWTH - self.keys.shape[2])
            self.keys = torch.nn.functional.pad(self.keys, room)
            self.values = torch.nn.functional.pad(self.values, room)
        return grows

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *_: object, **__: object
    ) -> tuple[torch.Tensor, torch.Tensor]:
        self.keys.scatter_(2, self._slots.expand_as(key_states), key_states)
        self.values.scatter_(2, self._slots.expand_as(value_states), value_states)
        return self.keys[:, :, : self._width], self.values[:, :, : self._width]

    def get_seq_length(self) -> int:
        return self._width - self._slots.shape[2]

    def keep(self, moves: Sequence[tuple[int, int]], count: int) -> None:
        for source, target in moves:
            self.keys[target], self.values[target] = self.keys[source], self.values[source]
        self.keys, self.values = self.keys[:count], self.values[:count]
