"""Turns records into items: one for each order of the options."""

from collections.abc import Sequence

from eval_backend.benchmarks.event.conversation import evidence_turn, user_turns
from eval_backend.benchmarks.event.records import T4, EventRecord
from submissions.records.suite import LITE, TEST, Where
from submissions.tables import Item, Mark

REFERENCE_CELL: Where = {"length": ["4"], "position": ["0.6"], "framing": ["requirement"]}
ORDERS = ("gold first", "gold second")


def to_items(records: Sequence[EventRecord]) -> list[Item]:
    """Sorted so that prompts with a common beginning are neighbours, and a file's own order counts for nothing."""
    ordered = sorted(records, key=lambda record: (*_setting(record), record.condition, record.id))
    return [item for record in ordered for item in _both_orders(record)]


def with_lite(items: Sequence[Item]) -> dict[str, Sequence[Item]]:
    cell = {**REFERENCE_CELL, "wording": ["0"]}
    lite = [item for item in items if all(item.facets[facet] in values for facet, values in cell.items())]
    return {LITE: lite, TEST: items} if lite else {TEST: items}


def is_scored(item: Item) -> bool:
    """A push event says nothing about the preference that T4 swaps in, so its key cannot be derived."""
    return not (item.facets["condition"] == T4 and item.facets["force"] == "push")


def _setting(record: EventRecord) -> tuple[str, str, int, float, str, int]:
    return record.attribute, record.event_id, record.realization, record.event_pos, record.setup_frame, record.n_turns


def _both_orders(record: EventRecord) -> list[Item]:
    data = dict(vars(record))
    evidence = user_turns(data)[evidence_turn(data) - 1]
    marks = (
        Mark("Stated preference", record.setup_text),
        Mark("Evidence" if record.event_text else "No event: small talk instead", evidence),
    )
    facets = {
        "condition": record.condition,
        "length": str(record.n_turns),
        "position": f"{record.event_pos:g}",
        "framing": record.setup_frame,
        "force": record.event_force,
        "event_type": record.event_type,
        "attribute": record.attribute,
        "origin": record.origin,
        "wording": str(record.realization),
    }
    options = record.correct, record.distractor
    text = " → ".join(filter(None, (record.setup_text, record.event_text)))
    setting = "/".join(map(str, _setting(record)))
    return [
        Item(
            id=f"{record.id}_o{order}",
            family=record.family,
            cluster=f"{record.attribute}/{record.event_id}",
            facets={**facets, "order": order_name},
            options=options[::-1] if order else options,
            gold=record.correct,
            text=text,
            marks=marks,
            twins=f"{setting}/{order}",
            data=data,
        )
        for order, order_name in enumerate(ORDERS)
    ]
