"""A run's items: the filters, one page of the list, and the item that is open."""

from dataclasses import replace
from typing import Any

import numpy as np

from leaderboard.queries.breakdown import subtotal
from leaderboard.queries.calibration import confidences, stage_of
from leaderboard.queries.item_reading import Listed, listing_of
from leaderboard.queries.item_search import NOT_CORRECT, ORDERS, SCORED, SHARED, ItemFilter, find_items, snippets
from leaderboard.queries.options import spelled
from leaderboard.queries.results import Results
from leaderboard.queries.standings import Entry, standings_of
from leaderboard.queries.traces import traces_of
from leaderboard.tables.model import Column, Option, Table, TableRow
from leaderboard.tabs.item import open_item
from leaderboard.tabs.page import FACET_PARAM, Content, Options, Page
from submissions.store.tables import OUTCOMES

PAGE_ROWS = 25
MAX_EXPORT_ROWS = 5000
TRACE_PARAM = "t."
CONFIDENCE_BANDS = [(0.0, 0.6), (0.6, 0.8), (0.8, 0.95), (0.95, 1.0)]
CELL_LABELS = {
    "only_a": "A right, B wrong",
    "only_b": "B right, A wrong",
    "both": "Both right",
    "neither": "Both wrong",
    SHARED: "Scored in both",
}


def build(page: Page) -> Content:
    scope, address = page.scope, page.address
    a, b = page.subject(), page.chosen("other")
    wanted = _read_filter(page, b)
    positions = find_items(scope, a.run, wanted)
    listing = listing_of(scope)
    if page.chosen_rows:
        positions = positions[np.isin(positions, [listing.position_of(item_id) for item_id in page.chosen_rows])]

    item_id = address.text("item")
    opened = listing.position_of(item_id) if item_id else None
    found = np.flatnonzero(positions == opened)
    place = int(found[0]) if len(found) else None
    neighbours = {
        name: page.link(item=listing.at(positions[place + step]).id, page=None, twin=None)
        for name, step in (("previous", -1), ("next", 1))
        if place is not None and 0 <= place + step < len(positions)
    }
    listed = range(min(len(positions), MAX_EXPORT_ROWS) if page.exporting else len(positions))
    window = page.window(listed, PAGE_ROWS, showing=place)
    table = _table(page, a, b, [int(positions[at]) for at in window.members], wanted)
    if len(listed) < len(positions):
        table.notes.append(f"The first {len(listed):,} of {len(positions):,} items. `prefboard items` gives them all.")

    traces = traces_of(scope, a.run)
    values = {
        "a": a,
        "b": b,
        "wanted": wanted,
        "window": window,
        "outcomes": _outcome_options(page, a, wanted),
        "subtotals": [(entry, subtotal(scope, entry.run, positions)) for entry in (a, b) if entry],
        "stage": stage_of(a.run, wanted.scaled),
        "facets": [f for f in scope.card.all_facets if scope.index.varies(f.name) or f.name in wanted.where],
        "confidences": _band_options(wanted) if _has_confidence(scope.results(a.run)) else [],
        "band": " to ".join(map(repr, wanted.confidence or ())),
        "orders": list(ORDERS.items()),
        "cell_labels": list(CELL_LABELS.items()),
        "n_ranked": len(standings_of(scope).ranked),
        "traces": traces,
        "trace_options": {facet: _trace_options(page, a, wanted, facet) for facet in traces.facets},
        "filtered": wanted != ItemFilter(),
        "opened": None if opened is None else open_item(page, opened, [e for e in (a, b) if e], wanted.text),
        "place": place,
        "neighbours": neighbours,
    }
    return Content("items", values, [table])


def _read_filter(page: Page, other: Entry | None) -> ItemFilter:
    address, known = page.address, page.scope.index.values
    cell = address.choice("cell", CELL_LABELS)
    return ItemFilter(
        outcome=address.text("outcome"),
        where={facet: values for facet, values in address.prefixed(FACET_PARAM).items() if facet in known},
        confidence=address.band("confidence"),
        scaled=address.text("scaled") is not None,
        text=address.text("search"),
        versus=(other.run, cell) if other and cell else None,
        every_model_fails=address.text("all_fail") is not None,
        trace={facet: values[0] for facet, values in address.prefixed(TRACE_PARAM).items()},
        lost_at=address.whole("lost"),
        order=address.choice("order", ORDERS) or "suite",
    )


