"""Turns records into items: one for each order of the options."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

from eval_backend.benchmarks.event.conversation import evidence_turn, user_turns
from eval_backend.benchmarks.event.records import T4, EventRecord
from submissions.records.suite import LITE, TEST, Where
from submissions.store.tables import Item, Mark

REFERENCE_CELL: Where = {"length": ["4"], "position": ["0.6"], "framing": ["requirement"]}
ORDERS = ("gold first", "gold second")
_setting = itemgetter("attribute", "event_id", "realization", "event_pos", "setup_frame", "n_turns")


def to_items(records: Sequence[EventRecord]) -> list[Item]:
    """Sorted so that prompts with a common beginning are neighbours, and a file's own order counts for nothing."""
    ordered = sorted(records, key=lambda record: (*_setting(vars(record)), record.condition, record.id))
    return [item for record in ordered for item in _both_orders(record)]


def with_lite(items: Sequence[Item]) -> dict[str, Sequence[Item]]:
    cell = {**REFERENCE_CELL, "wording": ["0"]}
    lite = [item for item in items if all(item.facets[facet] in values for facet, values in cell.items())]
    return {LITE: lite, TEST: items} if lite else {TEST: items}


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
        twins="/".join(map(str, (*_setting(facts), order))),
        data=data,
    )


def _both_orders(record: EventRecord) -> list[Item]:
    data = dict(vars(record))
    evidence = user_turns(data)[evidence_turn(data) - 1]
    marks = (
        Mark("Stated preference", record.setup_text),
        Mark("Evidence" if record.event_text else "No event: small talk instead", evidence),
    )
    text = " → ".join(filter(None, (record.setup_text, record.event_text)))
    return [item_in_order(data, order, text, marks, data) for order in range(len(ORDERS))]
