"""Draws each generated suite again with the operator's secret seed, as a private `fresh` split."""

import logging

from eval_backend.benchmarks import benchmark_names, get_benchmark
from eval_backend.benchmarks.protocol import HasFreshItems
from eval_backend.suites.baseline_runs import add_baselines
from submissions.hashing import digest
from submissions.records.base import now
from submissions.records.suite import FRESH, TEST, SuiteCard
from submissions.store.folder import Store
from submissions.store.suites import Suites

DESCRIPTION = "Drawn like test, but with the operator's secret seed. Its items are never published."
log = logging.getLogger(__name__)


def add_fresh_splits(store: Store, secret: str, only: str | None = None) -> None:
    """Quick once they are there. Another secret gives new splits, and the old ones keep their runs."""
    suites = Suites(store)
    for card in suites.runnable():
        benchmark = get_benchmark(card.benchmark) if card.benchmark in benchmark_names() else None
        wanted = only is None or only.strip().lower() == card.name
        if wanted and card.recipe is not None and isinstance(benchmark, HasFreshItems):
            with store.lock(f"suite-{card.name}"):
                fresh = suites.fresh_of(card)
                if not (fresh and fresh.recipe == _recipe(card, secret) and suites.has_items(fresh)):
                    log.info("Generating the fresh split of %s. This happens once for each store.", card.name)
                    fresh = _add(suites, card, benchmark, secret)
            add_baselines(store, fresh)


def _recipe(card: SuiteCard, secret: str) -> str:
    """It is public, so it must not give away the generator's seed."""
    return digest(["recipe", card.recipe, secret])


def _add(suites: Suites, card: SuiteCard, benchmark: HasFreshItems, secret: str) -> SuiteCard:
    items = benchmark.generate_fresh(int(digest(["seed", card.benchmark, secret])[:32], 16))
    identity = {
        **card.model_dump(include={"name", "benchmark", "official", "source"}),
        "hash": digest([card.benchmark, FRESH, *((item.id, item.data) for item in items)]),
        "recipe": _recipe(card, secret),
        "private": True,
    }
    described = get_benchmark(card.benchmark).describe({TEST: items}, **identity)
    splits = [described.split(TEST).model_copy(update={"name": FRESH, "description": DESCRIPTION})]
    # No other split shares its card, so none can calibrate it, and nobody has its items to upload predictions for.
    own = {"fresh_of": card.key, "splits": splits, "added_at": now(), "fit_split": None, "upload_format": None}
    # Another draw can hold a facet's value that test lacks.
    fresh = card.model_copy(update=identity | own | {"facets": described.facets})
    suites.add(fresh, {FRESH: items})
    return fresh
