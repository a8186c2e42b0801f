"""Picks `lite`: a fixed sample of whole test states."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

from eval_backend.benchmarks.pev.items import BURIED, is_scorable
from eval_backend.benchmarks.pev.records import StateRecord
from submissions.hashing import digest
from submissions.store.tables import Item

LITE_STATES = 100
# Each state is the best for the balance among this many that are next in turn.
CANDIDATES = 12


def lite_of(records: Sequence[StateRecord], items: Sequence[Item]) -> list[Item]:
    """Every family, as many users as can be, and labels and buried states in their shares of the whole."""
    first = {record.cluster: record for record in reversed(records)}
    if len(first) <= LITE_STATES:
        return list(items)
    is_buried = {item.cluster for item in items if item.facets["burial"] == BURIED}
    n_buried = round(LITE_STATES * len(is_buried) / len(first))
    turn = _turns(first, is_buried, n_buried)
    scorable = sorted(filter(is_scorable, items), key=lambda item: turn[item.cluster], reverse=True)
    balance, chosen = _Balance(scorable), set[str]()
    room = Counter({True: n_buried, False: LITE_STATES - n_buried})

    def take(cluster: str) -> None:
        chosen.add(cluster)
        room[cluster in is_buried] -= 1
        balance.add(cluster)

    for cluster in set({item.family: item.cluster for item in scorable}.values()):
        take(cluster)
    in_turn = sorted(turn, key=turn.__getitem__)
    while waiting := [cluster for cluster in in_turn if cluster not in chosen and room[cluster in is_buried] > 0]:
        take(min(waiting[:CANDIDATES], key=lambda cluster: (turn[cluster][:2], balance.excess(cluster))))
    return [item for item in items if item.cluster in chosen]


def _turns(first: dict[str, StateRecord], is_buried: set[str], n_buried: int) -> dict[str, tuple[bool, int, int]]:
    """A shuffled order, with the longer half of the buried states last and each user's first state before seconds."""
    shuffled = sorted(first, key=lambda cluster: digest([cluster]))
    buried = sorted((c for c in shuffled if c in is_buried), key=lambda cluster: len(first[cluster].state))
    long = set(buried[max(n_buried, len(buried) // 2) :])
    seen, turn = Counter[str](), dict[str, tuple[bool, int, int]]()
    for cluster in sorted(shuffled, key=long.__contains__):
        turn[cluster] = cluster in long, seen[first[cluster].user], len(turn)
        seen[first[cluster].user] += 1
    return turn


class _Balance:
    """Left to chance, two dozen yes/no questions often split two to one, and always saying no then looks like skill."""

    def __init__(self, scorable: Sequence[Item]) -> None:
        self._labels = defaultdict(list)
        for item in scorable:
            self._labels[item.cluster].append((item.family, item.options.index(item.gold)))
        in_family = Counter(item.family for item in scorable)
        counts = Counter(label for labels in self._labels.values() for label in labels)
        self._share = {label: count / in_family[label[0]] for label, count in counts.items()}
        self._taken, self._taken_in_family = Counter[tuple[str, int]](), Counter[str]()

    def add(self, cluster: str) -> None:
        self._taken.update(self._labels[cluster])
        self._taken_in_family.update(family for family, _ in self._labels[cluster])

    def excess(self, cluster: str) -> float:
        """How far the sample is already over its share of this state's labels."""
        labels = self._labels[cluster]
        over = [self._taken[label] - self._share[label] * self._taken_in_family[label[0]] for label in labels]
        return fmean(over or [0.0])
