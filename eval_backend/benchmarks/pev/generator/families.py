"""The seven families: how each is drawn and asked, and which may share a state."""

from collections.abc import Callable
from typing import Any, NamedTuple

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.pev.generator import alerts, approval, memory, picking, routing, sharing
from eval_backend.benchmarks.pev.generator.cases import Case
from eval_backend.benchmarks.pev.generator.knowledge import User
from eval_backend.benchmarks.pev.generator.material import Language, spell, words

SOURCE = "pev-open"


class Family(NamedTuple):
    draw: Callable[[Draws, User], Case]
    type: str
    # Roughly what its statements add to an English state.
    tokens: int


FAMILIES = {
    "apply_memory": Family(memory.apply_memory, "noul", 90),
    "forgotten_violation": Family(memory.forgotten_violation, "noul", 125),
    "needs_approval": Family(approval.needs_approval, "noul", 100),
    "share_ok": Family(sharing.share_ok, "noul", 145),
    "notify_level": Family(alerts.notify_level, "score", 200),
    "route": Family(routing.route, "choice", 115),
    "pick_option": Family(picking.pick_option, "choice", 100),
}
TOKEN_BUDGET = 305
# An order or a calendar alert would read as a contradiction beside a disconnected service.
CLASHES = ({"route", "needs_approval"}, {"route", "notify_level"})


def draw_families(draws: Draws) -> list[str]:
    """One to three that fit a small model's window together."""
    chosen: list[str] = []

    def fitting(name: str) -> str | None:
        clash = any(name == other or {name, other} in CLASHES for other in chosen)
        return None if clash or size([*chosen, name]) > TOKEN_BUDGET else name

    for _ in range(draws.deal("questions", (1, 2, 2, 2, 3, 3))):
        if any(map(fitting, FAMILIES)):
            chosen.append(draws.deal_fitting("families", list(FAMILIES), fitting))
    return draws.shuffled(chosen)


def size(names: list[str]) -> int:
    return sum(FAMILIES[name].tokens for name in names)


def question(case: Case, item: str, language: Language) -> dict[str, Any]:
    """The official form of a question about the pending item called `item`."""
    wording, question_type = words("questions")[case.family], FAMILIES[case.family].type
    names = [spell(option.name, language) for option in case.options]
    asked = {
        "type": question_type,
        "instructions": wording["instructions"].format(item=item, subject=case.subject),
        "criteria": {name: option.description for name, option in zip(names, case.options, strict=True)}
        or wording["criteria"].copy(),
        "label": names[case.answer] if names else case.answer,
        "src": f"{SOURCE}/{case.family}",
    }
    if case.tied:
        keys = [names[answer] if names else str(answer).lower() for answer in case.tied]
        asked["soft_label"] = dict.fromkeys(keys, 1 / len(keys))
    return asked
