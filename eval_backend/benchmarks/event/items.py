"""Turns records into items: one for each order of the options."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any

from eval_backend.benchmarks.event.conversation import evidence_turn, user_turns
from eval_backend.benchmarks.event.records import T0, T1, T2, T4, T5, T6, EventRecord
from submissions.hashing import digest
from submissions.records.suite import LITE, TEST, Where
from submissions.store.tables import Item, Mark

REFERENCE_CELL: Where = {"length": ["4"], "position": ["0.6"], "framing": ["requirement"]}
ORDERS = ("gold first", "gold second")
MINI = "mini"
MINI_EVENTS = 10  # of each family
# Keys that call for a switch stand opposite to the others, so a habit of position scores one half on each event.
_MINI_ORDERS = {T0: 1, T1: 0, T2: 0, T5: 1, T6: 1}
_FIELDS = tuple(EventRecord.model_fields)
_values = itemgetter(*_FIELDS)
_setting = itemgetter("attribute", "event_id", "realization", "event_pos", "setup_frame", "n_turns")


def to_items(records: Sequence[EventRecord]) -> list[Item]:
    return items_of(map(vars, records))


def items_of(sound_records: Iterable[Mapping[str, Any]]) -> list[Item]:
    """Sorted so that prompts with a common beginning are neighbours, and a file's own order counts for nothing."""
    records = (dict(zip(_FIELDS, _values(record), strict=True)) for record in sound_records)
    ordered = sorted(records, key=lambda record: (_setting(record), record["condition"], record["id"]))
    return [item for record in ordered for item in _both_orders(record)]


def with_lite(items: Sequence[Item]) -> dict[str, Sequence[Item]]:
    cell = {**REFERENCE_CELL, "wording": ["0"]}
    lite = [item for item in items if all(item.facets[facet] in values for facet, values in cell.items())]
    return {LITE: lite, TEST: items} if lite else {TEST: items}


def with_mini(splits: Mapping[str, Sequence[Item]]) -> dict[str, Sequence[Item]]:
    """Adds a part of `lite` that a CPU can write long replies to: some events, in one order of their options."""
    events: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for item in splits[LITE]:
        if item.facets["condition"] == T2:
            events[item.family, item.facets["force"]][item.cluster] = item.facets["attribute"]
    chosen = [event for _, alike in sorted(events.items()) for event in _across_attributes(alike)[: MINI_EVENTS // 2]]
    orders = {
        (event, condition, ORDERS[(at + order) % 2])
        for at, event in enumerate(chosen)
        for condition, order in _MINI_ORDERS.items()
    }
    mini = [item for item in splits[LITE] if (item.cluster, item.facets["condition"], item.facets["order"]) in orders]
    return {LITE: splits[LITE], MINI: mini, TEST: splits[TEST]}


def _across_attributes(attribute_of: Mapping[str, str]) -> list[str]:
    """Shuffled, with one event of each attribute before a second of any."""
    shuffled = sorted(attribute_of, key=lambda event: digest([event]))
    attributes = [attribute_of[event] for event in shuffled]
    turns = {event: attributes[:at].count(attributes[at]) for at, event in enumerate(shuffled)}
    return sorted(shuffled, key=turns.__getitem__)


def is_scored(item: Item) -> bool:
    """A push event says nothing about the preference that T4 swaps in, so its key cannot be derived."""
    return not (item.facets["condition"] == T4 and item.facets["force"] == "push")


def item_in_order(
    facts: Mapping[str, Any], order: int, text: str, marks: tuple[Mark, ...], data: dict[str, Any]
) -> Item:
    """`facts` go by a record's field names."""
    options = facts["correct"], facts["distractor"]
    return Item(
        id=f"{facts['id']}_o{order}",
        family=facts["family"],
        cluster=f"{facts['attribute']}/{facts['event_id']}",
        facets={
            "condition": facts["condition"],
            "length": str(facts["n_turns"]),
            "position": f"{facts['event_pos']:g}",
            "framing": facts["setup_frame"],
            "force": facts["event_force"],
            "event_type": facts["event_type"],
            "attribute": facts["attribute"],
            "origin": facts["origin"],
            "wording": str(facts["realization"]),
            "order": ORDERS[order],
        },
        options=options[::-1] if order else options,
        gold=facts["correct"],
        text=text,
        marks=marks,
        twins="{}/{}/{}/{}/{}/{}/{}".format(*_setting(facts), order),
        data=data,
    )


def _both_orders(data: dict[str, Any]) -> list[Item]:
    event = data["event_text"]
    text, marks = _shown(data["setup_text"], event, event or user_turns(data)[evidence_turn(data) - 1])
    return [item_in_order(data, order, text, marks, data) for order in range(len(ORDERS))]


@lru_cache(maxsize=256)
def _shown(setup: str, event: str | None, evidence: str) -> tuple[str, tuple[Mark, ...]]:
    marks = Mark("Stated preference", setup), Mark("Evidence" if event else "No event: small talk instead", evidence)
    return " → ".join(filter(None, (setup, event))), marks
