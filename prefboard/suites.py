"""`load_suite`: a suite's items as a `datasets.Dataset`."""

import os
from collections.abc import Sequence

import pyarrow as pa
from datasets import Dataset

from eval_backend.benchmarks import get_benchmark
from eval_backend.suites.preparing import prepare_store
from submissions.errors import NotFoundError
from submissions.hashing import digest
from submissions.records.suite import TEST, SuiteCard
from submissions.settings import load_settings
from submissions.store.opening import open_store
from submissions.store.suites import Suites
from submissions.store.tables import Item

BATCH_ITEMS = 4096
_TEXT = pa.string()


def load_suite(
    suite: str, split: str = TEST, mode: str | None = None, store: str | os.PathLike[str] | None = None
) -> Dataset:
    """One split's items: `id`, `cluster`, `family`, `facets`, `messages`, `options` and `gold`.

    `messages` is the chat that `mode` sends, by default the suite's own mode; a last assistant message is a prefill.
    A gated suite or a `fresh` split loads only where its private store is.
    """
    settings = load_settings(store=None if store is None else os.fspath(store))
    opened = open_store(settings)
    prepare_store(opened, settings, suite)
    suites = Suites(opened)
    card = suites.get(suite, split)
    if card.missing:
        raise NotFoundError(f"The items of {card.name} are not in this store. {card.missing}")
    split, mode = card.split(split).name, card.mode(mode)
    items = suites.items(card, split)
    batches = [_batch(card, mode, items[start : start + BATCH_ITEMS]) for start in range(0, len(items), BATCH_ITEMS)]
    # Without a fingerprint, datasets would copy and hash the whole table to make one.
    return Dataset(pa.concat_tables(batches), fingerprint=digest([card.key, card.recipe, split, mode])[:16])


def _batch(card: SuiteCard, mode: str, items: Sequence[Item]) -> pa.Table:
    schema = {
        **dict.fromkeys(("id", "cluster", "family"), _TEXT),
        "facets": pa.struct({facet.name: _TEXT for facet in card.facets}),
        "messages": pa.list_(pa.struct({"role": _TEXT, "content": _TEXT})),
        "options": pa.list_(_TEXT),
        "gold": _TEXT,
    }
    columns = {name: [getattr(item, name) for item in items] for name in schema if name != "messages"}
    # An imported suite holds other people's outputs, whose prompts are not known.
    chats = [() if card.imported else get_benchmark(card.benchmark).chat(item, mode) for item in items]
    return pa.table({**columns, "messages": [[*map(tuple, chat)] for chat in chats]}, schema=pa.schema(schema))
