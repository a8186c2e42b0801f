"""A prefix tree of token sequences, as flat arrays in depth-first order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eval_backend.engines.hf.vocabulary import Tokens

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Pack:
    """Consecutive nodes, computed in one forward pass after the cached `ancestors` of the first."""

    ancestors: Indices
    nodes: Indices

    @property
    def slots(self) -> Indices:
        """The node behind each key of the attention cache, once the pack is computed."""
        return np.concatenate([self.ancestors, self.nodes])


class PrefixTree:
    """A node is one token. The nodes below node `n` are `n + 1` up to, but not including, `ends[n]`.

    The first `n_known` nodes are a beginning of `known`, the longest that any sequence has.
    """

    def __init__(self, sequences: Iterable[Tokens], known: Tokens = ()) -> None:
        self.paths: dict[Tokens, Indices] = {}
        tokens: list[int] = []
        previous: Tokens = ()
        path = np.empty(0, dtype=np.int64)
        ordered = sorted((-shared_length(known, sequence), sequence) for sequence in set(sequences))
        self.n_known = -ordered[0][0] if ordered else 0
        # In this order, no earlier sequence shares more with a sequence than the one just before it.
        for _, sequence in ordered:
            shared = shared_length(previous, sequence)
            path = np.concatenate([path[:shared], len(tokens) + np.arange(len(sequence) - shared)])
            tokens.extend(sequence[shared:])
            self.paths[sequence] = path
            previous = sequence
        self.tokens = np.array(tokens, dtype=np.int64)
        self.positions = np.empty_like(self.tokens)
        self.ends = np.zeros_like(self.tokens)
        for path in self.paths.values():
            self.positions[path] = np.arange(len(path))
            self.ends[path] = np.maximum(self.ends[path], path[-1] + 1)

    def __len__(self) -> int:
        return len(self.tokens)

    def packs(self, size: int, max_slots: int, start: int = 0) -> Iterator[Pack]:
        """Every node from `start` on, at most `size` at a time. The nodes before it must be known ones.

        `max_slots` must be at least the longest sequence's length.
        """
        slots = np.arange(start)
        while start < len(self):
            ancestors = slots[self.ends[slots] > start]
            stop = min(start + min(size, max_slots - len(ancestors)), len(self))
            pack = Pack(ancestors, np.arange(start, stop))
            yield pack
            slots, start = pack.slots, stop

    def visibility(self, pack: Pack, window: int | None = None) -> NDArray[np.bool_]:
        """For each node of the pack, the slots that hold itself or an ancestor fewer than `window` tokens back."""
        nodes, slots = pack.nodes[:, None], pack.slots
        visible = (slots <= nodes) & (nodes < self.ends[slots])
        if window is not None:
            visible &= self.positions[nodes] - self.positions[slots] < window
        return visible


def shared_length(first: Tokens, second: Tokens) -> int:
    for index, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return index
    return min(len(first), len(second))
