"""Finished parts of an unfinished run. They are filed under the run's ID, so only identical work reuses them."""

import logging
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

from submissions.records.run import Usage
from submissions.store.folder import Store
from submissions.store.replies import ReplyCache
from submissions.store.tables import write_table

log = logging.getLogger(__name__)


class Shards:
    def __init__(self, store: Store, run_id: str) -> None:
        self.store = store
        self.folder = store.root / "shards" / run_id
        self._fetched = False

    @property
    def begun(self) -> bool:
        self._fetch()
        return any(self.folder.glob("*"))

    def save(self, start: int, rows: pa.Table, usage: Usage) -> None:
        with self.store.new_file(self.folder / f"{start:08d}.parquet") as draft:
            write_table(draft, rows.replace_schema_metadata({"usage": usage.model_dump_json()}))

    def load(self, start: int) -> tuple[pa.Table, Usage] | None:
        """The shard that begins at this item, whatever its length."""
        self._fetch()
        path = self.folder / f"{start:08d}.parquet"
        try:
            table = pq.read_table(path)
            return table.replace_schema_metadata(), Usage.model_validate_json(table.schema.metadata[b"usage"])
        except FileNotFoundError:
            return None
        except (pa.ArrowException, OSError, KeyError, TypeError, ValueError):
            log.warning("Running the damaged shard %s again", path)
            return None

    def replies(self) -> ReplyCache:
        """Those that are in no shard: of a round that later ones build on, or of a batch that was broken off."""
        self._fetch()
        return ReplyCache(self.store, self.folder)

    def discard(self) -> None:
        with suppress(OSError):
            self.store.remove(self.folder)

    def _fetch(self) -> None:
        if not self._fetched:
            self._fetched = True
            try:
                self.store.fetch(self.folder)
            except OSError as error:
                log.warning("The saved shards could not be fetched, so they are run again. %s", error)
