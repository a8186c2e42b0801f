"""One run's score by any facet against any other, and paired contrasts inside it."""

from collections.abc import Sequence
from math import ceil

from leaderboard.plots.scores import line_plot
from leaderboard.queries.breakdown import (
    HEADLINE,
    Cell,
    break_down,
    contrast,
    count_cells,
    describe_where,
    is_too_small,
    item_notes,
    selected,
    selections_of,
)
from leaderboard.queries.scope import Scope
from leaderboard.queries.small_groups import left_out, sift
from leaderboard.queries.standings import Entry
from leaderboard.tables.differences import paired_cells
from leaderboard.tables.model import Column, Table, TableRow
from leaderboard.tabs.page import Content, Page
from submissions.errors import quoted
from submissions.records.suite import Facet, Where

NO_FACET = "none"
DRAWINGS = {"heatmap": "Heatmap", "lines": "Lines"}
COLUMNS_ABREAST = 9  # a wider grid goes on underneath


def build(page: Page) -> Content:
    scope, card, address, subject = page.scope, page.scope.card, page.address, page.subject()
    selections = selections_of(card)
    selection = address.choice("among", selections) or HEADLINE
    n_values = {facet.name: count_cells(scope, subject.run, selection, facet.name) for facet in card.all_facets}
    rows, columns = _axes(page, subject, selection, n_values)
    axes = [facet for facet in (rows, columns) if facet]
    among = selected(card, selection, *(facet.name for facet in axes))
    every_cell = break_down(scope, subject.run, among, rows.name, columns.name if columns else None)
    sifted = sift(scope, every_cell, "cell")
    cells = sifted.shown

    def link(cell: Cell) -> str:
        return page.items_link(subject, cell.where)

    row_values = [value for value in rows.values if any(cell.row == value for cell in cells)]
    column_values = [v for v in columns.values if any(cell.column == v for cell in cells)] if columns else [None]
    for side in ("first", "second"):
        if (value := address.text(side) or "") not in row_values:
            why = "is left out" if any(cell.row == value for cell in every_cell) else "is not here"
            page.drop(side, f"Your own contrast is off, since the row {quoted(value)} {why}.")
    drawing = address.choice("draw", DRAWINGS) or "heatmap"
    steps = [str(value) for value in (column_values if columns else row_values)]
    values = {
        "subject": subject,
        "facets": [(f.name, f.label + " (one value here)" * (n_values[f.name] == 1)) for f in card.all_facets],
        "rows": rows,
        "columns": columns,
        "selections": [(name, label) for name, (label, _) in selections.items()],
        "selection": selection,
        "among": among,
        "drawings": list(DRAWINGS.items()),
        "drawing": drawing,
        "row_values": row_values,
        "column_values": column_values,
        "abreast": ceil(len(column_values) / ceil(len(column_values) / COLUMNS_ABREAST)) if cells else 1,
        "cells": {(cell.row, cell.column): cell for cell in cells},
        "cell_link": link,
        "one_value": _one_value_note(scope, axes, every_cell),
        "why_empty": " ".join(sifted.notes) or "This run has no scored item in this selection.",
        "lines": line_plot(cells, steps, (columns or rows).label, link) if drawing == "lines" else None,
    }
    table = Table(
        "breakdown",
        f"Breakdown by {' and '.join(axis.label.lower() for axis in axes)}",
        [
            *(Column(axis.name, axis.label) for axis in axes),
            *(Column("score", "Score", "estimate"), Column("n_items", "Items", "count")),
        ],
        [
            TableRow(
                f"{cell.row}/{cell.column}",
                {axes[-1].name: cell.column, rows.name: cell.row, "score": cell.estimate, "n_items": cell.n_items},
                {"n_items": link(cell)},
            )
            for cell in cells
        ],
        [subject],
        [*item_notes(scope, subject.run, among, selections[selection][1]), *sifted.notes, *_family_notes(scope, axes)],
    )
    return Content("breakdown", values, [table, _contrasts(page, subject, rows, among)])


def _axes(page: Page, subject: Entry, selection: str, n_values: dict[str, int]) -> tuple[Facet, Facet | None]:
    """Those that the address names. Any other is one that varies here, and the columns one that divides the rows."""
    card, facets = page.scope.card, {facet.name: facet for facet in page.scope.card.all_facets}
    varying = [name for name in facets if n_values[name] > 1] or ["family"]
    rows = page.address.choice("rows", facets) or (card.twin_facet if card.twin_facet in varying else varying[0])
    dividing = (
        name
        for name in sorted(varying, key=lambda name: not facets[name].ordered)
        if name != rows and count_cells(page.scope, subject.run, selection, rows, name) > n_values[rows]
    )
    across = page.address.choice("across", [NO_FACET, *facets]) or next(dividing, NO_FACET)
    return facets[rows], None if across == rows else facets.get(across)


def _one_value_note(scope: Scope, axes: Sequence[Facet], cells: Sequence[Cell]) -> str | None:
    """Why an axis does not divide the items."""
    seen = {axis.name: {cell.where[axis.name][0] for cell in cells} for axis in axes}
    single = {name: list(values) for name, values in seen.items() if len(values) == 1}
    if not single:
        return None
    note = f"These items do not differ in {' or '.join(single)}: for all of them, {describe_where(single)}."
    if any(not scope.index.varies(name) and len(scope.index.values[name]) > 1 for name in single):
        note += f" The split {scope.split} holds no other value. {scope.card.split(scope.split).description}"
    return f"{note} Choose another facet, selection or split."


def _family_notes(scope: Scope, axes: Sequence[Facet]) -> list[str]:
    return scope.family_notes if any(axis.name == "family" for axis in axes) else []


def _contrasts(page: Page, subject: Entry, facet: Facet, among: Where) -> Table:
    card = page.scope.card
    asked = []
    for planned in card.contrasts:
        first, second = card.metric(planned.first), card.metric(planned.second)
        asked.append((planned.question, first.label, second.label, (first.where or {}, second.where or {})))
    a, b = page.address.text("first"), page.address.text("second")
    if a and b and a != b and {a, b} <= set(facet.values):
        others = {name: values for name, values in among.items() if name != facet.name}
        question = f"Your own, by {facet.label.lower()}. Items: {describe_where(others)}"
        asked.append((question, a, b, ({**among, facet.name: [a]}, {**among, facet.name: [b]})))

    rows = []
    for question, first_label, second_label, (first_where, second_where) in asked:
        if pair := contrast(page.scope, subject.run, first_where, second_where):
            name = f"{first_label} − {second_label}"
            links = {"a": page.items_link(subject, first_where), "b": page.items_link(subject, second_where)}
            rows.append(TableRow(name, {"contrast": name, "question": question, **paired_cells(pair)}, links))
    columns = [
        *(Column("contrast", "Contrast"), Column("a", "First", "score"), Column("b", "Second", "score")),
        Column("delta", "Difference", "difference", "In points, with the 95% interval."),
        Column("p", "p", "p", "Two-sided, and not corrected for the other contrasts."),
        *(Column("n_items", "Items", "count"), Column("n_clusters", "Clusters", "count"), Column("question", "Asks")),
    ]
    n_small = sum(is_too_small(page.scope, subject.run, *sides) for *_, sides in asked)
    notes = [*left_out(page.scope, n_small, "contrast"), *(_family_notes(page.scope, [facet]) if a and b else [])]
    if n_empty := len(asked) - len(rows) - n_small:
        notes.append(f"{n_empty} contrast{' has' if n_empty == 1 else 's have'} a side with no scored item here.")
    return Table("contrasts", "Paired contrasts", columns, rows, [subject], notes)
