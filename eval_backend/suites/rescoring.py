"""Chooses the suites and runs whose stored outputs are scored again: at the operator's word, or for a new edition."""

import logging
from collections.abc import Callable, Iterator, Sequence

from eval_backend.benchmarks import get_benchmark, working_benchmarks
from eval_backend.running.rescoring import Rescored, Rescorer
from submissions.errors import InputError, NotFoundError, quoted
from submissions.records.run import Run
from submissions.records.suite import FRESH, SuiteCard
from submissions.store.folder import Store
from submissions.store.runs import Runs
from submissions.store.suites import Suites

log = logging.getLogger(__name__)


def rescore_suites(
    store: Store,
    suites: Sequence[str] = (),
    names: Sequence[str] = (),
    dry_run: bool = False,
    report: Callable[[str], None] = log.info,
) -> Iterator[Rescored]:
    """With no suites, all of them, and with no names of runs or models, all that are out of date."""
    known = Runs(store).all() if names else []
    for name in names:
        if not any(_is_named(run, [name]) for run in known):
            raise NotFoundError(f"There is no run of {quoted(name)}. `prefboard scores` lists the runs.")
    for card in _cards(Suites(store), suites):
        rescorer = Rescorer(store, card, dry_run)
        if runs := [run for run in rescorer.outdated() if not names or _is_named(run, names)]:
            report(f"Scoring {len(runs)} of the runs of {card.name} again")
            yield from rescorer.rescore(runs)


def carry_runs_to(store: Store, card: SuiteCard) -> None:
    """Gives an edition the runs of the earlier ones that were asked all of its chats, and says what is left to do."""
    rescorer = Rescorer(store, card)
    for done in rescorer.rescore(rescorer.left_behind()):
        manifest = done.source.manifest
        what = f"{manifest.model} on {card.name} {manifest.split} ({manifest.mode})"
        log.info("%s: %s", what, done.note or f"scored again for the edition {card.key}.")
    if misread := [run for run in rescorer.outdated() if run.manifest.suite_key == card.key]:
        log.warning(
            "The replies of %d of the runs of %s were read by other readers than today's. "
            "`prefboard rescore` reads them again, with no model loaded.",
            *(len(misread), card.name),
        )


def carry_to_newest(store: Store, run: Run) -> None:
    """For a run that was queued before its suite's newest edition came."""
    suites = Suites(store)
    whole = suites.get(run.manifest.suite)
    newest = suites.fresh_of(whole) if run.manifest.split == FRESH else whole
    if (
        newest
        and newest.key != run.manifest.suite_key
        and newest.code_edition <= get_benchmark(newest.benchmark).edition
    ):
        rescorer = Rescorer(store, newest)
        list(rescorer.rescore([other for other in rescorer.left_behind() if other.id == run.id]))


def _cards(shelf: Suites, names: Sequence[str]) -> list[SuiteCard]:
    """Each with its `fresh` split."""
    working = working_benchmarks()
    cards = [shelf.get(name) for name in names]
    for card in cards:
        if card.imported:
            raise InputError(f"{card.name} keeps its publisher's reading, and follows its files. Import them again.")
        card.check_runnable()
        if card.code_edition > get_benchmark(card.benchmark).edition:
            raise InputError(f"{card.key} was made by a later release of Prefboard. Upgrade to score runs on it.")
    cards = cards or [
        card
        for card in shelf.runnable()
        if card.benchmark in working and card.code_edition <= working[card.benchmark].edition
    ]
    return [*cards, *filter(None, map(shelf.fresh_of, cards))]


def _is_named(run: Run, names: Sequence[str]) -> bool:
    return any(run.id == name.strip().casefold() or run.entrant.answers_to(name) for name in names)
