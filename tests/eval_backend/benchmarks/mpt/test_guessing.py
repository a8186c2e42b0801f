"""Chance, and whether `lite` is as hard as `test`."""

from dataclasses import replace
from statistics import fmean

import pytest

from eval_backend.benchmarks.mpt import BENCHMARK, baselines
from eval_backend.benchmarks.mpt.guessing import chance_by_tier
from eval_backend.benchmarks.mpt.instances import TIERS
from eval_backend.benchmarks.mpt.items import FREE


@pytest.fixture(scope="module")
def free():
    return {name: [i for i in items if i.facets["setting"] == FREE] for name, items in BENCHMARK.generate().items()}


def headline(rule, items):
    pairs = list(zip(items, rule(items), strict=True))
    tiers = ([row for item, row in pairs if item.family == tier] for tier in TIERS)
    return fmean(sum(row.num for row in rows) / sum(row.den for row in rows) for rows in tiers)


def test_chance_is_what_many_scored_guesses_earn(free):
    # Two arguments are guessed, one is gold, and it has three values.
    assert chance_by_tier(free["test"]) == dict.fromkeys(TIERS, pytest.approx(2 / 9, abs=1e-6))
    redrawn = [replace(item, twins=f"{item.twins}{n}") for n in range(8) for item in free["test"]]
    assert headline(baselines.at_random, redrawn) == pytest.approx(2 / 9, abs=0.01)


@pytest.mark.parametrize("rule", [baselines.last_value, baselines.user_commonest])
def test_copying_is_no_easier_on_lite(free, rule):
    assert headline(rule, free["lite"]) == pytest.approx(headline(rule, free["test"]), abs=0.02)
