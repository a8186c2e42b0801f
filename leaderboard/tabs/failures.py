"""How a suite's entrants fail: the kinds of their mistakes, the hardest clusters, and what the operator should see."""

from collections.abc import Sequence

from leaderboard.queries.failures import counts_of, kinds_of
from leaderboard.queries.hardest import FEWEST_STRONG, Cluster, Doubts, doubted_items, hardest_clusters
from leaderboard.queries.item_reading import listing_of
from leaderboard.queries.options import spelled
from leaderboard.queries.standings import Entry
from leaderboard.tables.model import Column, Table, TableRow
from leaderboard.tables.standings import RUN
from leaderboard.tabs.page import Content, Page
from submissions.queue.item_notes import ItemNotes

PAGE_ROWS = 15


def build(page: Page) -> Content:
    scope, subject = page.scope, page.subject()
    entrants = [entry for entry in page.entries if entry.kind != "baseline" and scope.has_rows(entry.run)]
    windows = {"kinds": page.window(page.listed(entrants, "kinds"), PAGE_ROWS)}
    tables, doubts, notes = [_kinds_table(page, windows["kinds"].members)], None, []
    values = {"subject": subject, "windows": windows, "fewest_strong": FEWEST_STRONG}
    if page.shows_items:
        values["clusters"] = clusters = page.window(hardest_clusters(scope), PAGE_ROWS, "clusters")
        tables.append(_clusters_table(page, subject, clusters.members))
    if not page.board.for_visitors:
        doubts = doubted_items(scope)
        values["doubted"] = doubted = page.window(doubts.positions.tolist(), PAGE_ROWS, "doubted")
        tables.append(_doubts_table(page, doubts, doubted.members))
        notes = [note for note in ItemNotes(page.board.store).all() if note.suite == scope.card.key]
    return Content("failures", values | {"doubts": doubts, "notes": notes}, tables)


def _kinds_table(page: Page, entries: Sequence[Entry]) -> Table:
    counts = [{kind.name: n for kind, n in counts_of(page.scope, entry.run)} for entry in entries]
    kinds = [kind for kind in kinds_of(page.scope.card) if any(kind.name in own for own in counts)]
    rows = [
        TableRow(
            entry.run.id,
            {"run": entry, "n_failed": sum(own.values()), **{f"n_{k.name}": own.get(k.name, 0) for k in kinds}},
            {f"n_{name}": page.items_link(entry, {}, failure=name, outcome=None) for name in own},
        )
        for entry, own in zip(entries, counts, strict=True)
    ]
    columns = [RUN, Column("n_failed", "Not right", "count", "Among all of the run's scored items.")]
    columns += [Column(f"n_{kind.name}", kind.label, "count", kind.description) for kind in kinds]
    return Table("kinds", "Kinds of failure", columns, rows, notes=[f"{k.label}: {k.description}" for k in kinds])


def _clusters_table(page: Page, subject: Entry, clusters: Sequence[Cluster]) -> Table:
    card, listing = page.scope.card, listing_of(page.scope)
    columns = [
        Column("cluster", card.cluster_unit.capitalize(), "name"),
        Column("text", "One of its items"),
        Column("mean", "Mean score", "score", "Over the ranked runs, on its headline items."),
        Column("best", "Best score", "score"),
        Column("n_below_chance", "Runs below chance", "count"),
        Column("n_items", "Items", "count"),
    ]
    rows = [
        TableRow(
            cluster.name,
            {**vars(cluster), "cluster": cluster.name, "text": listing.at(cluster.position).text},
            {"cluster": page.items_link(subject, card.headline.where, cluster=cluster.name)},
        )
        for cluster in clusters
    ]
    note = f"One {card.cluster_unit} has few items, so some are at the top by luck, and these scores have no intervals."
    return Table("clusters", f"The hardest {card.cluster_unit}s", columns, rows, notes=[note])


def _doubts_table(page: Page, doubts: Doubts, positions: Sequence[int]) -> Table:
    rows = []
    for at in positions:
        listed, first = listing_of(page.scope).at(at), doubts.strong[0]
        answer = page.scope.results(first.run).answer_at(at) or ""
        cells = {"id": listed.id, "text": listed.text}
        cells |= {"gold": spelled(listed.gold, listed.options), "answer": spelled(answer, listed.options)}
        rows.append(TableRow(listed.id, cells, {"text": page.run_link(first, "items", item=listed.id)}))
    columns = [Column("text", "Item"), Column("gold", "Key"), Column("answer", "Their answer")]
    columns = [Column("id", "ID"), *columns] if page.exporting else columns
    return Table("doubted", "Keys that the strong entrants dispute", columns, rows, doubts.strong)
