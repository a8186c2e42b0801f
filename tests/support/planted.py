"""Invented probe runs whose true score on each item is given."""

import math
import random

from eval_backend.running.runner import Runner
from submissions.records.run import Provenance
from tests.support.scripted_engine import ScriptedEngine, favouring


def run_planted(assignment, pinned, rate_of, provenance=None, mass=1.0):
    """`rate_of(item)` is its chance of being right. For a benchmark that asks once for each item."""
    items, draw = iter(assignment.items), random.Random(f"{pinned.id}{pinned.revision}{assignment.split}")

    def score(request):
        item = next(items)
        right = draw.random() < rate_of(item)
        pick = next((option for option in item.options if (option == item.gold) == right), item.options[0])
        return [value + math.log(mass) for value in favouring(item.options.index(pick), request)]

    return Runner(pinned, ScriptedEngine(score=score), len(assignment.items), provenance or Provenance()).run(
        assignment
    )
