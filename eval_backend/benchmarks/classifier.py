"""The classifier behind every `bag-of-words` baseline: naive Bayes that never learns from the group that it answers."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

Words = frozenset[str]


class Example(NamedTuple):
    group: str
    words: Words
    label: str


@lru_cache(maxsize=8192)
def words_in(text: str) -> Words:
    return frozenset(re.findall(r"\w+", text.lower()))


class HeldOutClassifier:
    """Multinomial, with add-one smoothing and equal priors. A repeated example counts once."""

    def __init__(self, examples: Iterable[Example]) -> None:
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._own: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
        groups = defaultdict(set)
        for group, words, label in set(examples):
            self._counts[label].update(words)
            self._own[group][label].update(words)
            for word in words:
                groups[word].add(group)
        self._totals = {label: counts.total() for label, counts in self._counts.items()}
        self._only_in = {word: found.pop() if len(found) == 1 else None for word, found in groups.items()}
        self._n_only_in = Counter(self._only_in.values())
        self.scores = cache(self._scores)

    def _scores(self, group: str, words: Words) -> dict[str, float]:
        """The log-likelihood of the words under each label that the other groups have, in the labels' order."""
        known = [word for word in words if self._only_in.get(word, group) != group]
        vocabulary, scores = len(self._only_in) - self._n_only_in[group], {}
        for label in sorted(self._counts):
            own = self._own[group][label]
            if total := self._totals[label] - own.total():
                anywhere, here, size = self._counts[label].get, own.get, total + vocabulary
                scores[label] = math.fsum([math.log((anywhere(w, 0) - here(w, 0) + 1) / size) for w in known])
        return scores
