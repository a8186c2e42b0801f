"""What visitors report about items. Notes are for the operator alone, so they live in the private store."""

import secrets
from datetime import datetime

from pydantic import Field

from submissions.errors import InputError
from submissions.queue.fair_share import check_quota
from submissions.records.base import Record, now
from submissions.settings import Settings
from submissions.store.folder import Store

MAX_CHARACTERS = 2000


class ItemNote(Record):
    id: str = Field(default_factory=lambda: secrets.token_hex(6))
    created_at: datetime = Field(default_factory=now)
    suite: str  # the edition's key
    split: str
    item: str
    text: str
    user: str | None = None


class ItemNotes:
    def __init__(self, store: Store) -> None:
        self._home = store.holding(private=True)
        self._folder = self._home.root / "item-notes"

    def all(self) -> list[ItemNote]:
        """Newest first."""
        return sorted(self._home.read_all(self._folder.glob("*.json"), ItemNote), key=lambda n: n.created_at)[::-1]

    def add(self, note: ItemNote, settings: Settings) -> None:
        if not note.text.strip():
            raise InputError("Say what is wrong with the item.")
        if len(note.text) > MAX_CHARACTERS:
            raise InputError(f"A note can have {MAX_CHARACTERS:,} characters, and this has {len(note.text):,}.")
        with self._home.lock("item-notes"):
            if note.user and not settings.is_operator(note.user):
                own = (n.created_at for n in self.all() if (n.user or "").casefold() == note.user.casefold())
                check_quota(note.user, own, settings.submissions_per_day, "reports")
            self._home.write(self._folder / f"{note.id}.json", note)
