"""Does a run beat chance, and the best trivial rule?"""

from typing import Any

from leaderboard.queries.comparison import compare
from leaderboard.queries.item_search import NOT_CORRECT, SHARED
from leaderboard.queries.shortcuts import Margins, likeness, margins, n_scored, shortcuts_of
from leaderboard.queries.small_groups import left_out, sift, too_few
from leaderboard.queries.standings import Entry, entry_for, standings_of
from leaderboard.tables.model import Column, Table, TableRow
from leaderboard.tables.standings import RUN, entry_cells, headline_columns
from leaderboard.tabs.page import Content, Page

PAGE_ROWS = 15
_OVER_CHANCE = Column("over_chance", "Over chance", "difference", "In points, with the 95% interval.")
_OVER_SHORTCUTS = [
    Column("over_best", "Over best shortcut", "difference", "Paired, and widened for the pick of the best of several."),
    Column("best", "Best shortcut"),
    Column("verdict", "Verdict"),
]


def build(page: Page) -> Content:
    scope, subject = page.scope, page.subject()
    runs = [entry for entry in page.entries if entry.kind != "baseline" and entry.run.has_rows]
    window = page.window(page.listed(runs, "margins", is_first=False), PAGE_ROWS)
    rows = [
        TableRow(
            entry.run.id,
            {**entry_cells(entry), **_margin_cells(margins(scope, entry.run))},
            {"verdict": page.run_link(entry, "shortcuts")},
        )
        for entry in window.members
    ]
    columns = [RUN, *headline_columns(scope.card), *_margin_columns(page)]
    everyone = Table("margins", "Every run against the shortcuts", columns, rows, notes=standings_of(scope).notes)
    values = {"subject": subject, "overall": margins(scope, subject.run), "window": window}
    return Content("shortcuts", values, [_by_family(page, subject), _by_shortcut(page, subject), everyone])


def _margin_columns(page: Page) -> list[Column]:
    """A trivial score of 0 is no level of chance: any guess is over it."""
    return [_OVER_CHANCE, *_OVER_SHORTCUTS] if page.scope.chance else _OVER_SHORTCUTS


def _margin_cells(found: Margins | None) -> dict[str, Any]:
    if found is None:
        return {}
    best = found.best.manifest.model if found.best else None
    return {"over_chance": found.over_chance, "over_best": found.over_best, "best": best, "verdict": found.verdict}


def _by_family(page: Page, subject: Entry) -> Table:
    card = page.scope.card
    rows = []
    for number, name in [(None, "All families"), *enumerate(card.families)]:
        if found := margins(page.scope, subject.run, number):
            where = card.headline.where if number is None else {**card.headline.where, "family": [name]}
            cells = {"family": page.scope.family_label(name), "score": found.score, **_margin_cells(found)}
            rows.append(TableRow(name, cells, {"family": page.items_link(subject, where)}))
    columns = [Column("family", "Family"), Column("score", card.headline.label, "score"), *_margin_columns(page)]
    n_small = sum(too_few(page.scope, n_scored(page.scope, subject.run, n)) for n in [None, *range(len(card.families))])
    notes = [*left_out(page.scope, n_small, "row"), *page.scope.family_notes]
    return Table("families", "Margins by family", columns, rows, [subject], notes)


def _by_shortcut(page: Page, subject: Entry) -> Table:
    scope = page.scope
    others = [shortcut for shortcut in shortcuts_of(scope) if shortcut.id != subject.run.id]
    sifted = sift(scope, filter(None, (likeness(scope, subject.run, shortcut) for shortcut in others)), "shortcut")
    rows = []
    for found in sifted.shown:
        shortcut = found.shortcut
        entry = entry_for(scope, shortcut)
        cells: dict[str, Any] = {
            "agreement": found.agreement,
            "where_it_fails": found.where_it_fails,
            "n_failed": found.n_failed,
        }
        pair = compare(scope, subject.run, shortcut)
        cells |= {"lead": pair.headline.difference if pair else None, "n_shared": found.n_items}
        where = scope.card.headline.where
        link = page.items_link(entry, where, outcome=NOT_CORRECT, other=subject.run.id, cell=SHARED)
        rows.append(TableRow(shortcut.id, {**entry_cells(entry), **cells}, {"n_failed": link}))
    columns = [
        *(Column("run", "Shortcut", "run"), *headline_columns(scope.card)),
        Column("n_shared", "Items", "count", "The headline items that both answer. Some shortcuts skip items."),
        Column("lead", "Run − shortcut", "difference", "Paired on those items, for this shortcut alone."),
        Column("agreement", "Agreement", "score", "How often the run gives the same answer, on headline items."),
        Column("where_it_fails", "Run, where it fails", "estimate", "The run's score on the items that it fails."),
        Column("n_failed", "Items it fails", "count", "Those that the shortcut does not get wholly right."),
    ]
    notes = [*sifted.notes, *left_out(scope, sum(too_few(scope, found.n_failed) for found in sifted.shown), "score")]
    return Table("agreement", "Likeness to each shortcut", columns, rows, [subject], notes)
