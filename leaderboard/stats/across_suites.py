"""Figures that span several sets of items: an overall score, and how far a gap between two splits stands out."""

from collections.abc import Sequence

import numpy as np

from leaderboard.stats.bootstrap import draw_bootstrap
from leaderboard.stats.correction import TOO_FEW_CLUSTERS, Correction, correct
from leaderboard.stats.percentile import Distribution, agree_with, gap
from leaderboard.stats.resamples import DEFAULT_RESAMPLES, DEFAULT_SEED
from leaderboard.stats.results import NO_INTERVAL, RARE_OUTCOMES, Difference, Estimate
from leaderboard.stats.single import NO_VARIANCE
from leaderboard.stats.tally import Tally

MIN_MODELS = 3  # with fewer, "the others' median" is one rival


def above_trivial(score: float, trivial: float) -> float:
    """0 for the trivial score and 1 for a perfect one. Not clipped."""
    return (score - trivial) / (1 - trivial)


def overall(
    tallies: Sequence[Tally], trivial: Sequence[float], n_resamples: int = DEFAULT_RESAMPLES, seed: int = DEFAULT_SEED
) -> Estimate:
    """The mean of `above_trivial` over one run's suites, each resampled with weights of its own."""
    weights = np.array([1 / (1 - b) for b in trivial]) / len(tallies)
    parts = [draw_bootstrap([tally], n_resamples, seed + n, False) for n, tally in enumerate(tallies)]
    value = gap(float(weights @ [tally.score for tally in tallies]), float(weights @ trivial))
    draws = weights @ np.array([part.draws[0] - b for part, b in zip(parts, trivial, strict=True)])
    n_clusters, plain = sum(part.n_clusters for part in parts), all(part.plain for part in parts)
    distribution = Distribution(value, draws, _correction(tallies, weights.tolist(), n_clusters, n_resamples), plain)
    if (interval := distribution.interval()) is None:
        why = TOO_FEW_CLUSTERS if distribution.too_few else NO_VARIANCE
        return Estimate(value, None, None, None, n_clusters, NO_INTERVAL, why)
    method = f"suites resampled independently, {'percentile' if plain else 'expanded percentile'}"
    warning = RARE_OUTCOMES if any(tally.extreme_families.any() for tally in tallies) else None
    return Estimate(value, *interval, distribution.se, n_clusters, method, warning)


def overall_gap(first: Sequence[Tally], second: Sequence[Tally], trivial: Sequence[float]) -> Difference:
    """One run's `overall` minus another's, paired by cluster within each suite."""
    weights, pairs = np.array([1 / (1 - b) for b in trivial]) / len(first), list(zip(first, second, strict=True))
    parts = [draw_bootstrap(pair, DEFAULT_RESAMPLES, DEFAULT_SEED + n, False) for n, pair in enumerate(pairs)]
    observed = gap(*(float(weights @ [tally.score for tally in side]) for side in (first, second)))
    draws = weights @ np.array([part.draws[0] - part.draws[1] for part in parts])
    variances = [((w * (a.residuals() - b.residuals())) ** 2).sum(0) for w, (a, b) in zip(weights, pairs, strict=True)]
    clusters = [np.minimum(a.effective_clusters, b.effective_clusters) for a, b in pairs]
    n_clusters = sum(part.n_clusters for part in parts)
    correction = correct(np.concatenate(variances), np.concatenate(clusters), n_clusters, DEFAULT_RESAMPLES)
    distribution = Distribution(observed, draws, correction, all(part.plain for part in parts))
    return _difference(distribution, n_clusters, "paired within suites, which are resampled independently")


def excess_gaps(
    seen: Sequence[Tally],
    unseen: Sequence[Tally],
    same_clusters: bool,
    n_resamples: int = DEFAULT_RESAMPLES,
    seed: int = DEFAULT_SEED,
) -> list[Difference]:
    """For each model, its `seen` minus `unseen` score, less the median of that gap over the other models.

    All models share a split's weights. With `same_clusters`, so do the two splits.
    """
    if len(seen) != len(unseen) or len(seen) < MIN_MODELS:
        raise ValueError(f"seen and unseen must hold the same {MIN_MODELS} or more models")
    first = draw_bootstrap(seen, n_resamples, seed, False)
    second = draw_bootstrap(unseen, n_resamples, seed if same_clusters else seed + 1, False)
    gaps, draws = np.array([a.score - b.score for a, b in zip(seen, unseen, strict=True)]), first.draws - second.draws
    n_clusters = first.n_clusters + (0 if same_clusters else second.n_clusters)

    def excess(model: int) -> Difference:
        observed = gap(float(gaps[model]), float(np.median(np.delete(gaps, model))))
        resampled = draws[model] - np.median(np.delete(draws, model, axis=0), axis=0)
        pair = [seen[model]] if same_clusters else [seen[model], unseen[model]]
        correction = _correction(pair, [1.0] * len(pair), n_clusters, n_resamples)
        distribution = Distribution(observed, resampled, correction, first.plain and second.plain)
        return _difference(distribution, n_clusters, first.method)

    return [excess(model) for model in range(len(seen))]


def _difference(distribution: Distribution, n_clusters: int, method: str) -> Difference:
    observed = distribution.observed
    if (interval := distribution.interval()) is None:
        why = TOO_FEW_CLUSTERS if distribution.too_few else NO_VARIANCE
        return Difference(observed, None, None, None, 1.0, 1.0, n_clusters, NO_INTERVAL, why)
    tails = distribution.tails(0)
    low, high = agree_with(tails, *interval)
    return Difference(observed, low, high, distribution.se, tails.two_sided, tails.above, n_clusters, method, None)


def _correction(tallies: Sequence[Tally], weights: Sequence[float], n_clusters: int, n_resamples: int) -> Correction:
    """Every family of every tally is one term of the weighted sum."""
    variances = [(weight * tally.residuals()) ** 2 for tally, weight in zip(tallies, weights, strict=True)]
    clusters = np.concatenate([tally.effective_clusters for tally in tallies])
    return correct(np.concatenate([each.sum(axis=0) for each in variances]), clusters, n_clusters, n_resamples)
