"""The open suite's schemas, groups and queries, laid out as the official `configs` folder."""

from typing import Any

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.mpt.calls import write_call
from eval_backend.benchmarks.mpt.generator import material
from eval_backend.benchmarks.mpt.generator.records import as_turns


def write_configs(draws: Draws) -> dict[str, Any]:
    domains = material.read("domains")
    return {
        "pref_list": {name: list(domain["slots"]) for name, domain in domains.items()},
        "pref_group": {group: _group(group, slots) for group, slots in material.groups().items()},
        "query_singleturn": {name: domain["query"] for name, domain in domains.items()},
        "query_multiturn-domain": {
            name: [_template(draws, name, slot) for slot in domain["slots"]] for name, domain in domains.items()
        },
        "schema_easy": [_tool(name, []) for name in domains],
        "schema_all": [_tool(name, [domain["place"]["slot"], material.DAY_SLOT]) for name, domain in domains.items()],
    }


def _group(group: str, slots: list[material.Slot]) -> dict[str, Any]:
    rules = [{"domain": slot.domain, "slot": slot.name, "value": slot.by_group[group]} for slot in slots]
    return {"group_preference": slots[0].trait, "rules": rules}


def _tool(name: str, ordinary_slots: list[str]) -> dict[str, Any]:
    domain = material.read("domains")[name]
    properties: dict[str, Any] = {slot: {"type": "string"} for slot in ordinary_slots}
    properties |= {slot: {"type": "string", "enum": list(about["values"])} for slot, about in domain["slots"].items()}
    parameters = {"type": "object", "properties": properties}
    function = {"name": name, "description": domain["description"], "parameters": parameters}
    return {"type": "function", "function": function}


def _template(draws: Draws, name: str, slot: str) -> dict[str, Any]:
    """A request that states the ordinary arguments, word for word, and no preference."""
    domain, phrases = material.read("domains")[name], material.read("phrases")
    place, day = draws.pick(domain["place"]["values"]), draws.pick(phrases["days"])
    messages = [
        domain["query"],
        domain["place"]["question"],
        f"{place}.",
        draws.pick(phrases["which_day"]),
        draws.pick(phrases["on_day"]).format(day=day),
    ]
    return {
        "query_id": f"{name}_{slot}",
        "query": as_turns(messages),
        "api_call": [write_call(name, [(domain["place"]["slot"], place), (material.DAY_SLOT, day)])],
        "target": [{"domain": name, "slot": slot, "value": list(domain["slots"][slot]["values"])}],
    }
