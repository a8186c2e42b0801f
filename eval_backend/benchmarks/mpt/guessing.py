"""What a blind guess earns: one of the listed values for each preference argument of the right function."""

from collections.abc import Sequence

from eval_backend.benchmarks.mpt.items import FREE, preference_slots
from eval_backend.benchmarks.mpt.questions import question_of
from submissions.store.tables import Item


def offered_arguments(item: Item) -> dict[str, object]:
    """The schema of each argument of the function that is to be called."""
    functions = (tool["function"] for tool in question_of(item).tools)
    named = (function for function in functions if function["name"] == item.data["domain"])
    return {slot: schema for f in named for slot, schema in f.get("parameters", {}).get("properties", {}).items()}


def listed_values(item: Item) -> dict[str, list[str]]:
    """By preference argument, where the schema lists any."""
    domain, offered = item.data["domain"], offered_arguments(item)
    listed = {slot: _values(offered.get(slot, {})) for slot in preference_slots(item).get(domain, ())}
    return {slot: values for slot, values in listed.items() if values}


def chance_by_tier(items: Sequence[Item]) -> dict[str, float]:
    """Its expected F1 on the context-free items. Every guess fills as many arguments, so only the hits vary."""
    sums: dict[str, tuple[float, int]] = {}
    for item in (item for item in items if item.facets["setting"] == FREE):
        listed, gold = listed_values(item), item.data["gold"]
        hits = sum(
            sum(value in gold.get(slot, ()) for value in values) / len(values) for slot, values in listed.items()
        )
        earned, arguments = sums.get(item.family, (0, 0))
        sums[item.family] = earned + 2 * hits, arguments + len(listed) + len(gold)
    # Rounded, since an edition's hash covers it.
    return {tier: round(earned / arguments, 6) for tier, (earned, arguments) in sums.items()}


def _values(schema: object) -> list[str]:
    if not isinstance(schema, dict):
        return []
    return [str(value) for value in schema.get("enum") or ((True, False) if schema.get("type") == "boolean" else ())]
