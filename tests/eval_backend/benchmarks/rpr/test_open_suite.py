"""What the rows that ship must be like."""

from collections import Counter
from itertools import combinations, groupby
from statistics import fmean

import pytest

from eval_backend.benchmarks.rpr import BENCHMARK
from eval_backend.benchmarks.rpr.items import HEADLINE


@pytest.fixture(scope="module")
def splits():
    return BENCHMARK.generate()


def under(items, *conditions):
    return [item for item in items if item.facets["condition"] in conditions]


def test_there_are_enough_distinct_rows_categories_and_samples(splits):
    criteria = under(splits["test"], "criteria")
    categories = Counter(item.facets["category"] for item in criteria)
    assert len({item.data["prompt"] for item in criteria}) == len(criteria) / 2 >= 300
    assert len(categories) >= 12 and min(categories.values()) >= 30
    counts = Counter(item.facets["samples"] for item in under(splits["test"], "inferred"))
    assert counts == dict.fromkeys(["2", "4", "8", "16", "32"], len(under(splits["test"], "profile")))
    assert 0.4 < fmean(item.data["swapped"] for item in criteria) < 0.6


@pytest.mark.parametrize("split", ["lite", "test"])
@pytest.mark.parametrize("condition", HEADLINE)
def test_only_a_fitted_rule_and_an_embedder_get_far_from_chance(splits, split, condition):
    ranges = {"bag-of-words": (0.5, 0.65), "embedding-similarity": (0.65, 0.75)}
    for baseline in BENCHMARK.baselines:
        low, high = ranges.get(baseline.name, (0.4, 0.6))
        assert low < fmean(row.num for row in baseline.answer(under(splits[split], condition))) < high, baseline.name


def test_the_profiles_disagree(splits):
    keys = [[i.gold for i in under(splits["test"], "profile") if i.facets["profile"] == user] for user in "01234"]
    assert all(fmean(a == b for a, b in zip(*pair, strict=True)) < 0.9 for pair in combinations(keys, 2))


def test_lite_is_a_small_part_of_test_with_every_category_and_condition(splits):
    lite, test = splits["lite"], {item.id: item for item in splits["test"]}
    assert len(lite) == 400 and all(item == test[item.id] for item in lite)
    for facet in ("category", "condition", "profile"):
        assert {item.facets[facet] for item in lite} == {item.facets[facet] for item in test.values()}
    assert {item.data["counterpart"] for item in lite} <= {None, *(item.id for item in lite)}
    assert len(list(groupby(item.cluster for item in lite))) == len(under(lite, *HEADLINE)) / 4 == 70
    assert {item.data["draw"] for item in under(lite, "inferred")} == {0}
