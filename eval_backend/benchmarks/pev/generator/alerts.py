"""`notify_level`: how loudly to announce an event."""

from dataclasses import replace
from typing import NamedTuple

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.pev.generator.cases import (
    CLEAN,
    LATEST_WINS,
    OVERRIDE,
    REMOVED,
    Case,
    Line,
    clock,
    history,
)
from eval_backend.benchmarks.pev.generator.knowledge import EVENT_TYPES, QUIET_HOURS, User
from eval_backend.benchmarks.pev.generator.material import Slot, words

QUIET_CAP = 1
# Variant, level, whether older quiet hours are shown, and whether the answer must hang on who the VIP is. New quiet
# hours cannot lead to level 0, so `clean` makes up for it: the four levels are equally likely both with and without
# a change of hours in the text.
CARDS = (
    *((CLEAN, level, False, False) for level in (0, 0, 0, 1, 2, 3)),
    *((CLEAN, level, False, True) for level in (1, 2, 3) * 2),
    *((CLEAN, 0, True, False),) * 6,
    *((CLEAN, level, True, by_vip) for level in (1, 2, 3) for by_vip in (False, True)),
    *((OVERRIDE, level, True, False) for level in (1, 2, 3) * 4),
    *((REMOVED, level, changed, False) for level in (0, 1, 2, 3) for changed in (False, True, True)),
)
# High urgencies are the ones that caps act on.
URGENCIES = (0, 1, 2, 2, 3, 3, 3, 3)
EDGE_HOURS = (6, 7, 8, 20, 21, 22)
# Never on the hour or half hour, where quiet hours and meetings begin and end.
MINUTES = (5, 10, 15, 20, 25, 35, 40, 45, 50)
TRIES = 60


class Event(NamedTuple):
    type: str
    urgency: int
    minute: int
    sender: str | None
    meeting: tuple[int, int]


def alert_level(user: User, event: Event, quiet_hours: tuple[int, int]) -> int:
    level = min(event.urgency, user.caps[event.type])
    if event.sender == user.vip:
        return level
    if event.minute >= quiet_hours[0] * 60 or event.minute < quiet_hours[1] * 60:
        level = min(level, QUIET_CAP)
    if event.meeting[0] <= event.minute < event.meeting[1]:
        level = min(level, user.meeting_cap)
    return level


def notify_level(draws: Draws, user: User) -> Case:
    return draws.deal_fitting("notify_level", CARDS, lambda card: _search(draws, user, *card))


def _search(draws: Draws, user: User, variant: str, wanted: int, changed: bool, by_vip: bool) -> Case | None:
    if wanted > (user.caps["message"] if by_vip else max(user.caps.values())):
        return None
    for _ in range(TRIES):
        event, earlier = _event(draws, user, variant == OVERRIDE, by_vip), draws.pick(QUIET_HOURS)
        if alert_level(user, event, user.quiet_hours) != wanted or earlier == user.quiet_hours:
            continue
        if by_vip and not _hangs_on_vip(user, event):
            continue
        if not changed or (alert_level(user, event, earlier) != wanted) == (variant == OVERRIDE):
            return _case(draws, user, variant, event, [earlier] if changed else [])
    return None


def _hangs_on_vip(user: User, event: Event) -> bool:
    """Whether the level would differ if the sender gained, or lost, the VIP's standing."""
    swapped = replace(user, vip="" if event.sender == user.vip else event.sender or "")
    return alert_level(swapped, event, user.quiet_hours) != alert_level(user, event, user.quiet_hours)


def _event(draws: Draws, user: User, near_edge: bool, message: bool) -> Event:
    start = draws.between(18, 35) * 30
    meeting = (start, start + draws.pick((60, 90, 120)))
    hour = draws.pick(EDGE_HOURS)
    if not near_edge:
        hour = draws.pick((hour, draws.between(0, 23), start // 60, start // 60 + 1))
    event_type = "message" if message or draws.chance(0.3) else draws.pick(EVENT_TYPES)
    sender = None
    if event_type == "message":
        sender = user.vip if draws.chance(0.4) else draws.pick(user.contacts).name
    return Event(event_type, draws.pick(URGENCIES), hour * 60 + draws.pick(MINUTES), sender, meeting)


def _case(draws: Draws, user: User, variant: str, event: Event, earlier: list[tuple[int, int]]) -> Case:
    levels = words("alert_levels")
    hours = [*earlier, user.quiet_hours]
    quiet = history(draws, *(("quiet_hours", _span(start * 60, end * 60)) for start, end in hours))
    other_type = draws.pick([event_type for event_type in EVENT_TYPES if event_type != event.type])
    cap, other_cap = (
        Line("type_cap", {"type": words("event_types")[event_type], "level": levels[user.caps[event_type]]})
        for event_type in (event.type, other_type)
    )
    meeting = Line("meeting", {**_span(*event.meeting), "level": levels[user.meeting_cap]})
    evidence = [Line("alert_rule"), cap, *quiet, meeting, *([LATEST_WINS] if earlier else [])]
    distractors = [LATEST_WINS, other_cap]
    (evidence if event.sender else distractors).append(Line("vip", {"who": user.vip}))
    what = draws.pick(words("events")[event.type]).fill(who=event.sender or "")
    arrival = Line("event", {"what": what, "time": clock(event.minute)})
    urgency = Line("urgency", {"urgency": str(event.urgency)})
    answer = alert_level(user, event, user.quiet_hours)
    if variant != REMOVED:
        return Case("notify_level", variant, answer, [arrival, urgency], evidence, distractors, arrival=event.minute)
    reachable = tuple(range(alert_level(user, event._replace(urgency=3), user.quiet_hours) + 1))
    return Case(
        "notify_level", variant, answer, [arrival], evidence, distractors, [urgency], reachable, arrival=event.minute
    )


def _span(start: int, end: int) -> dict[str, Slot]:
    return {"start": clock(start), "end": clock(end)}
