"""Commands that bring data into the store."""

from pathlib import Path
from typing import Annotated, Any

import typer

from prefboard.cli.opening import reporter
from prefboard.cli.session import Json, Session, StoreOption, tell
from submissions.errors import InputError
from submissions.records.suite import SuiteCard


def list_suites(context: typer.Context, json: Json = False, store: StoreOption = None) -> None:
    """List the suites in the store, or add one."""
    session = Session(context, json, store)
    if context.invoked_subcommand:
        context.meta.update(json=session.json, store=session.settings.store)
        return
    from eval_backend.suites.fetching import OfficialFetcher
    from submissions.store.suites import Suites

    session.prepare()
    suites = Suites(session.store)
    cards = suites.named()
    entries = {name: _describe(name, card, suites.editions(card.name)) for name, card in cards.items()}
    rows = (
        [
            name,
            card.benchmark,
            "yes" if card.official else "no",
            f"{entries[name]['edition']} of {len(entries[name]['editions'])}",
            card.hash[:12],
            _splits(card),
            ", ".join(card.mode_names),
        ]
        for name, card in cards.items()
    )
    header = ["Suite", "Benchmark", "Official", "Edition", "Hash", "Splits", "Modes"]
    session.answer_table(list(entries.values()), header, rows, "There is no suite.")
    for notice in OfficialFetcher(session.store, session.settings).notices():
        tell(notice)


def add(
    context: typer.Context,
    benchmark: Annotated[
        str, typer.Argument(help="A format, such as event, choice or pairs, or llmbar, reward-bench or hhh.")
    ],
    source: Annotated[
        str | None,
        typer.Option(
            "--from",
            help="The data's folder, or one file, which becomes test. For choice and pairs, also a Hub data set.",
        ),
    ] = None,
    name: Annotated[str | None, typer.Option(help="By default the benchmark's, which marks it as official.")] = None,
    public: Annotated[
        bool, typer.Option("--public", help="Show visitors the items of your own data in a gated benchmark's format.")
    ] = False,
    new_edition: Annotated[
        bool, typer.Option("--new-edition", help="Let other questions follow those that have this name.")
    ] = False,
    writer: Annotated[str | None, typer.Option(help="For pairs: a model that writes all judges' contexts.")] = None,
    base_url: Annotated[str | None, typer.Option(help="With --writer: the address of its server.")] = None,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Add a suite from the Hub or a path, with its baselines."""
    from eval_backend.suites.catalog import add_suite
    from eval_backend.suites.fetching import published_outputs
    from eval_backend.suites.writers import Writer
    from submissions.store.suites import Suites

    session = Session(context, json, store)
    if base_url and not writer:
        raise InputError("--base-url is the server of --writer. Give that too, or leave it out.")
    writing = Writer(writer, base_url, reporter("Writing contexts")).write if writer else None
    card = add_suite(session.store, session.settings, benchmark, source, name, tell, public, new_edition, writing)
    for outputs in published_outputs(session.store, session.settings):
        outputs.take_in_items(tell)
    editions = Suites(session.store).editions(card.name)
    entry = _describe(card.name if card.key == editions[-1].key else card.key, card, editions)
    if len(editions) > 1:
        tell(f"This is edition {entry['edition']} of {len(editions)}. The name {card.name} means {editions[-1].key}.")
    session.answer(entry, f"The store has {card.name} ({card.hash[:12]}): {_splits(card)}.", *card.notes)


def import_results(
    context: typer.Context,
    format: Annotated[
        str, typer.Argument(help="event-outputs, event-annotation, pev-predictions, mpt-outputs or llmbar-outputs.")
    ],
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, or folders of them.")],
    suite: Annotated[
        str | None, typer.Option(help="By default event-published, or the format's official suite.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="A name for the run, where the files give none.")] = None,
    key: Annotated[Path | None, typer.Option(help="For event-annotation: the answer key.")] = None,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Add results that were made elsewhere. Importing the same files again changes nothing."""
    from eval_backend.suites.importing import import_files

    session = Session(context, json, store)
    if suite:
        session.prepare(suite)
    report = import_files(
        session.store, session.settings, format, paths, suite=suite, model=model, key=key, report=tell
    )
    session.answer(report.model_dump(mode="json"), *report.lines())


def _splits(card: SuiteCard) -> str:
    return ", ".join(f"{split.name} ({split.n_items:,} items)" for split in card.splits)


def _describe(name: str, card: SuiteCard, editions: list[SuiteCard]) -> dict[str, Any]:
    hashes = [card.hash] if card.missing else [edition.hash for edition in editions]
    return {
        "name": name,
        "edition": hashes.index(card.hash) + 1,
        "editions": hashes,
        **card.model_dump(
            include={
                "benchmark",
                "hash",
                "official",
                "imported",
                "private",
                "missing",
                "source",
                "families",
                "default_mode",
            }
        ),
        "splits": {split.name: split.n_items for split in card.splits},
        "modes": card.mode_names,
        "notes": card.notes,
    }
