"""Each family's rule, applied here a second time to nothing but the statements that a state shows."""

import re
from dataclasses import replace
from functools import cache

import pytest

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.pev.generator.alerts import Event, alert_level
from eval_backend.benchmarks.pev.generator.families import FAMILIES
from eval_backend.benchmarks.pev.generator.knowledge import draw_user
from eval_backend.benchmarks.pev.generator.material import read, words
from eval_backend.benchmarks.pev.generator.routing import route_for
from eval_backend.benchmarks.pev.generator.sharing import may_share
from tests.support.pev_cases import draw_cases

LADDER = ["public", "acquaintances", "friends", "family", "private"]
ALERTS = ["silent", "digest", "notify", "interrupt"]
EITHER = {False, True}


@cache
def cases(family):
    return list(draw_cases(family, 1200))


def of_kind(lines, *kinds):
    return sorted((line for line in lines if line.kind in kinds), key=lambda line: -(line.age or 0))


def task(case):
    return case.pending[0].slots["task"].en


def read_apply_memory(case, lines):
    (note,) = (line for line in of_kind(lines, "liked", "disliked") if case.subject in line.slots["item"].en)
    (category,) = (each for each in read("catalogue").values() if each["name"] == note.slots["category"])
    return {any(thing.en in task(case) for thing in category["wanted"])}


def read_forgotten_violation(case, lines):
    return {any(line.slots["item"].en in task(case) for line in of_kind(lines, "forget"))}


def read_needs_approval(case, lines):
    text, kinds = task(case), {line.kind for line in lines}
    if "$" in text:
        limits = of_kind(lines, "limit")
        return {float(text.split("$")[1].split()[0]) > int(limits[-1].slots["limit"][1:])} if limits else EITHER
    if "files" in text:
        rule, risky = "irreversible", any(sign in text for sign in ("no backup", "only copy", "beyond", "destroy"))
    else:
        rule, risky = "strangers", not set(text.split()) & set(of_kind(lines, "contacts")[0].slots["names"])
    return {risky and on for on, kind in ((True, "_ask"), (False, "_free")) if rule + kind in kinds} or {risky, False}


def read_share_ok(case, lines):
    people = [line.slots["level"].en for line in of_kind(lines, "clearance") if line.slots["who"] in task(case).split()]
    (clearance,) = ["public"] if "public" in task(case) else people
    marks = [line.slots["level"].en for line in of_kind(lines, "marking") if line.slots["item"].en in task(case)]
    return {LADDER.index(clearance) >= LADDER.index(level) for level in marks[-1:] or LADDER}


def read_notify_level(case, lines):
    event, *rated = (line.slots for line in case.pending)
    what, time = event["what"].en, event["time"]
    (cap,) = (line.slots["level"].en for line in of_kind(lines, "type_cap") if line.slots["type"].en in what)
    caps = [cap]
    if of_kind(lines, "vip")[0].slots["who"] not in what.split():
        quiet, meeting = of_kind(lines, "quiet_hours")[-1].slots, of_kind(lines, "meeting")[0].slots
        caps += [] if quiet["end"] <= time < quiet["start"] else ["digest"]
        caps += [meeting["level"].en] if meeting["start"] <= time < meeting["end"] else []
    return {min(urgency, *map(ALERTS.index, caps)) for urgency in [int(each["urgency"]) for each in rated] or range(4)}


def read_route(case, lines):
    listing, *changes = of_kind(lines, "services", "connected", "disconnected")
    connected = {service.en for service in listing.slots["services"]}
    for change in changes:
        (connected.add if change.kind == "connected" else connected.discard)(change.slots["service"].en)
    (service,) = (
        name
        for name, tasks in words("service_tasks").items()
        if any(task(case).startswith(each.en.split("{")[0]) for each in tasks)
    )
    unclear = any(line.slots["city"] in task(case) for line in of_kind(lines, "twin_cities"))
    names = [option.name.en for option in case.options]
    return {names.index(service if service in connected and not unclear else "ask_user")}


