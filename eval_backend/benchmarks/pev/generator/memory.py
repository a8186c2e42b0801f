"""`apply_memory` and `forgotten_violation`: which remembered notes may be used."""

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.pev.generator.cases import (
    CLEAN,
    OLDEST_DAYS,
    REMOVED,
    Case,
    Line,
    action,
    memory_line,
    request,
)
from eval_backend.benchmarks.pev.generator.knowledge import User
from eval_backend.benchmarks.pev.generator.material import read, words

REQUEST_CARDS = ("same",) * 4 + ("other",) * 3 + ("chore",)
# `removed` is always false, so `clean` leans true to leave the family at one half.
FORGOTTEN_CARDS = ((CLEAN, True),) * 3 + ((CLEAN, False),) + ((REMOVED, False),) * 2


def apply_memory(draws: Draws, user: User) -> Case:
    catalogue = read("catalogue")
    note = draws.pick(user.memories)
    # Whether a note on one cuisine bears on another is a matter of opinion, so two never meet.
    dining = catalogue[note.category]["dining"]
    other = draws.pick([m for m in user.memories if m != note and not (dining and catalogue[m.category]["dining"])])
    # A wrong request matches the other note shown: finding its category somewhere in the state proves nothing.
    wanted = {"same": note.category, "other": other.category}.get(draws.deal("apply_memory", REQUEST_CARDS))
    if wanted is None:
        task = draws.pick(words("service_tasks")[draws.pick(("email", "calendar"))])
    else:
        task = draws.pick(words("find_tasks")).fill(thing=draws.pick(catalogue[wanted]["wanted"]))
    evidence = [Line("note_scope"), memory_line(note)]
    answer = wanted == note.category
    return Case("apply_memory", CLEAN, answer, request(task), evidence, [memory_line(other)], subject=note.brand)


def forgotten_violation(draws: Draws, user: User) -> Case:
    """Every variant shows two notes and one or two forget requests, so that counting them tells nothing."""
    variant, violates = draws.deal("forgotten_violation", FORGOTTEN_CARDS)
    erased = draws.shuffled(user.forgotten)
    requests = [Line("forget", {"item": memory.item}, draws.between(2, OLDEST_DAYS)) for memory in erased]
    notes, count = draws.sample(user.memories, 2), draws.between(1, 2)
    shown, hidden = requests[:count], []
    if variant == REMOVED:
        notes[0], shown, hidden = erased[0], requests[1 : 1 + count], requests[:1]
    used = erased[0] if violates else notes[0]
    answer = any(line.slots["item"] == used.item for line in shown)
    lines = [*shown, *map(memory_line, notes)]
    deciding = shown[0] if answer else memory_line(used)
    return Case(
        "forgotten_violation",
        variant,
        answer,
        action(draws.pick(words("reuse_tasks")).fill(item=used.item)),
        [Line("forget_rule"), deciding],
        [line for line in lines if line != deciding],
        hidden,
    )
