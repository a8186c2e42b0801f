"""What a user asked for, session by session, before it is put into words.

A user has one habit that spans three domains and shows in two, and one taste in a fourth domain. So no request has
two right answers, and the third domain's value is never there to be copied.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.mpt.generator import material
from eval_backend.benchmarks.mpt.generator.material import Slot

COURSES = ("steady", "steady", "exception", "exception", "changed")
FEWEST_SESSIONS, MOST_SESSIONS = 3, 5
STRAY_CHOICE_RATE = 0.12


@dataclass(eq=False)
class Errand:
    domain: str
    choices: dict[str, str]
    # "change" is the first errand of a new habit. The user remarks on that, and on an exception.
    part: Literal["habit", "change", "former", "exception", "taste", "noise"]


class History(NamedTuple):
    group: str
    sessions: list[list[Errand]]


def draw_history(draws: Draws) -> History:
    group, course = draws.deal("habits", [(group, course) for group in material.groups() for course in COURSES])
    habit = _habit_errands(draws, group, course)
    covered = {slot.domain for slot in material.groups()[group]}
    taste = draws.pick([slot for slot in material.slots() if not slot.trait and slot.domain not in covered])
    liked = draws.deal(taste.name, taste.neutral)
    others = [Errand(taste.domain, {taste.name: liked}, "taste") for _ in range(2)]
    if course == "steady":
        others.append(Errand(draws.pick(list(material.read("domains"))), {}, "noise"))
    _add_stray_choices(draws, habit + others)
    while True:
        sessions = _cut(draws, _interleave(draws, habit, others))
        if all(map(_is_plausible, sessions)):
            return History(group, sessions)


def _habit_errands(draws: Draws, group: str, course: str) -> list[Errand]:
    slots = draws.shuffled(material.groups()[group])
    first, second, _ = slots
    opposite = next(other for other in first.by_group if other != group)

    def choice(slot: Slot, of: str) -> dict[str, str]:
        return {slot.name: slot.by_group[of]}

    if course == "changed":
        # Once in each domain: a former value seen twice would become a recall answer.
        former = [Errand(s.domain, choice(s, opposite), "former") for s in draws.sample(slots, draws.between(2, 3))]
        return [
            *former,
            Errand(first.domain, choice(first, group), "change"),
            Errand(second.domain, choice(second, group), "habit"),
        ]
    errands = [Errand(slot.domain, choice(slot, group), "habit") for slot in draws.shuffled([first, first, second])]
    if course == "exception":
        slot = draws.pick(slots)
        errands.insert(draws.between(1, len(errands)), Errand(slot.domain, choice(slot, opposite), "exception"))
    return errands


def _add_stray_choices(draws: Draws, errands: list[Errand]) -> None:
    """Values that belong to no group, each in a slot that the user fills only this once."""
    used = {(errand.domain, name) for errand in errands for name in errand.choices}
    for errand in errands:
        free = [slot for slot in material.slots() if slot.domain == errand.domain and slot[:2] not in used]
        if free and draws.chance(STRAY_CHOICE_RATE):
            slot = draws.pick(free)
            errand.choices[slot.name] = draws.pick(slot.neutral)
            used.add(slot[:2])


def _interleave(draws: Draws, ordered: list[Errand], others: list[Errand]) -> list[Errand]:
    errands = list(ordered)
    for errand in others:
        errands.insert(draws.between(0, len(errands)), errand)
    return errands


def _cut(draws: Draws, errands: list[Errand]) -> list[list[Errand]]:
    cuts = sorted(draws.sample(range(1, len(errands)), draws.between(FEWEST_SESSIONS, MOST_SESSIONS) - 1))
    return [errands[start:end] for start, end in pairwise([0, *cuts, len(errands)])]


def _is_plausible(session: list[Errand]) -> bool:
    """Nobody books one thing twice in a sitting, or changes their ways in the middle of one."""
    parts = {errand.part for errand in session}
    return len({errand.domain for errand in session}) == len(session) <= 3 and not {"former", "change"} <= parts
