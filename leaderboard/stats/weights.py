"""Bootstrap weights: how often each cluster is drawn in each resample."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# A byte is enough: a cluster is drawn 256 times in one resample with probability below 1/256!.
Weights = NDArray[np.uint8]

CACHE_BYTES = 128 * 2**20
# Bounds the memory of a block of weights, and keeps it in the processor's cache.
BLOCK_WEIGHTS = 1_000_000


@dataclass(frozen=True)
class Sampler:
    """All that decides a table of weights."""

    n_clusters: int
    n_resamples: int
    seed: int
    stratum: int | None
    """`None` is Pev-Bench's sampler. A number picks an independent stream of a quicker one with the same law."""

    def blocks(self) -> Iterator[Weights]:
        """The weights, in blocks of shape (clusters, resamples)."""
        rng = np.random.default_rng(self.seed if self.stratum is None else [self.seed, self.stratum + 1])
        size = self.n_clusters
        block_resamples = max(100, BLOCK_WEIGHTS // size)
        for start in range(0, self.n_resamples, block_resamples):
            rows = min(block_resamples, self.n_resamples - start)
            if self.stratum is None:
                counts = rng.multinomial(size, np.full(size, 1 / size), size=rows)
            else:
                picks = rng.integers(size, size=(rows, size)) + size * np.arange(rows)[:, None]
                counts = np.bincount(picks.ravel(), minlength=rows * size).reshape(rows, size)
            yield np.ascontiguousarray(counts.astype(np.uint8).T)

    @property
    def n_bytes(self) -> int:
        return self.n_clusters * self.n_resamples


class WeightCache:
    """Keeps the most recently used weights, up to a number of bytes."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._blocks: OrderedDict[Sampler, list[Weights]] = OrderedDict()
        self._lock = threading.Lock()
        # Visitors who ask together wait for one draw, while cached weights stay readable.
        self._drawing = threading.Lock()

    def blocks(self, sampler: Sampler) -> Iterator[Weights]:
        if sampler.n_bytes > self._max_bytes:
            return sampler.blocks()
        if (blocks := self._find(sampler)) is None:
            with self._drawing:
                blocks = self._find(sampler) or self._draw(sampler)
        return iter(blocks)

    def clear(self) -> None:
        with self._lock:
            self._blocks.clear()

    def _find(self, sampler: Sampler) -> list[Weights] | None:
        with self._lock:
            if sampler in self._blocks:
                self._blocks.move_to_end(sampler)
            return self._blocks.get(sampler)

    def _draw(self, sampler: Sampler) -> list[Weights]:
        blocks = list(sampler.blocks())
        with self._lock:
            self._blocks[sampler] = blocks
            while sum(kept.n_bytes for kept in self._blocks) > self._max_bytes:
                self._blocks.popitem(last=False)
        return blocks


WEIGHT_CACHE = WeightCache(CACHE_BYTES)
