"""Tables as files: one from any view, or every leaderboard into a folder."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from leaderboard.queries.board import Board
from leaderboard.queries.scope import open_scope
from leaderboard.tables.export import FORMATS, citation_facts
from leaderboard.tabs import LEADERBOARD, TABS
from leaderboard.tabs.address import Address
from leaderboard.tabs.page import Export, Page
from submissions.errors import InputError, pick_name, quoted


class Download(NamedTuple):
    name: str
    media_type: str
    text: str


def export_table(board: Board, query: str, board_url: str, max_rows: int | None = None) -> Download:
    """The address of a view, plus `format`, a `table` if it has several, and a `row` for each one chosen.

    Raises ManyRows, at little cost, for a list longer than `max_rows`.
    """
    asked = Address.parse(query)
    extension, chosen = asked.choice("format", FORMATS) or "csv", set(asked.many("row"))
    export = Export(asked.text("table"), chosen, max_rows)
    page = Page(board, asked.changed(format=None, table=None, row=None, page=None), export=export)
    content = TABS[asked.choice("tab", TABS) or LEADERBOARD].build(page)
    tables = {table.name: table for table in content.tables}
    table = tables[pick_name(asked.text("table") or next(iter(tables), ""), tables, "This view has no table")]
    if chosen:
        if unknown := chosen - {row.id for row in table.rows}:
            raise InputError(f"This table has no row {quoted(min(unknown))}. Reload the page and choose again.")
        table = replace(table, rows=[row for row in table.rows if row.id in chosen])
    pin = {"runs": ",".join(row.id for row in table.rows)} if chosen and table.name == LEADERBOARD else {}
    scopes = [page.scope] if content.scopes is None else content.scopes
    facts = citation_facts(table, scopes, f"{board_url}/{page.permalink(**pin)}")
    place = [facts["suite"], facts["split"], facts["mode"]] if content.scopes is None else [facts["split"]]
    name = f"prefboard-{'-'.join(place)}-{table.name}.{extension}"
    return Download(name, FORMATS[extension].media_type, FORMATS[extension].write(table, facts))


def export_leaderboards(board: Board, folder: Path) -> list[Path]:
    views = [
        Address({"suite": card.name, "split": split, "mode": mode})
        for card in board.suites.current()
        for split in board.suites.split_names(card)
        for mode in open_scope(board, card.name, split).modes_with_runs
    ]
    downloads = [
        export_table(board, str(view.changed(format=extension)), board.settings.board_url)
        for view in views
        for extension in FORMATS
    ]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for download in downloads:
            (folder / download.name).write_bytes(download.text.encode())
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}. Give another folder.") from None
    return [folder / download.name for download in downloads]
