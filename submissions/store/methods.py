"""The methods that the operator has installed, among which visitors choose."""

from collections.abc import Sequence
from pathlib import Path

from submissions.errors import pick_name
from submissions.records.base import Record
from submissions.records.method import MethodCard
from submissions.store.folder import Store


class _Offered(Record):
    methods: list[MethodCard] = []


class Methods:
    def __init__(self, store: Store) -> None:
        self.store = store

    def all(self) -> list[MethodCard]:
        return (self.store.read(self._path, _Offered) or _Offered()).methods

    def get(self, name: str) -> MethodCard:
        named = {card.name: card for card in self.all()}
        return named[pick_name(name, named, "This board has no method")]

    def offer(self, cards: Sequence[MethodCard]) -> None:
        """None is taken away, since another machine on this store may have it."""
        stored = self.all()
        merged = list({card.name: card for card in (*stored, *cards)}.values())
        if merged != stored:
            self.store.write(self._path, _Offered(methods=merged))

    @property
    def _path(self) -> Path:
        return self.store.root / "methods" / "installed.json"
