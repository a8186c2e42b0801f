"""All that a store holds before anyone submits: the open suites, their fresh splits, and the starter runs."""

import logging

from eval_backend.methods.finding import card_of, working_methods
from eval_backend.starter.shipped import install_starter_runs
from eval_backend.suites.catalog import prepare_suites
from eval_backend.suites.fresh import add_fresh_splits
from submissions.settings import Settings
from submissions.store.damage import Damaged
from submissions.store.folder import ReadOnly, Store
from submissions.store.hub.retrying import WriteRefused
from submissions.store.methods import Methods
from submissions.store.suites import Suites

log = logging.getLogger(__name__)


def prepare_store(store: Store, settings: Settings, only: str | None = None) -> None:
    """`only` names the one suite that is needed now. A store that cannot be written is read as it is."""
    if store.read_only:
        return
    try:
        with store.batch():
            prepare_suites(store, only)
            if only is None:
                offer_methods(store, settings)
            if settings.fresh_seed:
                add_fresh_splits(store, settings.fresh_seed, only)
            if settings.starter:
                install_starter_runs(store)
    except (ReadOnly, WriteRefused, Damaged) as refusal:
        log.warning("The built-in suites were not brought up to date in the store. %s", refusal)


def offer_methods(store: Store, settings: Settings) -> None:
    """Lets submitters choose those that this machine has installed."""
    runnable = Suites(store).runnable()
    Methods(store).offer([card_of(method, runnable) for method in working_methods(settings)])
