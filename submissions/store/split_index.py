"""A split's families, clusters and facets as arrays, from which any score is a masked sum."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from submissions.errors import pick_name
from submissions.records.suite import SuiteCard
from submissions.store.tables import FACET_PREFIX

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


def encode(column: pa.ChunkedArray | pa.Array, values: Sequence[str]) -> NDArray[np.int32]:
    """Each entry's place among `values`, or -1."""
    places = pc.index_in(column, value_set=pa.array(values, pa.string())).fill_null(-1)
    return np.asarray(places.to_numpy(), dtype=np.int32)


class SplitIndex:
    def __init__(self, card: SuiteCard, items: pa.Table) -> None:
        self.card = card
        self.size: int = items.num_rows
        self.ids: pa.Array = items["id"].combine_chunks()
        self.clusters: list[str] = sorted(items["cluster"].unique().to_pylist())
        self.cluster_codes = encode(items["cluster"], self.clusters)
        self.values = {facet.name: facet.values for facet in card.all_facets}
        self.codes = {
            name: encode(items[name if name == "family" else FACET_PREFIX + name], values)
            for name, values in self.values.items()
        }
        self._cells = self.cluster_codes.astype(np.intp) * len(card.families) + self.codes["family"]

    @staticmethod
    def columns(card: SuiteCard) -> list[str]:
        return ["id", "family", "cluster", *(FACET_PREFIX + facet.name for facet in card.facets)]

    @cached_property
    def headline(self) -> Mask:
        return self.mask(self.card.headline.where)

    @cached_property
    def weights(self) -> Floats:
        """How much each item counts in the headline."""
        weights = self.headline.astype(np.float64)
        for facet, shares in self.card.headline.weights.items():
            weights *= np.array([shares.get(value, 1) for value in self.values[facet]])[self.codes[facet]]
        return weights

    def weighs(self, chosen: Mask | NDArray[np.intp]) -> bool:
        """Whether these items count unequally: any part of the headline is scored as the headline is."""
        if not self.card.headline.weights:
            return False
        weights = self.weights[chosen]
        return bool(len(weights) and 0 < weights.min() < weights.max())

    def mask(self, where: Mapping[str, Sequence[str]]) -> Mask:
        chosen = np.ones(self.size, dtype=bool)
        for given, allowed in where.items():
            name = pick_name(given, self.values, f"{self.card.name} has no facet")
            chosen &= np.array([value in allowed for value in self.values[name]])[self.codes[name]]
        return chosen

    def varies(self, facet: str) -> bool:
        return bool(self.codes[facet].min() != self.codes[facet].max())

    def positions(self, ids: pa.ChunkedArray) -> NDArray[np.int32]:
        return np.asarray(pc.index_in(ids, value_set=self.ids).fill_null(-1).to_numpy(), dtype=np.int32)

    def sums(self, values: NDArray[np.floating], chosen: Mask | NDArray[np.intp], evenly: bool = False) -> Floats:
        """Totals of one value per item, as a (clusters, families) table."""
        shape = len(self.clusters), len(self.card.families)
        counted = values[chosen] * self.weights[chosen] if not evenly and self.weighs(chosen) else values[chosen]
        totals = np.bincount(self._cells[chosen], weights=counted, minlength=shape[0] * shape[1])
        return totals.astype(np.float64).reshape(shape)

    def family_scores(self, num: NDArray[np.floating], den: NDArray[np.floating], mask: Mask) -> list[float | None]:
        totals = zip(self.sums(num, mask).sum(axis=0), self.sums(den, mask).sum(axis=0), strict=True)
        return [float(top / bottom) if bottom else None for top, bottom in totals]

    def score(self, num: NDArray[np.floating], den: NDArray[np.floating], mask: Mask) -> float | None:
        """The mean of the ratios of the families that have any of these items."""
        scores = [score for score in self.family_scores(num, den, mask) if score is not None]
        return sum(scores) / len(scores) if scores else None

    def metrics(self, num: NDArray[np.floating], den: NDArray[np.floating], mask: Mask) -> dict[str, float | None]:
        """Those of the card's metrics that follow from the rows' sums alone."""
        values = {
            metric.name: self.score(num, den, mask & self.mask(metric.where))
            for metric in self.card.metrics
            if metric.where is not None
        }
        for metric in self.card.metrics:
            if metric.gap:
                first, second = (values.get(name) for name in metric.gap)
                values[metric.name] = None if first is None or second is None else first - second
        return values
