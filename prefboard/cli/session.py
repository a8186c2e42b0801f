"""What all commands share: the settings, the store, and the two ways of printing."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from submissions.queue.requests import Queue
from submissions.settings import load_settings
from submissions.store.folder import Store
from submissions.store.opening import open_store

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value on standard output.")]
StoreOption = Annotated[
    str | None, typer.Option("--store", help="A folder or hf://datasets/ORG/NAME, in place of PREFBOARD_STORE.")
]
Suite = Annotated[str, typer.Option(help="A suite's name, as `prefboard suites` lists it.")]
Split = Annotated[str | None, typer.Option(help="By default test, or lite while test has only baselines.")]
Mode = Annotated[str | None, typer.Option(help="How the model is asked, such as probe.")]
_PIPE_WIDTH = 10_000


class Session:
    def __init__(self, context: typer.Context, json: bool, store: str | None, **flags: Any) -> None:
        """--json and --store may also stand before the command's name."""
        self.json = json or bool(context.meta.get("json"))
        self.settings = load_settings(store=store or context.meta.get("store"), **flags)

    @cached_property
    def store(self) -> Store:
        return open_store(self.settings)

    @property
    def queue(self) -> Queue:
        return Queue(self.store, self.settings)

    def prepare(self, *suites: str) -> None:
        """Generates those of these suites that are built in and not yet stored; with none given, all of them."""
        from eval_backend.suites.preparing import prepare_store

        for name in suites or [None]:
            prepare_store(self.store, self.settings, name)

    def answer(self, value: Any, *lines: str) -> None:
        print(json.dumps(value, allow_nan=False) if self.json else "\n".join(map(printable, lines)))

    def answer_table(self, value: Any, header: Sequence[str], rows: Iterable[Sequence[str]], empty: str) -> None:
        if self.json or not value:
            self.answer(value, empty)
        else:
            print_table(header, rows)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=None, pad_edge=False)
    for label in header:
        table.add_column(Text(printable(label)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH).print(table)


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """A model's text must not be able to steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)