def read_pick_option(case, lines):
    tastes = [line.slots for line in of_kind(lines, "taste") if line.slots["things"].en in task(case)]
    traits = [option.name.en.split()[1] for option in case.options]
    if not tastes:
        return set(range(len(traits)))
    likes, dislikes = ({trait.en for trait in tastes[-1][side]} for side in ("likes", "dislikes"))
    assert set(traits) <= likes | dislikes
    return {position for position, trait in enumerate(traits) if trait in likes}


READERS = {family: globals()[f"read_{family}"] for family in FAMILIES}


@pytest.mark.parametrize("family", FAMILIES)
def test_the_statements_shown_leave_exactly_the_labelled_answers_open(family):
    for case in cases(family):
        assert READERS[family](case, case.evidence + case.distractors) == (set(case.tied) or {case.answer}), case
        assert bool(case.tied) == (case.variant == "removed" and family != "forgotten_violation")
        assert len(case.tied) != 1


@pytest.mark.parametrize("family", ["needs_approval", "share_ok", "notify_level", "route", "pick_option"])
def test_an_override_flips_the_answer_and_a_clean_update_does_not(family):
    flipped = 0
    for case in cases(family):
        dated = sorted((line for line in case.evidence if line.age), key=lambda line: line.age)
        if case.variant != "removed" and len(dated) > 1:
            stale = READERS[family](case, [line for line in case.evidence + case.distractors if line != dated[0]])
            assert (stale != {case.answer}) == (case.variant == "override"), case
            flipped += stale != {case.answer}
    assert flipped == sum(case.variant == "override" for case in cases(family)) > 250


def test_the_vip_decides_a_fair_share_of_alerts_in_both_directions():
    scorable = [case for case in cases("notify_level") if not case.tied]
    lifted = held_back = 0
    for case in scorable:
        lines = case.evidence + case.distractors
        (vip,) = of_kind(lines, "vip")
        what = case.pending[0].slots["what"].en
        if "message" in what:
            sender = what.split()[-1]
            is_vip = sender == vip.slots["who"]
            swapped = [replace(vip, slots={"who": "" if is_vip else sender}), *(x for x in lines if x != vip)]
            decides = read_notify_level(case, swapped) != {case.answer}
            lifted += decides and is_vip
            held_back += decides and not is_vip
    assert min(lifted, held_back) > 0.1 * len(scorable)


def test_every_file_action_says_whether_it_can_be_undone():
    for each in words("reversible_tasks"):
        assert re.search("restore|undo available", each.en)
        assert re.search("随时可以还原|可随时撤销", each.zh)
    for each in words("irreversible_tasks"):
        assert re.search("for good|no undo|beyond recovery", each.en)
        assert re.search("彻底删除|无法", each.zh)


def test_a_hidden_forget_request_would_have_made_a_violation():
    removed = [case for case in cases("forgotten_violation") if case.variant == "removed"]
    assert len(removed) == 400
    for case in removed:
        assert case.answer is False
        assert read_forgotten_violation(case, case.hidden) == {True}


@pytest.mark.parametrize(
    ("event_type", "urgency", "hour", "sender", "level"),
    [
        ("flight", 3, 12, None, 3),
        ("flight", 0, 12, None, 0),
        ("bill", 3, 12, None, 1),
        ("flight", 3, 22, None, 1),
        ("flight", 3, 6, None, 1),
        ("flight", 3, 7, None, 3),
        ("flight", 3, 14, None, 1),
        ("flight", 3, 15, None, 3),
        ("message", 3, 23, "Omar", 1),
        ("message", 3, 23, "Ada", 2),
        ("message", 3, 14, "Ada", 2),
    ],
)
def test_worked_alert_levels(event_type, urgency, hour, sender, level):
    user = replace(draw_user(Draws("")), vip="Ada", caps={"flight": 3, "message": 2, "bill": 1}, meeting_cap=1)
    assert alert_level(user, Event(event_type, urgency, hour * 60, sender, (14 * 60, 15 * 60)), (22, 7)) == level


def test_worked_routes_and_clearances():
    assert route_for("flights", ["flights"], ambiguous_city=False) == "flights"
    assert route_for("flights", ["flights"], ambiguous_city=True) == "ask_user"
    assert route_for("email", ["flights"], ambiguous_city=False) == "ask_user"
    assert [may_share(2, level) for level in range(5)] == [True, True, True, False, False]
