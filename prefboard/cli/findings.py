"""Commands that say what the board found: the papers' claims, one model's report, and what the operator should see."""

from pathlib import Path
from typing import Annotated

import typer

from prefboard.cli.reading import open_board
from prefboard.cli.session import Json, Session, Split, StoreOption, tell
from submissions.errors import counted

AnySuite = Annotated[str | None, typer.Option(help="By default every suite that has results.")]


def findings(
    context: typer.Context,
    suite: AnySuite = None,
    model: Annotated[str | None, typer.Option(help="Only this model's. It changes no verdict.")] = None,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Test each paper's claims on every model: holds, contradicted, unclear or untested."""
    from prefboard.frames import rows_of

    session = Session(context, json, store)
    rows, lines = rows_of(open_board(session).findings(suite, model)), []
    for place in dict.fromkeys((row["suite"], row["claim"]) for row in rows):
        own = [row for row in rows if (row["suite"], row["claim"]) == place]
        lines += [f"{own[0]['suite']}: {own[0]['statement']}", f"  The paper: {own[0]['paper']}"]
        untested = [row for row in own if row["verdict"] == "untested"]
        lines += [f"  {row['verdict']}: {row['sentence']} {row['evidence']}" for row in own if row not in untested]
        for reason in dict.fromkeys(row["sentence"] for row in untested):
            count = sum(row["sentence"] == reason and row["model"] is not None for row in untested)
            lines.append(f"  untested{' on ' + counted(count, 'model') if count else ''}: {reason}")
        lines.append("")
    session.answer(rows, *(lines or ["No suite here declares a claim."]))


def report(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help="A model's name, as on the board, or the ID of one of its runs.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Without it, the card's section is printed.")] = None,
    dataset: Annotated[
        str | None, typer.Option(metavar="ORG/NAME", help="Where the Hub files the results. By default the store.")
    ] = None,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Write a model's page as files for its Hub repository. Nothing is uploaded."""
    from leaderboard.report import CARD_SECTION, NO_DATASET, report_on

    session = Session(context, json, store)
    board = open_board(session)
    made = report_on(board.opened(), board.named(model), dataset)
    written = made.write(out.expanduser()) if out else []
    if out and made.dataset == NO_DATASET:
        tell(f"This store is not on the Hub, so the results name the data set {NO_DATASET}. --dataset sets another.")
    section = made.files[CARD_SECTION]
    done = [f"Wrote {counted(len(written), 'file')} to {out}. Paste {CARD_SECTION} into the model's card."]
    answer = {"model": made.profile.entrant.spelling, "files": list(map(str, written)), "section": section}
    session.answer(answer, *(done if out else section.splitlines()))


def review(
    context: typer.Context,
    suite: AnySuite = None,
    split: Split = None,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """For the operator: the items that visitors reported, and the keys that the strong models dispute."""
    from leaderboard.review import review_of

    session = Session(context, json, store)
    found = review_of(open_board(session).opened(suite), suite, split)
    lines = [f"{counted(len(found['notes']), 'note')} from visitors"]
    lines += [f"  {n['suite']} {n['item']}, by {n['user'] or 'a visitor'}: {n['text']}" for n in found["notes"]]
    lines += [f"{counted(len(found['disputed']), 'key')} that the strong models dispute"]
    lines += [
        f"  {d['suite']} {d['item']}: the key is {d['gold']}, and they say {d['answer']}" for d in found["disputed"]
    ]
    session.answer(found, *lines)
