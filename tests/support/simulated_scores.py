"""Simulated runs whose true scores are known, and the error rates of the statistics on them.

An item is right when a standard normal variable falls below the threshold that gives its family's true score.
That variable has a part for the cluster and a part for the item, each shared in part by all models.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from leaderboard.stats import Resamples, Tally, resample


@dataclass(frozen=True, eq=False)
class Shape:
    items: np.ndarray
    """Items in each cluster and family."""
    cluster_share: float | tuple[float, ...] = 0.4
    """The cluster's part of the variance, for all families or for each."""
    shared_by_models: float = 0.5


def nested(family_sizes: Sequence[int], items: int) -> Shape:
    return Shape(items * np.repeat(np.eye(len(family_sizes), dtype=int), family_sizes, axis=0))


def crossed(n_clusters: int, n_families: int) -> Shape:
    """Each cluster has one item in each of one to three families, some of which are commoner than others."""
    rng = np.random.default_rng(0)
    order = np.argsort(rng.exponential(size=(n_clusters, n_families)) / np.linspace(1, 1.5, n_families), axis=1)
    asked = rng.choice([1, 2, 3], size=(n_clusters, 1), p=[0.2, 0.4, 0.4])
    return Shape((np.argsort(order, axis=1) < asked).astype(int))


EVENT_LITE = nested([59, 18], 4)
EVENT_TEST = nested([59, 18], 288)
EVENT_LOPSIDED = Shape(EVENT_TEST.items, cluster_share=(0.05, 0.8), shared_by_models=0)
EVENT_OPEN = nested([24] * 4, 4)
PEV = crossed(980, 7)
PEV_SMALL = crossed(100, 7)
ONE_FAMILY = nested([18], 4)


def simulate(shape: Shape, scores: Sequence[float], rng: np.random.Generator) -> list[Tally]:
    """A tally for each true score, on one fresh sample of clusters."""
    n_clusters, n_families = shape.items.shape
    truth = np.array(scores)[:, None]
    family_scores = truth + 0.3 * np.minimum(truth, 1 - truth) * _spread_around_zero(n_families)
    rows, columns = np.nonzero(shape.items)
    counts = shape.items[rows, columns]

    share = np.broadcast_to(shape.cluster_share, n_families)[columns]
    clusters = np.sqrt(share) * _partly_shared(shape, rng, len(scores), n_clusters)[:, rows]
    room = (ndtri(family_scores)[:, columns] - clusters) / np.sqrt(1 - share)
    if counts.max() > 10:
        # Item noise is slight beside cluster noise here, so it is drawn for each model alone, which is far quicker.
        right = rng.binomial(counts, ndtr(room))
    else:
        items = _partly_shared(shape, rng, len(scores), len(rows), counts.max())
        right = ((items < room[..., None]) & (np.arange(counts.max()) < counts[:, None])).sum(axis=-1)

    num = np.zeros((len(scores), n_clusters, n_families))
    num[:, rows, columns] = right
    return [Tally(each, shape.items) for each in num]


def trials(shape: Shape, scores: Sequence[float], n_trials: int, n_resamples: int) -> Iterator[Resamples]:
    """Resampled simulations. The weights change every 100 trials, so no one draw of them decides a rate."""
    rng = np.random.default_rng([*shape.items.shape, shape.items.sum(), *(round(1000 * score) for score in scores)])
    for trial in range(n_trials):
        yield resample(simulate(shape, scores, rng), n_resamples=n_resamples, seed=trial // 100)


def covers(result, truth: float) -> bool:
    """A missing interval counts as a miss."""
    return result.low is not None and result.low <= truth <= result.high


def _spread_around_zero(n_families: int) -> np.ndarray:
    steps = np.linspace(-1, 1, n_families)
    return steps - steps.mean()


def _partly_shared(shape: Shape, rng: np.random.Generator, n_models: int, *size: int) -> np.ndarray:
    shared, own = rng.standard_normal(size), rng.standard_normal((n_models, *size))
    return np.sqrt(shape.shared_by_models) * shared + np.sqrt(1 - shape.shared_by_models) * own
