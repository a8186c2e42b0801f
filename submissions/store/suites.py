"""The suites in a store: their cards, their items, and the chats made from them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pyarrow.parquet as pq

from submissions.errors import NotFoundError, pick_name
from submissions.records.suite import FRESH, SuiteCard
from submissions.store.damage import damaged_files, reading_table
from submissions.store.folder import Store, write_record
from submissions.store.split_index import SplitIndex
from submissions.store.tables import TEXT_GROUP_ROWS, Item, item_from, items_table, write_chats, write_table

CARD = "card.json"


class Suites:
    def __init__(self, store: Store) -> None:
        self.store = store

    def named(self) -> dict[str, SuiteCard]:
        """Every suite. The newest version goes by the bare name, and older ones by `name@hash`."""
        named: dict[str, SuiteCard] = {}
        whole = (card for card in self._cards() if not card.fresh_of)
        for card in sorted(whole, key=lambda card: (not card.missing, card.added_at), reverse=True):
            # The data takes over the reported totals, unless it is a set with other families.
            if not (card.missing and card.name in named and set(named[card.name].families) == set(card.families)):
                named[card.key if card.name in named else card.name] = card
        return dict(sorted(named.items()))

    def current(self) -> list[SuiteCard]:
        return [card for name, card in self.named().items() if name == card.name]

    def runnable(self) -> list[SuiteCard]:
        return [card for card in self.current() if not (card.imported or card.missing)]

    def get(self, name: str, split: str | None = None) -> SuiteCard:
        """By name or key. With a split, the card that holds it: a `fresh` split has one of its own."""
        named = self.named()
        by_key = {card.key: card for card in self._cards()}
        card = by_key.get(name) or named[pick_name(name, named, "There is no suite")]
        if not split or (split.strip().casefold() == FRESH) == bool(card.fresh_of):
            return card
        if other := by_key.get(card.fresh_of) if card.fresh_of else self.fresh_of(card):
            return other
        raise NotFoundError(
            f"{card.name} has no {FRESH} split. A generated suite gets one when the operator sets PREFBOARD_FRESH_SEED."
        )

    def fresh_of(self, card: SuiteCard) -> SuiteCard | None:
        """The card of the suite's newest `fresh` split."""
        fresh = (other for other in self._cards() if other.fresh_of == card.key)
        return max(fresh, key=lambda other: other.added_at, default=None)

    def split_names(self, card: SuiteCard) -> list[str]:
        whole = self.get(card.fresh_of) if card.fresh_of else card
        return [*whole.split_names, *([FRESH] if self.fresh_of(whole) else [])]

    def add(self, card: SuiteCard, splits: Mapping[str, Sequence[Item]]) -> None:
        """Items never change under a hash, but a card's wording may. The public card comes last."""
        folder = self._folder(card)
        with self.store.batch():
            with self.store.holding(card.private).new_folder(folder) as draft:
                write_record(draft / CARD, card)
                for split, items in {} if folder.is_dir() else splits.items():
                    write_table(draft / self.items_path(card, split).name, items_table(items), TEXT_GROUP_ROWS)
            self.store.write(self.store.root / "suites" / card.key / CARD, card)

    def has_items(self, card: SuiteCard) -> bool:
        """Not for a card of reported totals, nor for a private suite whose store is elsewhere."""
        return not card.missing and (not card.private or self._folder(card).is_dir())

    def items(self, card: SuiteCard, split: str) -> list[Item]:
        self.store.holding(card.private).fetch(self._folder(card))
        if card.private and not self.has_items(card):
            raise NotFoundError(
                f"The items of {card.name} {split} are private, and this machine's private store lacks them. "
                "Set PREFBOARD_PRIVATE_STORE to the board's."
            )
        path = self.items_path(card, split)
        with reading_table(path), pq.ParquetFile(path) as file:
            return [item_from(record) for batch in file.iter_batches(4096) for record in batch.to_pylist()]

    def index(self, card: SuiteCard, split: str) -> SplitIndex:
        path = self.items_path(card, split)
        with reading_table(path):
            table = pq.read_table(path, columns=SplitIndex.columns(card))
        return SplitIndex(card, table)

    def items_path(self, card: SuiteCard, split: str) -> Path:
        return self._folder(card) / f"{split}.parquet"

    def chats_path(self, card: SuiteCard, prompt_hash: str) -> Path:
        return self._folder(card) / "chats" / f"{prompt_hash[:16]}.parquet"

    def add_chats(
        self, card: SuiteCard, prompt_hash: str, chats: Iterable[tuple[str, Sequence[tuple[str, str]]]]
    ) -> None:
        """Keeps what was sent, once for all the runs that share it, so that it outlives a change of wording."""
        path = self.chats_path(card, prompt_hash)
        if not path.exists() or path in damaged_files():
            with self.store.holding(card.private).new_file(path) as draft:
                write_chats(draft, chats)

    def _cards(self) -> list[SuiteCard]:
        return self.store.read_all((self.store.root / "suites").glob(f"*/{CARD}"), SuiteCard)

    def _folder(self, card: SuiteCard) -> Path:
        return self.store.holding(card.private).root / "suites" / card.key