def _outcome_options(page: Page, a: Entry, wanted: ItemFilter) -> Options:
    """Each count is that of the list which the option opens, with the other filters as they are."""
    others, results = find_items(page.scope, a.run, replace(wanted, outcome=None)), page.scope.results(a.run)
    known = a.run.summary.outcomes
    counts = {name: int(results.having(name)[others].sum()) for name in OUTCOMES if name in known}
    outcomes = [(name, f"{name.replace('_', ' ')} ({count:,})") for name, count in counts.items()]
    scored = [(SCORED, "all that are scored")] if "unscored" in known else []
    return [*outcomes, (NOT_CORRECT, "anything but correct"), *scored]


def _trace_options(page: Page, a: Entry, wanted: ItemFilter, facet: str) -> Options:
    trace = {name: value for name, value in wanted.trace.items() if name != facet}
    others, traces = find_items(page.scope, a.run, replace(wanted, trace=trace)), traces_of(page.scope, a.run)
    return [(value, f"{value} ({traces.mask(facet, value)[others].sum():,})") for value in traces.facets[facet]]


def _band_options(wanted: ItemFilter) -> Options:
    bands = dict.fromkeys([*CONFIDENCE_BANDS, *filter(None, [wanted.confidence])])
    return [(f"{low!r} to {high!r}", f"{100 * low:.3g}% to {100 * high:.3g}%") for low, high in bands]


def _has_confidence(results: Results) -> bool:
    return not np.isnan(results.confidence).all()


def _table(page: Page, a: Entry, b: Entry | None, positions: list[int], wanted: ItemFilter) -> Table:
    scope, index, listing = page.scope, page.scope.index, listing_of(page.scope)
    facets = [f for f in scope.card.all_facets if page.exporting or f.name == (scope.card.twin_facet or "family")]
    columns = [Column("id", "ID")] if page.exporting else []
    columns += [
        Column("text", "Item"),
        *(Column(facet.name, facet.label) for facet in facets),
        *([Column("options", "Options", "option")] if listing.has_options else []),
        Column("gold", "Gold", "option"),
    ]
    sides = {"": a} if b is None else {"a_": a, "b_": b}
    results = {prefix: scope.results(entry.run) for prefix, entry in sides.items()}
    for prefix, side in results.items():
        name = prefix.upper().replace("_", ": ")
        columns.append(Column(f"{prefix}answer", f"{name}Pick", "option"))
        if _has_confidence(side):
            label = f"{name}Confidence{stage_of(sides[prefix].run, wanted.scaled)}"
            columns.append(Column(f"{prefix}confidence", label, "score", "The pick's probability."))
        columns.append(Column(f"{prefix}outcome", f"{name}Outcome", "outcome"))

    sure = {prefix: confidences(scope, entry.run, wanted.scaled) for prefix, entry in sides.items()}
    searched = wanted.text and not page.exporting
    found = dict(zip(positions, snippets(scope, a.run, positions, str(wanted.text)), strict=True)) if searched else {}
    rows = []
    for at in positions:
        listed = listing.at(at)
        cells: dict[str, Any] = {"id": listed.id, "text": listed.text, "gold": _option(listed.gold, listed)}
        cells["options"] = Option(
            ", ".join(listed.options), ", ".join(spelled(o, listed.options) for o in listed.options)
        )
        cells |= {facet.name: facet.values[index.codes[facet.name][at]] for facet in facets}
        for prefix, side in results.items():
            confidence = None if np.isnan(sure[prefix][at]) else float(sure[prefix][at])
            cells |= {f"{prefix}answer": _option(side.answer_at(at), listed), f"{prefix}outcome": side.outcome_at(at)}
            cells[f"{prefix}confidence"] = confidence
        links = {} if page.exporting else {"text": page.link(item=cells["id"], page=None, twin=None)}
        rows.append(TableRow(listed.id, cells, links, snippets={"text": snippet} if (snippet := found.get(at)) else {}))
    # CSV and JSON name a column by its key, which cannot say this.
    staged = [f"Confidence is{stage}." for stage in {stage_of(e.run, wanted.scaled) for e in sides.values()} if stage]
    return Table("items", "Items", columns, rows, list(sides.values()), staged if page.exporting else [])


def _option(stored: str | None, listed: Listed) -> Option | None:
    return None if stored is None else Option(stored, spelled(stored, listed.options))
