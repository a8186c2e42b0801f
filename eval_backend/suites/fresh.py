"""Draws each generated suite again with the operator's secret seed, as a private `fresh` split."""

import logging
from collections.abc import Sequence

from eval_backend.benchmarks import working_benchmarks
from eval_backend.benchmarks.protocol import Benchmark, HasFreshItems
from eval_backend.suites.catalog import is_wanted
from eval_backend.suites.upkeep import is_checked, put_edition
from submissions.hashing import digest
from submissions.records.suite import FRESH, TEST, SuiteCard
from submissions.store.folder import Store
from submissions.store.suites import Suites
from submissions.store.tables import Item

DESCRIPTION = "Drawn like test, but with the operator's secret seed. Its items are never published."
log = logging.getLogger(__name__)


def add_fresh_splits(store: Store, secret: str, only: str | None = None) -> None:
    """Quick once they are there. Another secret gives new splits, and the old ones keep their runs."""
    suites, benchmarks = Suites(store), working_benchmarks()
    for card in suites.runnable():
        benchmark = benchmarks.get(card.benchmark)
        if not (is_wanted(card.name, only) and card.recipe and benchmark and isinstance(benchmark, HasFreshItems)):
            continue
        with store.lock(f"suite-{card.name}"):
            fresh, recipe = suites.fresh_of(card), _recipe(card, secret)
            if fresh and fresh.recipe == recipe and suites.has_items(fresh) and is_checked(store, fresh, benchmark):
                continue
            # An edition of later code has items that this code cannot draw.
            if card.code_edition <= benchmark.edition:
                log.info("Generating the fresh split of %s. This happens once for each store and upgrade.", card.name)
                items = benchmark.generate_fresh(int(digest(["seed", card.benchmark, secret])[:32], 16))
                put_edition(store, benchmark, _describe(card, benchmark, items, recipe), {FRESH: items})


def _recipe(card: SuiteCard, secret: str) -> str:
    """It is public, so it must not give away the generator's seed."""
    return digest(["recipe", card.recipe, secret])


def _describe(card: SuiteCard, benchmark: Benchmark, items: Sequence[Item], recipe: str) -> SuiteCard:
    identity = {
        **card.model_dump(include={"name", "benchmark", "official", "source", "hash"}),
        "recipe": recipe,
        "private": True,
    }
    described = benchmark.describe({TEST: items}, **identity)
    splits = [described.split(TEST).model_copy(update={"name": FRESH, "description": DESCRIPTION})]
    # No other split shares its card, so none can calibrate it, and nobody has its items to upload predictions for.
    own = {"fresh_of": card.key, "splits": splits, "fit_split": None, "upload_format": None}
    # Another draw can hold a facet's value that test lacks.
    return card.model_copy(update=identity | own | {"facets": described.facets, "modes": described.modes})
