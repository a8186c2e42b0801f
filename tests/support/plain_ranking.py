"""Rank ranges by their plain definition: every pair in every resample, with nothing kept or skipped."""

from itertools import combinations
from types import SimpleNamespace

import numpy as np
from scipy.special import ndtri

from leaderboard.stats.bootstrap import draw_bootstrap
from leaderboard.stats.exact import hoeffding_tail
from leaderboard.stats.paired import cluster_gaps, difference, paired_distribution


def plain_ranking(tallies, n_resamples, seed):
    bootstrap, n_runs = draw_bootstrap(tallies, n_resamples, seed, False), len(tallies)
    pairs = {pair: paired_distribution(bootstrap, *pair) for pair in combinations(range(n_runs), 2)}
    measurable = {
        pair: each
        for pair, each in pairs.items()
        if not (each.too_few or each.correction.no_variance) and each.draws.std() > 1e-12
    }
    largest = np.zeros(n_resamples)
    for each in measurable.values():
        largest = np.maximum(largest, np.abs(each.draws - each.draws.mean()) / each.draws.std())

    p, delta = np.ones((n_runs, n_runs)), np.zeros((n_runs, n_runs))
    for (i, j), each in pairs.items():
        delta[i, j], delta[j, i] = each.observed, -each.observed
        if each.observed == 0:
            continue
        if (i, j) in measurable:
            tail = each.correction.nominal_tail(-abs(each.observed) / each.draws.std())
            found = (1 + (largest >= -ndtri(tail)).sum()) / (n_resamples + 1)
            if each.correction.degrees < 200:
                found = max(found, 1 - (1 - 2 * tail) ** len(pairs))
            if found < 0.05 and -ndtri(tail) < 3.5:
                found = max(found, difference(bootstrap, i, j).p)
        else:
            gaps = cluster_gaps(tallies[i], tallies[j])
            bound = 2 * len(pairs) * hoeffding_tail(abs(gaps.sum()), gaps @ gaps)
            found = min(1, max(bound, 1 / (n_resamples + 1)))
        p[i, j] = p[j, i] = found
    separated = (p < 0.05) & (delta > 0)
    return SimpleNamespace(
        p=p,
        separated=separated,
        largest=largest,
        rank_low=1 + separated.sum(axis=0),
        rank_high=n_runs - separated.sum(axis=1),
        detectable=2.8 * np.median([each.se for each in measurable.values()]) if measurable else None,
    )
