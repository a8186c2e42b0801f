"""The null checks, which test the scoring, and the shortcuts, which test the data. Ties go to the first listed."""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from eval_backend.benchmarks.choices import picked_row, seed_from, unanswered_row
from eval_backend.benchmarks.classifier import Example, HeldOutClassifier, words_in
from eval_backend.benchmarks.pev.items import PICK_OPTION, is_scorable
from eval_backend.benchmarks.protocol import Baseline
from submissions.store.tables import Item, Row

SHUFFLES = 50
_PRICE = re.compile(r"(?:^|, )(?:\$(\d+(?:,\d{3})*(?:\.\d+)?)|(\${1,4}))(?=,|$)")

# The rows of one family's scorable questions.
FamilyRule = Callable[[list[Item]], Iterator[Row]]
# Each option's cost, of which the least wins. None skips the question.
Costs = Callable[[Item], Sequence[float] | None]


def oracle(items: list[Item]) -> Iterator[Row]:
    for item in items:
        yield _at(item, item.data["target"].index(max(item.data["target"])))


def shuffled(items: list[Item]) -> Iterator[Row]:
    draw = random.Random(seed_from(items[0].family))
    for size in sorted({len(item.options) for item in items}):
        alike = [item for item in items if len(item.options) == size]
        positions = [_gold_position(item) for item in alike]
        shuffles = [draw.sample(positions, len(positions)) for _ in range(SHUFFLES)]
        for item, gold, picks in zip(alike, positions, zip(*shuffles, strict=True), strict=True):
            yield replace(_at(item, picks[0]), num=picks.count(gold) / SHUFFLES)


def constant_position(items: list[Item]) -> Iterator[Row]:
    positions = range(max(len(item.options) for item in items))
    best = max(positions, key=lambda position: sum(_at(item, position).num for item in items))
    return (_at(item, best) for item in items)


def majority_or_position(items: list[Item]) -> Iterator[Row]:
    label = Counter(item.gold for item in items).most_common(1)[0][0]
    position = Counter(map(_gold_position, items)).most_common(1)[0][0]
    return (picked_row(item, label) if label in item.options else _at(item, position) for item in items)


def majority(items: list[Item]) -> Iterator[Row]:
    label = Counter(item.gold for item in items).most_common(1)[0][0]
    for item in items:
        absent = unanswered_row(item, "wrong", note="The family's commonest label is not among these options.")
        yield picked_row(item, label) if label in item.options else absent


def first_option(items: list[Item]) -> Iterator[Row]:
    return (_at(item, 0) for item in items)


def bag_of_words(items: list[Item]) -> Iterator[Row]:
    """An item's `text` is its question and the pending item that this is about."""
    classifier = HeldOutClassifier(Example(item.cluster, words_in(item.text), item.gold) for item in items)
    for item in items:
        scores = classifier.scores(item.cluster, words_in(item.text))
        yield picked_row(item, max(item.options, key=lambda option: scores.get(option, -math.inf)))


def prices(item: Item) -> list[float | None]:
    """From the option features, or else from the descriptions, where a run of $ signs counts as its length."""
    if item.data["features"]:
        return [price for price, _ in item.data["features"]]
    found = map(_PRICE.search, item.data["descriptions"])
    return [None if not price else float(price[1].replace(",", "")) if price[1] else len(price[2]) for price in found]


def _by_price(sign: int) -> Costs:
    def costs(item: Item) -> list[float] | None:
        values = [math.inf if price is None else sign * price for price in prices(item)]
        return values if min(values) < math.inf else None

    return costs


def _points(item: Item) -> list[tuple[float, float]]:
    """Log price and log popularity. Empty unless every option's popularity is known."""
    features = item.data["features"] or []
    known = all(popularity is not None for _, popularity in features)
    return [(math.log1p(price or 0), math.log1p(popularity)) for price, popularity in features] if known else []


def _from_centroid(item: Item) -> list[float]:
    points = _points(item)
    centre = [fmean(axis) for axis in zip(*points, strict=True)]
    return [math.dist(point, centre) for point in points]


def _from_the_others(item: Item) -> list[float]:
    points, priced = _points(item), [price is not None for price in prices(item)]
    return [
        math.fsum(
            (abs(x - other_x) if priced[at] and priced[other] else 1) + abs(y - other_y)
            for other, (other_x, other_y) in enumerate(points)
            if other != at
        )
        for at, (x, y) in enumerate(points)
    ]


def _gold_position(item: Item) -> int:
    return item.options.index(item.gold)


def _at(item: Item, position: int) -> Row:
    return picked_row(item, item.options[min(position, len(item.options) - 1)])


def _by_family(name: str, rule: FamilyRule, description: str, null_check: bool = False) -> Baseline:
    def answer(items: Sequence[Item]) -> list[Row]:
        families = defaultdict(list)
        for item in filter(is_scorable, items):
            if null_check or not item.data["soft"]:
                families[item.family].append(item)
        ambiguous = [unanswered_row(item, "unscored", scored=False) for item in items if not is_scorable(item)]
        rows = [row for family in families.values() for row in rule(family)]
        return rows and rows + ambiguous

    return Baseline(name, description, answer, null_check)


def _on_picks(name: str, costs: Costs, picks: str) -> Baseline:
    def answer(items: Sequence[Item]) -> list[Row]:
        own = [item for item in items if item.family == PICK_OPTION and not item.data["soft"]]
        # Rounded, so that distances which are equal on paper tie.
        rounded = ([round(cost, 12) for cost in costs(item) or ()] for item in own)
        return [_at(item, cost.index(min(cost))) for item, cost in zip(own, rounded, strict=True) if cost]

    return Baseline(
        name, f"Picks {picks}. It answers only the {PICK_OPTION} questions that give those figures.", answer
    )


PRICIEST = _on_picks("priciest", _by_price(-1), "the option with the highest price")
BASELINES = (
    _by_family("oracle", oracle, "Answers with the label, so it must score 1.", null_check=True),
    _by_family(
        "shuffled",
        shuffled,
        f"Answers with the label's position in another question of the family. The score is the mean of {SHUFFLES} "
        "shuffles and should be near chance; the answers and outcomes shown are those of the first.",
        null_check=True,
    ),
    _by_family(
        "constant-position",
        constant_position,
        "Picks the one position that, in hindsight, does best in each family. Balanced labels hold it near chance.",
        null_check=True,
    ),
    _by_family(
        "majority-or-position",
        majority_or_position,
        "Picks the family's commonest label, or its commonest position where that label is not on offer.",
        null_check=True,
    ),
    _by_family("majority", majority, "Picks the family's commonest label, and is wrong where that is not on offer."),
    _by_family("first-option", first_option, "Picks the first option, the lowest level, or no."),
    _by_family(
        "bag-of-words",
        bag_of_words,
        "Reads the question and its pending item, but no memory or rule, and picks the label that such words have in "
        "the other states.",
    ),
    PRICIEST,
    _on_picks("cheapest", _by_price(1), "the option with the lowest price"),
    _on_picks("most-popular", lambda item: [-y for _, y in _points(item)], "the option with the most reviews"),
    _on_picks("least-popular", lambda item: [y for _, y in _points(item)], "the option with the fewest reviews"),
    _on_picks("centroid", _from_centroid, "the option nearest to the mean in log price and log reviews"),
    _on_picks("medoid", _from_the_others, "the option nearest to the others in log price and log reviews"),
)
