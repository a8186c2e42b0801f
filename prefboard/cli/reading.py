"""Commands that read results."""

import json as json_format
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from prefboard.cli.session import Json, Mode, Session, Split, StoreOption, Suite, print_table, printable, tell
from submissions.errors import InputError, counted, quoted

if TYPE_CHECKING:
    from prefboard.cli.board import CommandBoard

RunName = Annotated[str, typer.Argument(help="A run ID, or a model's name where that is unambiguous.")]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="FACET=VALUE", help="Only the items with this value. Repeat it for more values or facets."),
]


def overview(
    context: typer.Context,
    suites: Annotated[str, typer.Option(help="open or official. The two are never mixed.")] = "open",
    split: Split = None,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Show each model's headline on every benchmark, and an overall figure for those that have them all."""
    from leaderboard.queries.overview import open_overview
    from leaderboard.tables.model import cell_text
    from leaderboard.tables.overview import overview_table

    session = Session(context, json, store)
    board = open_board(session)
    if session.json:
        board.print_json(board.overview(suites, split))
        return
    found = open_overview(board.opened(), suites, split)
    if found.note:
        tell(found.note)
    table = overview_table(found, found.profiles)
    print(f"{table.title}, in percent")
    rows = ([cell_text(c.kind, row.cells.get(c.key)) for c in table.columns] for row in table.rows)
    print_table([column.label for column in table.columns], rows)
    print("\n".join([*table.notes, *(f"† {warning}" for warning in table.warnings)]))


def scores(
    context: typer.Context,
    suite: Suite,
    split: Split = None,
    mode: Annotated[str | None, typer.Option(help="By default every mode, each ranked apart.")] = None,
    search: Annotated[str | None, typer.Option(help="Words in the model's name.")] = None,
    max_params: Annotated[float | None, typer.Option(min=0, help="In billions.")] = None,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Show the leaderboard: scores, 95% intervals and rank ranges."""
    from leaderboard import answers
    from leaderboard.tables.model import cell_text
    from leaderboard.tables.standings import default_columns, standings_table

    session = Session(context, json, store)
    board = open_board(session)
    if session.json:
        board.print_json(board.scores(suite, split, mode, search, max_params))
        return
    for scope, entries in answers.rankings(board.opened(suite), suite, split, mode, search, max_params, tell):
        columns = [key for key in default_columns(scope.card, entries) if not key.startswith("family_")]
        table = standings_table(scope, entries, columns)
        print(f"{scope.card.name}, split {scope.split}, mode {scope.mode}, in percent")
        rows = ([*(cell_text(c.kind, row.cells.get(c.key)) for c in table.columns), row.id] for row in table.rows)
        print_table([*(column.label for column in table.columns), "Run"], rows)
        print("".join(f"† {warning}\n" for warning in table.warnings))


def compare(
    context: typer.Context,
    a: RunName,
    b: RunName,
    suite: Suite,
    split: Split = None,
    mode: Mode = None,
    seed: Annotated[int | None, typer.Option(help="Of the bootstrap. By default the board's.")] = None,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Say whether A's lead over B is real, on the items that both have."""
    from leaderboard.large_changes import TITLE

    session = Session(context, json, store)
    result = vars(open_board(session).compare(a, b, suite, split, mode, seed))
    marks = [f"{side.upper()}: {'; '.join(result[side]['marks'])}." for side in "ab" if result[side]["marks"]]
    session.answer(
        result,
        result["verdict"],
        *([TITLE] if result["large_changes"] else []),
        *(f"- {line}" for line in result["large_changes"]),
        f"Only A is right on {counted(result['only_a'], 'item')}, and only B on {result['only_b']:,}.",
        *marks,
        *filter(None, [result["warning"]]),
    )


def items(
    context: typer.Context,
    a: RunName,
    suite: Suite,
    split: Split = None,
    mode: Mode = None,
    outcome: Annotated[str | None, typer.Option(help="Such as correct, wrong, unparsed or cut_off.")] = None,
    search: Annotated[str | None, typer.Option(help="Text in the item, its prompt, the reply or the trace.")] = None,
    where: Where = None,
    limit: Annotated[int | None, typer.Option(min=0, help="By default all.")] = None,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """List a run's items. With --json, each has its chat, probabilities and trace."""
    session = Session(context, json, store)
    found = open_board(session).each_item(a, suite, split, mode, outcome, search, _facet_values(where), limit)
    # One at a time, since a split's chats can run to hundreds of megabytes.
    if session.json:
        print("[", end="")
        for number, item in enumerate(found):
            print(",\n" if number else "", json_format.dumps(item, allow_nan=False), sep="", end="")
        print("]")
        return
    print("id\tgold\tanswer\toutcome")
    for item in found:
        print("\t".join(printable(item[field] or "") for field in ("id", "gold", "answer", "outcome")))


def breakdown(
    context: typer.Context,
    a: RunName,
    suite: Suite,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="FACET", help="By default family. Give it twice for a grid. failure counts kinds."),
    ] = None,
    split: Split = None,
    mode: Mode = None,
    among: Annotated[str, typer.Option(help="Which items: headline, all, or a metric's name.")] = "headline",
    where: Where = None,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Show a run's score for each value of a facet, with 95% intervals."""
    from leaderboard.tables.model import percent
    from prefboard.frames import CELL_FIELDS, rows_of

    session = Session(context, json, store)
    frame = open_board(session).breakdown(a, suite, by or "family", split, mode, among, _facet_values(where))
    cells, axes = rows_of(frame), [name for name in frame if name not in CELL_FIELDS]

    def line(cell: dict[str, Any]) -> list[str]:
        ends = "no interval" if cell["ci_low"] is None else f"[{percent(cell['ci_low'])}, {percent(cell['ci_high'])}]"
        score = "" if cell["score"] is None else f"{percent(cell['score'])} {ends}{' †' if cell['warning'] else ''}"
        return [*(cell[axis] for axis in axes), score, f"{cell['n_items']:,}"]

    session.answer_table(cells, [*axes, "Score, in percent", "Items"], map(line, cells), "No such item is scored.")
    for warning in () if session.json else dict.fromkeys(filter(None, (cell["warning"] for cell in cells))):
        print(f"† {warning}")


def export(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Made if it does not exist.")],
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Write the leaderboard of every suite, split and mode as CSV, JSON, Markdown and LaTeX, and all as a dataset."""
    from leaderboard.dataset import export_dataset
    from leaderboard.downloads import export_leaderboards

    session = Session(context, json, store)
    board = open_board(session).opened()
    files = [*export_leaderboards(board, folder), *export_dataset(board, folder, tell)]
    session.answer([str(file) for file in files], f"Wrote {len(files)} files to {folder}.")


def open_board(session: Session) -> "CommandBoard":
    from prefboard.cli.board import CommandBoard

    return CommandBoard(session)


def _facet_values(given: list[str] | None) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for pair in given or ():
        facet, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--where takes FACET=VALUE, such as family=NAME, and not {quoted(pair)}.")
        values.setdefault(facet, []).append(value)
    return values
