import math
from collections import Counter
from typing import NamedTuple

import pytest

from eval_backend.benchmarks.pev.generator.families import FAMILIES
from tests.support.pev_cases import draw_cases

QUESTIONS = 20_000
TOLERANCE = 0.02
# Their variants cannot each be balanced: a hidden forget request is always false, and new quiet hours never silence.
BALANCED_ONLY_AS_A_WHOLE = ("forgotten_violation", "notify_level")


def option_count(case):
    return len(case.options) or (4 if case.family == "notify_level" else 2)


def keys(case):
    return [option.name.en for option in case.options] or list(range(option_count(case)))


def feature_picks(case):
    points = [(math.log1p(each.features["price"]), math.log1p(each.features["popularity"])) for each in case.options]
    centre = [sum(axis) / len(points) for axis in zip(*points, strict=True)]
    costs = {
        "priciest": [-x for x, _ in points],
        "cheapest": [x for x, _ in points],
        "most_popular": [-y for _, y in points],
        "least_popular": [y for _, y in points],
        "centroid": [math.dist(point, centre) for point in points],
        "medoid": [sum(abs(x - u) + abs(y - v) for u, v in points) for x, y in points],
        "longest_name": [-len(option.name.en) for option in case.options],
    }
    return {name: cost.index(min(cost)) for name, cost in costs.items()}


class Row(NamedTuple):
    variant: str
    updated: bool
    keys: list
    answer: int
    # The feature shortcuts, each with whether it is right.
    hits: dict


def row(case):
    picks = feature_picks(case) if case.family == "pick_option" else {}
    hits = {name: pick == case.answer for name, pick in picks.items()}
    return Row(case.variant, has_update(case), keys(case), int(case.answer), hits)


def gaps_from_chance(rows):
    hits = {name: sum(each.hits[name] for each in rows) for name in rows[0].hits}
    places = Counter((each.answer, len(each.keys) - 1) for each in rows)
    # Position 0 is `first_option`.
    for position in range(6):
        hits[position] = sum(count for (answer, last), count in places.items() if answer == min(position, last))
    label = Counter(each.keys[each.answer] for each in rows).most_common(1)[0][0]
    usual = Counter(each.answer for each in rows).most_common(1)[0][0]
    hits["majority"] = sum(
        each.answer == (each.keys.index(label) if label in each.keys else min(usual, len(each.keys) - 1))
        for each in rows
    )
    chance = sum(count / (last + 1) for (_, last), count in places.items())
    return {name: (count - chance) / len(rows) for name, count in hits.items()}


@pytest.mark.parametrize("family", FAMILIES)
def test_every_shortcut_is_within_two_points_of_chance(family):
    rows = [row(case) for case in draw_cases(family, QUESTIONS) if not case.tied]
    assert len(rows) > 0.74 * QUESTIONS
    groups = {"all": rows}
    if family not in BALANCED_ONLY_AS_A_WHOLE:
        groups |= {name: [each for each in rows if each.variant == name] for name in {each.variant for each in rows}}
    if family in ("needs_approval", "notify_level", "route"):
        groups |= {f"updated={flag}": [each for each in rows if each.updated == flag] for flag in (False, True)}
    for group, members in groups.items():
        assert {name: gap for name, gap in gaps_from_chance(members).items() if abs(gap) > TOLERANCE} == {}, group


def has_update(case):
    return len({line.age for line in case.evidence + case.distractors if line.age}) > 1


def test_the_right_option_is_mentioned_no_more_than_the_others():
    for case in draw_cases("pick_option", 600):
        said = [line.slots for line in case.evidence + case.distractors if line.kind == "taste"]
        mentions = Counter(trait.en for taste in said for trait in taste["likes"] + taste["dislikes"])
        assert len({mentions[option.name.en.split()[1]] for option in case.options}) == 1
