"""`load_suite`: a suite's items as a `datasets.Dataset`."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import pyarrow as pa
from datasets import Dataset

from eval_backend.benchmarks import get_benchmark
from eval_backend.benchmarks.protocol import HasTrainingItems
from eval_backend.engines.protocol import Chat
from eval_backend.suites.preparing import prepare_store
from eval_backend.suites.training_splits import items_of_split
from submissions.errors import InputError, NotFoundError
from submissions.hashing import digest
from submissions.records.suite import TEST, TRAIN, VAL, SuiteCard
from submissions.settings import load_settings
from submissions.store.opening import open_store
from submissions.store.suites import Suites
from submissions.store.tables import Item

BATCH_ITEMS = 4096
_TEXT = pa.string()
_CHAT = pa.list_(pa.struct({"role": _TEXT, "content": _TEXT}))
# An item's chats, by column. None leaves it out.
ChatsOf = Callable[[Item], Mapping[str, Chat] | None]


def load_suite(
    suite: str, split: str = TEST, mode: str | None = None, store: str | os.PathLike[str] | None = None
) -> Dataset:
    """One split's items: `id`, `cluster`, `family`, `facets`, `messages`, `options` and `gold`.

    `messages` is the chat that `mode` sends, by default the suite's own mode; a last assistant message is a prefill.
    A gated suite or a `fresh` split loads only where its private store is. Some suites also have `val`, and `train`,
    where TRL's `prompt` with `completion`, or with `chosen` and `rejected`, stand in place of `messages`.
    """
    settings = load_settings(store=None if store is None else os.fspath(store))
    opened = open_store(settings)
    prepare_store(opened, settings, suite)
    suites = Suites(opened)
    card = suites.get(suite, split)
    if card.missing:
        raise NotFoundError(f"The items of {card.name} are not in this store. {card.missing}")
    split, mode = split.strip().lower(), card.mode(mode)
    chats_of: ChatsOf = partial(_as_asked, card, mode)
    items, apart = items_of_split(suites, card, split), split in (TRAIN, VAL) and split not in card.split_names
    if apart and split == TRAIN and isinstance(benchmark := get_benchmark(card.benchmark), HasTrainingItems):
        if mode != card.default_mode:
            raise InputError(f"The training rows of {card.name} have one form. Leave out the mode.")
        chats_of = partial(benchmark.example, mode=mode)
    batches = [_batch(card, chats_of, items[at : at + BATCH_ITEMS]) for at in range(0, len(items), BATCH_ITEMS)]
    # Without a fingerprint, datasets would copy and hash the whole table to make one.
    content = digest((item.id, item.data) for item in items) if apart else None
    return Dataset(pa.concat_tables(batches), fingerprint=digest([card.key, card.recipe, split, mode, content])[:16])


def _as_asked(card: SuiteCard, mode: str, item: Item) -> dict[str, Chat]:
    """An imported suite holds other people's outputs, whose prompts are not known."""
    return {"messages": () if card.imported else get_benchmark(card.benchmark).chat(item, mode)}


def _batch(card: SuiteCard, chats_of: ChatsOf, items: Sequence[Item]) -> pa.Table:
    kept = [(item, chats) for item in items if (chats := chats_of(item))]
    chat_columns = {name: [[*map(tuple, chats[name])] for _, chats in kept] for name in kept[0][1]}
    schema = {
        **dict.fromkeys(("id", "cluster", "family"), _TEXT),
        "facets": pa.struct({facet.name: _TEXT for facet in card.facets}),
        **dict.fromkeys(chat_columns, _CHAT),
        "options": pa.list_(_TEXT),
        "gold": _TEXT,
    }
    columns = {name: [getattr(item, name) for item, _ in kept] for name in schema if name not in chat_columns}
    return pa.table(columns | chat_columns, schema=pa.schema(schema))
