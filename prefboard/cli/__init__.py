"""The `prefboard` command. Each command imports what it needs when it runs, so that the light ones start at once."""

import sys
from collections.abc import Callable

import typer

from prefboard.cli import (
    data,
    evaluating,
    findings,
    hosting,
    moderating,
    operating,
    reading,
    rescoring,
    training,
    verifying,
)
from prefboard.cli.failing import reporting_errors
from prefboard.cli.session import Json, StoreOption, tell

USAGE_STATUS = 2


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Prefboard: does an LLM assistant notice what its user wants?",
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(_accept_early_options)
    commands: list[Callable[..., None]] = [
        *(operating.serve, operating.submit, operating.queue, operating.worker, operating.health),
        *(moderating.cancel, moderating.retry, moderating.hide, hosting.deploy, hosting.job),
        *(evaluating.run, training.train, evaluating.methods, evaluating.judge, rescoring.rescore, verifying.verify),
        *(reading.overview, reading.scores, reading.compare, reading.breakdown, reading.items, reading.export),
        *(findings.findings, findings.report, findings.review),
    ]
    for command in commands:
        app.command()(command)
    app.command("import")(data.import_results)
    suites = typer.Typer()
    suites.callback(invoke_without_command=True)(data.list_suites)
    suites.command("add")(data.add)
    app.add_typer(suites, name="suites")
    return app


def _accept_early_options(context: typer.Context, json: Json = False, store: StoreOption = None) -> None:
    context.meta.update(json=json, store=store)


def main() -> None:
    with reporting_errors():
        try:
            status = build_app()(sys.argv[1:] or ["--help"], prog_name="prefboard", standalone_mode=False)
        except typer.TyperException as error:
            command = getattr(getattr(error, "ctx", None), "command_path", "prefboard")
            message = getattr(error, "format_message", error.__str__)()
            tell(f"Error: {message} `{command} --help` lists what it takes.")
            status = USAGE_STATUS
    sys.exit(status)
