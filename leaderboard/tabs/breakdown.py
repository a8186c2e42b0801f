"""One run's score by any facet against any other, and paired contrasts inside it."""

from leaderboard.plots.scores import line_plot
from leaderboard.queries.breakdown import Cell, break_down, contrast
from leaderboard.queries.scope import MIN_GATED_ITEMS
from leaderboard.queries.standings import Entry
from leaderboard.tables.differences import paired_cells
from leaderboard.tables.model import Column, Table, TableRow
from leaderboard.tabs.page import Content, Page
from submissions.records.suite import Facet, Where

HEADLINE, EVERYTHING, NO_FACET = "headline", "all", "none"
DRAWINGS = {"heatmap": "Heatmap", "lines": "Lines"}


def build(page: Page) -> Content:
    scope, card, address, subject = page.scope, page.scope.card, page.address, page.subject()
    facets = {facet.name: facet for facet in card.all_facets}
    varying = [name for name in facets if scope.index.varies(name)] or ["family"]
    rows = facets[address.choice("rows", facets) or (card.twin_facet if card.twin_facet in varying else varying[0])]
    by_default = [name for name in varying if facets[name].ordered] + varying
    across = address.choice("across", [NO_FACET, *facets]) or next((n for n in by_default if n != rows.name), NO_FACET)
    columns = None if across == rows.name else facets.get(across)

    selections = {m.name: (f"{m.label} items", m.where) for m in card.metrics if m.where is not None}
    selections = {HEADLINE: ("Headline items", card.headline.where), EVERYTHING: ("All items", {}), **selections}
    selection = address.choice("among", selections) or HEADLINE
    among: Where = selections[selection][1]
    if selection == HEADLINE:
        # A facet on an axis shows all its values, also those that the headline leaves out.
        among = {facet: values for facet, values in among.items() if facet not in (rows.name, across)}
    cells = scope.shown(break_down(scope, subject.run, among, rows.name, columns.name if columns else None))

    def link(cell: Cell) -> str:
        return page.items_link(subject, cell.where)

    row_values = [value for value in rows.values if any(cell.row == value for cell in cells)]
    column_values = [v for v in columns.values if any(cell.column == v for cell in cells)] if columns else [None]
    drawing = address.choice("draw", DRAWINGS) or "heatmap"
    steps = [str(value) for value in (column_values if columns else row_values)]
    values = {
        "subject": subject,
        "facets": [(facet.name, facet.label) for facet in facets.values()],
        "rows": rows,
        "columns": columns,
        "selections": [(name, label) for name, (label, _) in selections.items()],
        "selection": selection,
        "among": among,
        "drawings": list(DRAWINGS.items()),
        "drawing": drawing,
        "row_values": row_values,
        "column_values": column_values,
        "cells": {(cell.row, cell.column): cell for cell in cells},
        "cell_link": link,
        "lines": line_plot(cells, steps, (columns or rows).label, link) if drawing == "lines" else None,
    }
    axes = [Column(facet.name, facet.label) for facet in (rows, columns) if facet]
    table = Table(
        "breakdown",
        f"Breakdown by {' and '.join(axis.label.lower() for axis in axes)}",
        [*axes, Column("score", "Score", "estimate"), Column("n_items", "Items", "count")],
        [
            TableRow(
                f"{cell.row}/{cell.column}",
                {across: cell.column, rows.name: cell.row, "score": cell.estimate, "n_items": cell.n_items},
                {"n_items": link(cell)},
            )
            for cell in cells
        ],
        [subject],
        [
            f"Items: {describe_where(among)}. Each score is a mean over the families that have such items.",
            *_caveats(page, rows, columns),
        ],
    )
    return Content("breakdown", values, [table, _contrasts(page, subject, rows, among)])


def _caveats(page: Page, *axes: Facet | None) -> list[str]:
    scope = page.scope
    why = "This split is secret" if scope.card.fresh_of else "This suite is gated"
    hidden = f"{why}, so cells of under {MIN_GATED_ITEMS} items are left out."
    by_family = any(axis and axis.name == "family" for axis in axes)
    return [*([hidden] if scope.board.withholds(scope.card) else []), *(scope.family_notes if by_family else [])]


def describe_where(where: Where) -> str:
    return "; ".join(f"{facet} is {' or '.join(values)}" for facet, values in where.items()) or "all"


def _contrasts(page: Page, subject: Entry, facet: Facet, among: Where) -> Table:
    card = page.scope.card
    asked = []
    for planned in card.contrasts:
        first, second = card.metric(planned.first), card.metric(planned.second)
        asked.append((planned.question, first.label, second.label, first.where or {}, second.where or {}))
    a, b = page.address.text("first"), page.address.text("second")
    if a and b and a != b and {a, b} <= set(facet.values):
        others = {name: values for name, values in among.items() if name != facet.name}
        question = f"Your own, by {facet.label.lower()}. Items: {describe_where(others)}"
        asked.append((question, a, b, {**among, facet.name: [a]}, {**among, facet.name: [b]}))

    rows = []
    for question, first_label, second_label, first_where, second_where in asked:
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
    notes = page.scope.family_notes if facet.name == "family" and a and b else []
    return Table("contrasts", "Paired contrasts", columns, rows, [subject], notes)
