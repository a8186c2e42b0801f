"""How near each context of rpr-open is to its two responses, as an embedder measured it. A board has no torch."""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from submissions.hashing import digest
from submissions.store.tables import Item

FILE = Path(__file__).with_name("similarities.json")


def key_of(item: Item) -> str:
    return digest([item.data["context"], item.data["responses"]])[:12]


@cache
def stored() -> dict[str, list[float]]:
    cosines: dict[str, list[float]] = json.loads(FILE.read_bytes())
    return cosines


def measure(items: Iterable[Item], embed: Callable[[Sequence[str]], list[list[float]]]) -> dict[str, list[float]]:
    """`embed` gives unit vectors."""
    asked = {key_of(item): (item.data["context"], *item.data["responses"]) for item in items if item.data["context"]}
    texts = sorted({text for triple in asked.values() for text in triple})
    vectors = dict(zip(texts, embed(texts), strict=True))

    def cosine(first: str, second: str) -> float:
        return round(sum(a * b for a, b in zip(vectors[first], vectors[second], strict=True)), 4)

    return {key: [cosine(context, text) for text in responses] for key, (context, *responses) in asked.items()}
