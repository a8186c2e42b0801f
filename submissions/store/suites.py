"""The suites in a store: their cards, their items, and the chats made from them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path

import pyarrow.parquet as pq

from submissions.errors import NotFoundError, pick_name, quoted
from submissions.records.base import Record, now
from submissions.records.suite import FRESH, Mode, SuiteCard
from submissions.store.damage import damaged_files, reading_table
from submissions.store.folder import Store, write_record
from submissions.store.split_index import SplitIndex
from submissions.store.tables import TEXT_GROUP_ROWS, Item, item_from, items_table, write_chats, write_table

CARD = "card.json"


class OfferedModes(Record):
    """The modes of a benchmark that some machine on this store has installed. None is ever taken away."""

    modes: list[Mode] = []


class Suites:
    def __init__(self, store: Store) -> None:
        self.store = store

    def named(self) -> dict[str, SuiteCard]:
        """Every suite. The newest edition goes by the bare name, and older ones by `name@hash`."""
        named: dict[str, SuiteCard] = {}
        whole = (card for card in self._cards() if not card.fresh_of)
        for card in sorted(whole, key=_age, reverse=True):
            # The data takes over the reported totals, unless it is a set with other families.
            if not (card.missing and card.name in named and set(named[card.name].families) == set(card.families)):
                named[card.key if card.name in named else card.name] = card
        return dict(sorted(named.items()))

    def editions(self, name: str, fresh_of: str | None = None) -> list[SuiteCard]:
        """A suite's editions, oldest first. With `fresh_of`, the `fresh` splits of that one."""
        own = (card for card in self._cards() if (card.name, card.fresh_of) == (name, fresh_of) and not card.missing)
        return sorted(own, key=_age)

    def earlier_editions(self, card: SuiteCard) -> list[SuiteCard]:
        """Oldest first. Those of a `fresh` split are the fresh splits of its suite's earlier editions."""
        editions = self.editions(card.name)
        keys = [edition.key for edition in editions]
        earlier = editions[: keys.index(key)] if (key := card.fresh_of or card.key) in keys else []
        return list(filter(None, map(self.fresh_of, earlier))) if card.fresh_of else earlier

    def current(self) -> list[SuiteCard]:
        return [card for name, card in self.named().items() if name == card.name]

    def runnable(self) -> list[SuiteCard]:
        return [card for card in self.current() if not (card.imported or card.missing)]

    def get(self, name: str, split: str | None = None) -> SuiteCard:
        """By name, or as `NAME@HASH`. With a split, the card that holds it: a `fresh` split has one of its own."""
        named = self.named()
        by_key = {card.key: card for card in self._cards()}
        card = by_key.get(name) or (
            _edition_named(name, by_key.values(), named)
            if "@" in name
            else named[pick_name(name, named, "There is no suite")]
        )
        if not split or (split.strip().casefold() == FRESH) == bool(card.fresh_of):
            return card
        if other := by_key.get(card.fresh_of) if card.fresh_of else self.fresh_of(card):
            return other
        raise NotFoundError(
            f"{card.name} has no {FRESH} split. A generated suite gets one when the operator sets PREFBOARD_FRESH_SEED."
        )

    def fresh_of(self, card: SuiteCard) -> SuiteCard | None:
        """The card of the suite's newest `fresh` split."""
        return next(reversed(self.editions(card.name, card.key)), None)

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

    def put(self, card: SuiteCard, splits: Mapping[str, Sequence[Item]]) -> SuiteCard:
        """Adds it unless the store has it just so, and returns it as stored. It keeps the modes that it had."""
        path = self.store.root / "suites" / card.key / CARD
        if stored := self.store.read(path, SuiteCard):
            card = card.with_modes(stored.modes).model_copy(update={"added_at": stored.added_at})
        if card != stored or not (card.missing or self.has_items(card)):
            card = card if card == stored else card.model_copy(update={"added_at": now()})
            self.add(card, splits)
        return card.with_modes(self._offered(card.benchmark))

    def offer_modes(self, benchmark: str, modes: Sequence[Mode]) -> None:
        """Lets every suite of the benchmark be asked in these modes too, with no change to a card."""
        cards = [card for card in self.runnable() if card.benchmark == benchmark]
        if new := [mode for mode in modes if any(mode.name not in card.mode_names for card in cards)]:
            self.store.write(self._modes_path(benchmark), OfferedModes(modes=[*self._offered(benchmark), *new]))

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
        return _read_items(self.items_path(card, split))

    def training_items(self, card: SuiteCard, split: str) -> list[Item]:
        """Of a split that came with the suite, and that the board does not run. Empty if there is none."""
        self.store.holding(card.private).fetch(self._folder(card))
        return _read_items(path) if (path := self._training_path(card, split)).is_file() else []

    def add_training(self, card: SuiteCard, splits: Mapping[str, Sequence[Item]]) -> None:
        for split, items in splits.items():
            if items and items != self.training_items(card, split):
                with self.store.holding(card.private).new_file(self._training_path(card, split)) as draft:
                    write_table(draft, items_table(items), TEXT_GROUP_ROWS)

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
        cards = self.store.read_all((self.store.root / "suites").glob(f"*/{CARD}"), SuiteCard)
        if not (self.store.root / "modes").is_dir():
            return cards
        return [card if card.imported else card.with_modes(self._offered(card.benchmark)) for card in cards]

    def _offered(self, benchmark: str) -> list[Mode]:
        return (self.store.read(self._modes_path(benchmark), OfferedModes) or OfferedModes()).modes

    def _modes_path(self, benchmark: str) -> Path:
        return self.store.root / "modes" / f"{benchmark}.json"

    def _training_path(self, card: SuiteCard, split: str) -> Path:
        return self._folder(card) / "training" / f"{split}.parquet"

    def _folder(self, card: SuiteCard) -> Path:
        return self.store.holding(card.private).root / "suites" / card.key


def _read_items(path: Path) -> list[Item]:
    with reading_table(path), pq.ParquetFile(path) as file:
        return [item_from(record) for batch in file.iter_batches(4096) for record in batch.to_pylist()]


def _age(card: SuiteCard) -> tuple[bool, int, int, datetime]:
    """The date only orders cards with no numbers: the first release's, and imports, which date each after the last."""
    return not card.missing, card.code_edition, card.sequence, card.added_at


def _edition_named(given: str, cards: Iterable[SuiteCard], names: Iterable[str]) -> SuiteCard:
    """The hash may be cut short, as long as it tells the editions apart."""
    name, _, start = given.strip().casefold().partition("@")
    name = pick_name(name, [known for known in names if "@" not in known], "There is no suite")
    own = sorted((card for card in cards if card.name == name), key=_age)
    found = [card for card in own if start and card.hash.startswith(start)]
    if len(found) != 1:
        choices = ", ".join(card.key for card in own if not card.fresh_of)
        count = "several editions" if found else "no edition"
        raise NotFoundError(f"{quoted(given)} names {count}. Choose from: {choices}.")
    return found[0]
