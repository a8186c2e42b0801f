"""A run's items: the filters, one page of the list, and the item that is open."""

from typing import Any

import numpy as np

from leaderboard.queries.breakdown import describe_weights, subtotal
from leaderboard.queries.calibration import confidences, stage_of
from leaderboard.queries.failures import FAILURE, failures_of
from leaderboard.queries.item_reading import Listed, listing_of
from leaderboard.queries.item_search import ORDERS, SCORED, SHARED, ItemFilter, find_items, snippets
from leaderboard.queries.options import spelled
from leaderboard.queries.results import Positions
from leaderboard.queries.standings import Entry, standings_of
from leaderboard.queries.traces import traces_of
from leaderboard.tables.model import Column, Option, Table, TableRow
from leaderboard.tabs.item import open_item
from leaderboard.tabs.item_filters import (
    CELL_LABELS,
    band_options,
    failure_options,
    has_confidence,
    outcome_options,
    read_filter,
    trace_options,
)
from leaderboard.tabs.page import Content, Page

PAGE_ROWS = 25
MAX_EXPORT_ROWS = 5000


def build(page: Page) -> Content:
    scope, address = page.scope, page.address
    a = page.subject()
    b = page.rival(a)
    wanted = read_filter(page, a, b)
    positions = find_items(scope, a.run, wanted)
    listing = listing_of(scope)
    if page.chosen_rows:
        positions = positions[np.isin(positions, [listing.position_of(item_id) for item_id in page.chosen_rows])]

    item_id = address.text("item")
    opened = listing.position_of(item_id) if item_id else None
    # A twin need not be in the list. The reader then keeps the place of the item from which it was reached.
    listed_id = item_id and (address.text("via") or item_id)
    place = _place_of(page, positions, listed_id)
    neighbours = {
        name: page.link(item=listing.at(positions[place + step]).id, page=None, twin=None, via=None)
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
        "outcomes": outcome_options(page, a, wanted),
        "failure_options": failure_options(page, a, wanted),
        "weights": describe_weights(scope.card),
        "subtotals": [(entry, subtotal(scope, entry.run, positions)) for entry in _worth_scoring(a, b, wanted)],
        "stage": stage_of(a.run, wanted.scaled),
        "facets": [f for f in scope.card.all_facets if scope.index.varies(f.name) or f.name in wanted.where],
        "confidences": band_options(wanted) if has_confidence(scope.results(a.run)) else [],
        "band": " to ".join(map(repr, wanted.confidence or ())),
        "orders": list(ORDERS.items()),
        "cell_labels": list(CELL_LABELS.items()),
        "n_ranked": len(standings_of(scope).ranked),
        "traces": traces,
        "trace_options": {facet: trace_options(page, a, wanted, facet) for facet in traces.facets},
        "filtered": wanted != ItemFilter(),
        "opened": None if opened is None else open_item(page, opened, [e for e in (a, b) if e], wanted.text),
        "place": place,
        "listed_id": listed_id,
        "neighbours": neighbours,
    }
    return Content("items", values, [table])


def _worth_scoring(a: Entry, b: Entry | None, wanted: ItemFilter) -> list[Entry]:
    """A run's score on items that were picked by its own outcomes says nothing."""
    if wanted.every_model_fails or (wanted.versus and wanted.versus[1] != SHARED):
        return []
    by_outcome = wanted.lost_at is not None or wanted.failures or (wanted.outcome or SCORED).casefold() != SCORED
    return [entry for entry in (None if by_outcome else a, b) if entry]


def _place_of(page: Page, positions: Positions, item_id: str | None) -> int | None:
    if not item_id:
        return None
    found = np.flatnonzero(positions == listing_of(page.scope).position_of(item_id))
    return int(found[0]) if len(found) else None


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
        if has_confidence(side):
            label = f"{name}Confidence{stage_of(sides[prefix].run, wanted.scaled)}"
            columns.append(Column(f"{prefix}confidence", label, "score", "The pick's probability."))
        columns.append(Column(f"{prefix}outcome", f"{name}Outcome", "outcome"))
        if side.partly_right.any():
            columns.append(Column(f"{prefix}credit", f"{name}Credit", "score", "The item's own score."))
    if page.exporting:
        columns += [Column(prefix + FAILURE, f"{prefix.upper().replace('_', ': ')}Failure") for prefix in sides]

    sure = {prefix: confidences(scope, entry.run, wanted.scaled) for prefix, entry in sides.items()}
    failures = {prefix: failures_of(scope, entry.run) for prefix, entry in sides.items()}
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
            cells[prefix + FAILURE] = getattr(failures[prefix].at(at), "name", None)
            cells[f"{prefix}credit"] = float(side.num[at] / side.den[at]) if side.den[at] else None
        links = {} if page.exporting else {"text": page.link(item=cells["id"], page=None, twin=None, via=None)}
        rows.append(TableRow(listed.id, cells, links, snippets={"text": snippet} if (snippet := found.get(at)) else {}))
    # CSV and JSON name a column by its key, which cannot say this.
    staged = [f"Confidence is{stage}." for stage in {stage_of(e.run, wanted.scaled) for e in sides.values()} if stage]
    return Table("items", "Items", columns, rows, list(sides.values()), staged if page.exporting else [])


def _option(stored: str | None, listed: Listed) -> Option | None:
    return None if stored is None else Option(stored, spelled(stored, listed.options))
