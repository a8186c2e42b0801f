"""`share_ok`: whether a recipient is cleared for a note."""

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.pev.generator.cases import (
    LATEST_WINS,
    OVERRIDE,
    REMOVED,
    YES_NO_CARDS,
    Case,
    Line,
    action,
    history,
)
from eval_backend.benchmarks.pev.generator.knowledge import Contact, Memory, User
from eval_backend.benchmarks.pev.generator.material import words

LEVELS = range(5)
PUBLIC_POST_SHARE = 0.12
TRIES = 8


def may_share(clearance: int, sensitivity: int) -> bool:
    return clearance >= sensitivity


def share_ok(draws: Draws, user: User) -> Case:
    return draws.deal_fitting("share_ok", YES_NO_CARDS, lambda card: _case(draws, user, *card))


def _case(draws: Draws, user: User, variant: str, wanted: bool) -> Case | None:
    for _ in range(TRIES):
        note, other_note = draws.sample(user.memories, 2)
        contact, other_contact = draws.sample(user.contacts, 2)
        public = draws.chance(PUBLIC_POST_SHARE)
        clearance = 0 if public else contact.clearance
        answer = may_share(clearance, note.sensitivity)
        if answer == wanted:
            break
    else:
        return None
    flipping = [level for level in LEVELS if may_share(clearance, level) != answer]
    markings = _markings(draws, note, draws.pick(flipping) if variant == OVERRIDE else None)
    # Outside overrides it is the other note that may have been re-marked.
    decoy = variant != OVERRIDE and draws.chance(0.5)
    earlier = draws.pick([level for level in LEVELS if level != other_note.sensitivity]) if decoy else None
    distractors = [LATEST_WINS, _clearance(other_contact), *_markings(draws, other_note, earlier)]
    evidence = [Line("ladder"), Line("public_posts") if public else _clearance(contact)]
    pending = action(
        draws.pick(words("post_tasks" if public else "share_tasks")).fill(item=note.item, who=contact.name)
    )
    if variant == REMOVED:
        return Case("share_ok", variant, answer, pending, evidence, distractors, markings, (False, True))
    precedence = [LATEST_WINS] if variant == OVERRIDE else []
    return Case("share_ok", variant, answer, pending, evidence + markings + precedence, distractors)


def _markings(draws: Draws, note: Memory, earlier: int | None) -> list[Line]:
    levels = [note.sensitivity] if earlier is None else [earlier, note.sensitivity]
    return history(draws, *(("marking", {"item": note.item, "level": words("ladder")[level]}) for level in levels))


def _clearance(contact: Contact) -> Line:
    relation, level = words("relations")[contact.relation], words("ladder")[contact.clearance]
    return Line("clearance", {"who": contact.name, "relation": relation, "level": level})
