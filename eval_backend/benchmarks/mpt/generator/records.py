"""Puts a history into words, and sums it up in the fields from which the official loader makes its questions."""

from collections import Counter, defaultdict
from typing import Any

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.mpt.calls import write_call
from eval_backend.benchmarks.mpt.generator import material
from eval_backend.benchmarks.mpt.generator.histories import Errand, History

ASIDE_RATE, DAY_RATE, ASKED_RATE = 0.2, 0.15, 0.4


def write_record(draws: Draws, user: str, history: History) -> dict[str, Any]:
    sessions = {f"{user}_{number}": errands for number, errands in enumerate(history.sessions, 1)}
    return {
        "example_id": user,
        "sessions": [_session(draws, name, errands, history.group) for name, errands in sessions.items()],
        "api_calls": _repeated_choices([errand for errands in history.sessions for errand in errands]),
        "api_calls_drop": [],
        "api_calls_pref": [_evidence(sessions, history.group)],
    }


def _session(draws: Draws, name: str, errands: list[Errand], group: str) -> dict[str, Any]:
    exchanges = [_exchange(draws, errand, group) for errand in errands]
    messages = [message for said, _ in exchanges for message in said]
    if draws.chance(ASIDE_RATE):
        messages[0] = f"{draws.pick(material.read('phrases')['asides'])} {messages[0]}"
    return {
        "dialogue_id": name,
        "preference_utterance": [],
        "explicit_constraints": {},
        "api_call": [call for _, call in exchanges],
        "dialogue": as_turns(messages),
        "deprecated_api_call": [],
    }


def as_turns(messages: list[str]) -> list[dict[str, str]]:
    return [{"role": "Assistant" if at % 2 else "User", "message": message} for at, message in enumerate(messages)]


def _exchange(draws: Draws, errand: Errand, group: str) -> tuple[list[str], str]:
    """Messages that alternate from the user's to the assistant's last, and the call that they lead to."""
    domain, phrases = material.read("domains")[errand.domain], material.read("phrases")
    place = draws.pick(domain["place"]["values"])
    arguments = {domain["place"]["slot"]: place}
    messages = [draws.pick(domain["openings"]).format(place=place)]
    if draws.chance(DAY_RATE):
        arguments[material.DAY_SLOT] = day = draws.pick(phrases["days"])
        messages[-1] += " " + draws.pick(phrases["on_day"]).format(day=day)
    remarks = {"change": phrases["changes"][group], "exception": phrases["exceptions"]}.get(errand.part)
    for name, value in errand.choices.items():
        slot = domain["slots"][name]
        said = draws.pick(slot["values"][value]["said"])
        if remarks:
            # The habit's own slot comes first, and the remark is about that one.
            said, remarks = f"{said} {draws.pick(remarks)}", None
        if draws.chance(ASKED_RATE):
            messages += [draws.pick(slot["questions"]), said]
        else:
            messages[-1] += f" {said}"
    return [*messages, draws.pick(phrases["done"])], write_call(errand.domain, (arguments | errand.choices).items())


def _repeated_choices(errands: list[Errand]) -> list[str]:
    counts = Counter((errand.domain, *choice) for errand in errands for choice in errand.choices.items())
    repeated: dict[str, dict[str, str]] = defaultdict(dict)
    for (domain, slot, value), count in counts.items():
        if count > 1:
            repeated[domain][slot] = value
    return [write_call(domain, arguments.items()) for domain, arguments in repeated.items()]


def _evidence(sessions: dict[str, list[Errand]], group: str) -> dict[str, Any]:
    evidence, total = [], 0
    slots = material.groups()[group]
    for slot in slots:
        value = slot.by_group[group]
        seen = [
            name
            for name, errands in sessions.items()
            for errand in errands
            if errand.domain == slot.domain and errand.choices.get(slot.name) == value
        ]
        if seen:
            values = [{"value": value, "meta": {"count": len(seen), "dialogue_ids": seen}}]
            evidence.append({"domain": slot.domain, "slot": slot.name, "values": values})
            total += len(seen)
    return {"value_group": group, "group_preference": slots[0].trait, "count": total, "evidence": evidence}
