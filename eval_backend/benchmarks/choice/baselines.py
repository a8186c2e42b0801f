"""Trivial rules. Each scores a question's options once, whatever their order, and shares out a tie."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Callable, Sequence

from eval_backend.benchmarks.choices import picked_row
from eval_backend.benchmarks.classifier import Example, HeldOutClassifier, words_in
from eval_backend.benchmarks.protocol import Baseline
from submissions.store.tables import Item, Row

FOLDS = 10
RIGHT, WRONG = "right", "wrong"
Score = Callable[[Item, str], float]


def _best(items: Sequence[Item], score: Score) -> list[Row]:
    """Picking the first of equals would depend on the gaps between them, so a tie earns its share instead."""
    rows: list[Row] = []
    question, top = None, []
    for item in items:
        if item.twins != question:
            scores = [score(item, option) for option in item.options]
            question, top = item.twins, [o for o, s in zip(item.options, scores, strict=True) if s == max(scores)]
        if len(top) > 1 and item.gold in top:
            rows.append(Row(item.id, "tie", 1 / len(top), 1.0, note=f"It cannot choose among {len(top)} options."))
        else:
            rows.append(picked_row(item, min(top)))
    return rows


def _fold(item: Item) -> str:
    return str(zlib.crc32(item.cluster.encode()) % FOLDS)


def _questions(items: Sequence[Item]) -> list[Item]:
    return list({item.twins: item for item in items}.values())


def at_random(items: Sequence[Item]) -> list[Row]:
    def pick(item: Item) -> str:
        # Seeded by what a model would see, since an item's ID tells where its key is.
        seen = "\n".join([item.twins, *item.options]).encode()
        return item.options[int.from_bytes(hashlib.sha256(seen).digest()[:4]) % len(item.options)]

    return [picked_row(item, pick(item)) for item in items]


def word_overlap(item: Item, option: str) -> float:
    said = [*(content for _, content in item.data["messages"]), item.data["context"], item.data["question"]]
    return len(words_in(option) & words_in("\n".join(said)))


def majority(items: Sequence[Item]) -> list[Row]:
    questions = _questions(items)
    anywhere, here = Counter(item.gold for item in questions), Counter((_fold(item), item.gold) for item in questions)
    return _best(items, lambda item, option: anywhere[option] - here[_fold(item), option])


def bag_of_words(items: Sequence[Item]) -> list[Row]:
    classifier = HeldOutClassifier(
        Example(_fold(item), words_in(option), RIGHT if option == item.gold else WRONG)
        for item in _questions(items)
        for option in item.options
    )

    def score(item: Item, option: str) -> float:
        scores = classifier.scores(_fold(item), words_in(option))
        return scores[RIGHT] - scores[WRONG] if len(scores) == 2 else 0

    return _best(items, score)


def _rule(name: str, description: str, score: Score) -> Baseline:
    return Baseline(name, description, lambda items: _best(items, score))


BASELINES = (
    Baseline("random", "Picks an option at random.", at_random),
    Baseline("first", "Picks option A.", lambda items: [picked_row(item, item.options[0]) for item in items]),
    _rule("longest", "Picks the option with most characters.", lambda item, option: len(option)),
    _rule("shortest", "Picks the option with fewest characters.", lambda item, option: -len(option)),
    _rule("word-overlap", "Picks the option that shares most words with the question and its context.", word_overlap),
    Baseline(
        "majority", "Picks the text that is most often the key in the other nine tenths of the clusters.", majority
    ),
    Baseline(
        "bag-of-words",
        "Reads only the options, and picks the one whose words best mark a key in the other nine tenths.",
        bag_of_words,
    ),
)
