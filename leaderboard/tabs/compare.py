"""Two runs, one run against all others, or all pairs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

from leaderboard.large_changes import TITLE, large_changes
from leaderboard.queries.comparison import CELLS, Paired, against_all, compare, compare_parts, why_not_compared
from leaderboard.queries.failures import compare_kinds
from leaderboard.queries.item_search import SHARED
from leaderboard.queries.standings import Entry, Standings, filter_entries, standings_of
from leaderboard.stats import ALPHA
from leaderboard.tables.differences import paired_cells
from leaderboard.tables.model import Column, Table, TableRow
from leaderboard.tables.standings import RUN, entry_cells, headline_columns
from leaderboard.tabs.page import Content, Page
from leaderboard.verdicts import called, verdict
from submissions.records.suite import Where

SHOWS = {"pair": "Two runs", "all": "One against all", "matrix": "All pairs"}
PAGE_ROWS = 30
MATRIX_SIDE = 20
MAX_MATRIX_EXPORT = 250  # runs, whose pairs make 31,125 rows
_DIFFERENCE = Column("delta", "A − B", "difference", "In points, with the paired 95% interval.")
_P = Column("p", "p", "p", "Two-sided, for this comparison alone.")
_ITEMS = Column("n_items", "Items", "count", "The scored items that both runs have.")


def build(page: Page) -> Content:
    show = page.address.choice("show", SHOWS) or "pair"
    content = {"pair": _pair, "all": _against_all, "matrix": _matrix}[show](page)
    return Content(content.template, {"show": show, "shows": SHOWS, **content.values}, content.tables)


def _pair(page: Page) -> Content:
    scope, card, a = page.scope, page.scope.card, page.subject()
    rivals = [entry for entry in page.entries if entry.run.id != a.run.id and entry.run.has_rows]
    b = page.rival(a, min(rivals, key=lambda entry: entry.score.rank is None, default=None))
    result = compare(scope, a.run, b.run, page.seed) if b else None
    if b is None or result is None:
        return Content(
            "compare_pair", {"a": a, "b": b, "result": None, "why": b and why_not_compared(scope, a.run, b.run)}
        )
    parts = compare_parts(scope, a.run, b.run, page.seed)

    def row(label: str, pair: Paired, where: Where) -> TableRow:
        links = {"part": page.items_link(a, where, other=b.run.id, cell=SHARED)}
        return TableRow(label, {"part": label, **paired_cells(pair)}, links)

    rows = [
        row(card.headline.label, result.headline, card.headline.where),
        *(row(m.label, parts.metrics[m.name], m.where or {}) for m in card.metrics if m.name in parts.metrics),
        *(
            row(f"Family: {scope.family_label(n)}", pair, {**card.headline.where, "family": [n]})
            for n, pair in parts.families.items()
        ),
    ]
    columns = [
        *(Column("part", "Score on"), Column("a", "A", "score"), Column("b", "B", "score"), _DIFFERENCE, _P),
        Column("p_one_sided", "p, A > B", "p", "One-sided: small when A is the better."),
        *(_ITEMS, Column("n_clusters", "Clusters", "count")),
    ]
    notes = [
        f"A is {called(a, b)}, and B is {called(b, a)}.",
        "Only the first row is the planned test. The others are not corrected for being many.",
        *parts.notes,
        *scope.family_notes,
    ]
    values = {
        "a": a,
        "b": b,
        "result": result,
        "verdict": verdict(a, b, result.headline),
        "large_changes": large_changes(scope, a, b, parts),
        "large_changes_title": TITLE,
        "overlap": _why_ranks_overlap(page, a, b, result.headline),
        "cell_links": {cell: page.items_link(a, card.headline.where, other=b.run.id, cell=cell) for cell in CELLS},
    }
    table = Table("differences", "Paired differences", columns, rows, [a, b], notes, page.seed)
    return Content("compare_pair", values, [table, _kinds_table(page, a, b)])


def _kinds_table(page: Page, a: Entry, b: Entry) -> Table:
    def link(entry: Entry, other: Entry, kind: str) -> str:
        return page.items_link(entry, {}, failure=kind, outcome=None, other=other.run.id, cell=SHARED)

    rows = [
        TableRow(
            gap.kind.name,
            {"kind": gap.kind.label, "n_a": gap.counts[0], "n_b": gap.counts[1], **paired_cells(gap.shares)},
            {"n_a": link(a, b, gap.kind.name), "n_b": link(b, a, gap.kind.name)},
        )
        for gap in compare_kinds(page.scope, a.run, b.run, page.seed)
    ]
    columns = [Column("kind", "Kind", "sentence"), Column("n_a", "In A", "count"), Column("n_b", "In B", "count")]
    columns += [Column("a", "A, % of items", "score"), Column("b", "B, % of items", "score"), _DIFFERENCE, _P]
    note = "Over all the items that both were scored on, pooled. These tests are not corrected for being many."
    return Table("kinds", "How each of them fails", columns, rows, [a, b], [note], page.seed)


def _why_ranks_overlap(page: Page, a: Entry, b: Entry, pair: Paired) -> str | None:
    standings = standings_of(page.scope)
    places = [standings.ranked.get(entry.run.id) for entry in (a, b)]
    if pair.difference.p >= ALPHA or None in places or not (standings.ranking and a.score.rank and b.score.rank):
        return None
    if max(a.score.rank[0], b.score.rank[0]) > min(a.score.rank[1], b.score.rank[1]):
        return None
    if standings.ranking.p([standings.ranked[a.run.id]], [standings.ranked[b.run.id]]).item() < ALPHA:
        return "Their rank ranges overlap all the same, because other runs cannot be told apart from either of them."
    if standings.shared is not None and pair.n_items > a.score.n_headline:
        return "Their rank ranges overlap all the same, because ranks use only the fewer items that all runs share."
    return (
        f"Their rank ranges overlap all the same, because those must hold for all {len(standings.ranked)} ranked runs "
        "at once, which takes more evidence than one pair does."
    )


def _against_all(page: Page) -> Content:
    a = page.subject()
    results = against_all(page.scope, a.run)
    others = filter_entries([e for e in page.entries if e.run.id in results], page.address.text("search"))
    window = page.window(page.listed(others, "against-all"), PAGE_ROWS)
    rows = []
    for b in window.members:
        pair, adjusted = results[b.run.id]
        reading = (
            "could be noise" if adjusted >= ALPHA else "A is ahead" if pair.difference.delta > 0 else "A is behind"
        )
        cells = {**entry_cells(b), **paired_cells(pair), "p_holm": adjusted, "reading": reading}
        rows.append(TableRow(b.run.id, cells, {"reading": page.run_link(a, "compare", other=b.run.id)}))
    # Where a pair shares only some items, its difference is not that of the two headline scores.
    uneven = any(
        abs(row.cells["a"] - (a.value or 0)) + abs(row.cells["b"] - (row.cells["run"].value or 0)) > 1e-9
        for row in rows
    )
    on_shared = [Column(side, f"{side.upper()}, shared items", "score") for side in "ab" if uneven]
    columns = [
        *(RUN, *headline_columns(page.scope.card), *on_shared, _DIFFERENCE, _P),
        *(Column("p_holm", "Holm p", "p", "Corrected for all the comparisons."), Column("reading", "Verdict"), _ITEMS),
    ]
    note = f"A is {a.name}. Holm's correction covers all {len(results)} comparisons, whatever is filtered out."
    table = Table("against-all", "One run against all others", columns, rows, [a], [note])
    return Content("compare_all", {"a": a, "window": window}, [table])


def _matrix(page: Page) -> Content:
    standings = standings_of(page.scope)
    ranked = [entry for entry in page.entries if entry.run.id in standings.ranked]
    notes = list(standings.notes)
    if page.exporting and len(ranked) > MAX_MATRIX_EXPORT:
        notes.append(
            f"The pairs among the first {MAX_MATRIX_EXPORT} of {len(ranked):,} runs. Each p still allows for all pairs."
        )
        ranked = ranked[:MAX_MATRIX_EXPORT]
    pairs = page.window(list(combinations(ranked if page.exporting else [], 2)), PAGE_ROWS).members
    down, across = page.window(ranked, MATRIX_SIDE), page.window(ranked, MATRIX_SIDE, "across")
    cell = _matrix_cells(standings, down.members, across.members)

    scores = headline_columns(page.scope.card)
    columns = []
    for side in "ab":
        columns.append(Column(side, side.upper(), "run"))
        columns += [replace(c, key=f"{side}_{c.key}", label=f"{side.upper()}: {c.label}") for c in scores]
    columns += [Column("delta", "A − B", "score"), Column("p_simultaneous", "p, all pairs at once", "p")]

    def side_cells(side: str, entry: Entry) -> dict[str, object]:
        cells = {"score": entry.score.estimate, **entry.pinned}
        return {side: entry, **{f"{side}_{key}": value for key, value in cells.items()}}

    rows = [TableRow(f"{a.run.id}-{b.run.id}", side_cells("a", a) | side_cells("b", b) | cell(a, b)) for a, b in pairs]
    table = Table("all-pairs", "All pairs", columns, rows, notes=notes)
    return Content("compare_matrix", {"down": down, "across": across, "cell": cell, "alpha": ALPHA}, [table])


def _matrix_cells(
    standings: Standings, down: Sequence[Entry], across: Sequence[Entry]
) -> Callable[[Entry, Entry], dict[str, float]]:
    rows, columns = ({entry.run.id: at for at, entry in enumerate(side)} for side in (down, across))
    places = [[standings.ranked[run_id] for run_id in side] for side in (rows, columns)]
    ranking = standings.ranking
    figures = {"delta": ranking.delta(*places), "p_simultaneous": ranking.p(*places)} if ranking else {}
    return lambda a, b: {name: float(table[rows[a.run.id], columns[b.run.id]]) for name, table in figures.items()}
