"""The command that scores stored outputs again."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from prefboard.cli.session import Json, Session, StoreOption, tell

if TYPE_CHECKING:
    from eval_backend.running.rescoring import Rescored


def rescore(
    context: typer.Context,
    runs: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN]...", help="Run IDs or models' names. By default all.")
    ] = None,
    suite: Annotated[
        list[str] | None, typer.Option(help="By default all. SUITE@HASH scores on that older edition.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and store nothing.")] = False,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Score stored outputs again under the newest edition and readers, with no model loaded. Old runs stay."""
    from eval_backend.suites.rescoring import rescore_suites
    from leaderboard.tables.model import percent

    session = Session(context, json, store)
    session.prepare(*suite or ())
    answers = [_answer(done) for done in rescore_suites(session.store, suite or (), runs or (), dry_run, tell)]
    rows = (
        [
            *(answer[name] for name in ("model", "suite", "split", "mode")),
            *("" if answer[name] is None else percent(answer[name]) for name in ("score_before", "score")),
            "" if answer["changed_items"] is None else f"{answer['changed_items']:,}",
            *(answer[name] or "" for name in ("run", "note")),
        ]
        for answer in answers
    )
    header = ["Model", "Suite", "Split", "Mode", "Before", "After", "Items changed", "New run", "Note"]
    session.answer_table(answers, header, rows, "There is nothing to score again.")


def _answer(done: "Rescored") -> dict[str, Any]:
    return {
        "run": done.derived.id if done.derived else None,
        "derived_from": done.source.id,
        **done.source.manifest.model_dump(include={"model", "suite", "split", "mode"}),
        "score_before": done.source.summary.score,
        "score": done.score,
        "changed_items": done.changed_items,
        "note": done.note,
    }
