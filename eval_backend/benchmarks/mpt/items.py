"""Turns a user's instances into items."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from eval_backend.benchmarks.mpt.calls import stored_call
from eval_backend.benchmarks.mpt.instances import RECALL, Accepted, Instance
from eval_backend.benchmarks.mpt.records import Group, User
from submissions.store.tables import Item, Mark, Panel

FREE, GUIDED = SETTINGS = ("context-free", "context-guided")


class Asking(NamedTuple):
    """One way to ask an instance."""

    instance: Instance
    setting: str
    query: str
    stated: Mapping[str, str]  # the arguments that the query gives
    tools: str  # JSON


def items_of(user: User, askings: Iterable[Asking], slots: str, groups: Mapping[str, Group]) -> list[Item]:
    """`slots` is every domain's preference slots, as JSON."""
    history = [([(turn.role, turn.message) for turn in s.dialogue], s.api_call) for s in user.sessions]
    sessions, sessions_panel = json.dumps(history), _sessions_panel(user)
    items, times = [], Counter[tuple[str, str]]()
    for instance, setting, query, stated, tools in askings:
        tier, group, domain, habit = instance
        key = "/".join([user.example_id, tier, *([] if tier == RECALL else [group]), domain])
        times[key, setting] += 1
        key += f"/{times[key, setting]}" if times[key, setting] > 1 else ""
        gold = {slot: [value] for slot, value in stated.items()} | habit
        items.append(
            Item(
                id=f"{key}/{setting}",
                family=tier,
                cluster=user.example_id,
                facets={"setting": setting, "domain": domain, "group": group},
                options=(),
                gold=_written(domain, gold),
                text=query,
                marks=_evidence(user, instance, groups),
                twins=key,
                data={
                    "sessions": sessions,
                    "query": query,
                    "tools": tools,
                    "preference_slots": slots,
                    "domain": domain,
                    "habit": habit,
                    "gold": gold,
                },
                panels=(_gold_panel(domain, gold, habit), sessions_panel),
            )
        )
    return items


def preference_slots(item: Item) -> Mapping[str, list[str]]:
    """By domain."""
    return _slots(item.data["preference_slots"])


@lru_cache(maxsize=16)
def _slots(text: str) -> dict[str, list[str]]:
    slots: dict[str, list[str]] = json.loads(text)
    return slots


def _written(domain: str, gold: Accepted) -> str:
    arguments = (slot + "=" + " or ".join(f'"{value}"' for value in values) for slot, values in gold.items())
    return f"{domain}({', '.join(arguments)})"


def _evidence(user: User, instance: Instance, groups: Mapping[str, Group]) -> tuple[Mark, ...]:
    """The past calls that show the habit."""
    signs = {(instance.domain, slot, value) for slot, values in instance.habit.items() for value in values}
    if instance.tier != RECALL and instance.group in groups:
        signs |= {(rule.domain, rule.slot, rule.value) for rule in groups[instance.group].rules}
    calls = {text: stored_call(text) for session in user.sessions for text in session.api_call}
    return tuple(
        Mark("Shows the habit", text)
        for text, call in calls.items()
        if any((call.name, slot, value) in signs for slot, value in call.arguments)
    )


def _gold_panel(domain: str, gold: Accepted, habit: Accepted) -> Panel:
    rows = [
        (slot, " or ".join(values), "the user's habits" if slot in habit else "the request")
        for slot, values in gold.items()
    ]
    return Panel(f"Gold call: {domain}", ("Argument", "Accepted", "Follows from"), rows)


def _sessions_panel(user: User) -> Panel:
    rows = [
        (
            str(number),
            "\n".join(f"{turn.role}: {turn.message}" for turn in session.dialogue),
            "\n".join(session.api_call),
        )
        for number, session in enumerate(user.sessions, start=1)
    ]
    return Panel("The user's sessions", ("Session", "Dialogue", "Calls"), rows, "Oldest first.", folded=True)
