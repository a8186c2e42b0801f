"""Reads items, the chats sent for them, and their twins."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leaderboard.queries.results import Positions, dictionary_codes
from leaderboard.queries.scope import Scope
from submissions.errors import NotFoundError
from submissions.records.run import Run
from submissions.store.split_index import Mask
from submissions.store.tables import Item, item_from

Messages = list[dict[str, str]]
_BETWEEN_OPTIONS = "\x1f"


class Listed(NamedTuple):
    id: str
    text: str
    options: Sequence[str]
    gold: str


class Listing:
    """What a list of items shows, held in memory with each repeated text stored once."""

    def __init__(self, scope: Scope) -> None:
        self._ids: pa.Array = scope.index.ids
        columns = ["text", "gold", "twins"]
        table = scope.board.items_table(scope.card, scope.split).columns([*columns, "options"], as_dictionary=columns)
        joined = pc.binary_join(table["options"], _BETWEEN_OPTIONS)
        self._options, self._option_codes = dictionary_codes(joined.dictionary_encode())
        self._texts, self._text_codes = dictionary_codes(table["text"])
        self._golds, self._gold_codes = dictionary_codes(table["gold"])
        _, self._twin_codes = dictionary_codes(table["twins"])

    @property
    def has_options(self) -> bool:
        return any(self._options)

    def at(self, position: int) -> Listed:
        text, gold = self._texts[self._text_codes[position]], self._golds[self._gold_codes[position]]
        joined = self._options[self._option_codes[position]]
        return Listed(self._ids[position].as_py(), text, joined.split(_BETWEEN_OPTIONS) if joined else [], gold)

    def matching(self, pattern: str) -> Mask:
        """The items whose ID, text or gold answer matches."""
        columns = self._ids, pa.array(self._texts), pa.array(self._golds)
        ids, texts, golds = (pc.match_substring_regex(values, pattern).to_numpy(False) for values in columns)
        return np.asarray(ids | texts[self._text_codes] | golds[self._gold_codes])

    def position_of(self, item_id: str) -> int:
        position = int(pc.index(self._ids, item_id).as_py())
        if position < 0:
            raise NotFoundError(f"This split has no item '{item_id[:120]}'. Choose one from the list.")
        return position

    def twins_of(self, position: int) -> list[int]:
        """The item itself among them."""
        return [int(at) for at in np.flatnonzero(self._twin_codes == self._twin_codes[position])]


def listing_of(scope: Scope) -> Listing:
    return scope.board.large.get(("listing", scope.card.key, scope.split), lambda: Listing(scope))


def read_items(scope: Scope, positions: Sequence[int] | Positions) -> Iterator[Item]:
    return map(item_from, scope.board.items_table(scope.card, scope.split).records(positions))


def read_chats(scope: Scope, run: Run, positions: Sequence[int] | Positions) -> Iterator[Messages]:
    """Empty for a run whose prompts are not known, such as an import."""
    if run.manifest.prompt_hash is None:
        return repeat([], len(positions))
    table = scope.board.chats_table(scope.card, run.manifest.prompt_hash)
    results = scope.results(run)
    present = results.present
    rows = results.rows([position for position in positions if present[position]])
    # A chat that depends on earlier rounds is kept with its row.
    own = (next(rows).extra.get("messages") if present[position] else None for position in positions)
    return (sent or record["messages"] for sent, record in zip(own, table.records(positions), strict=True))
