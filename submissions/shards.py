"""Finished parts of an unfinished run. They are filed under the run's ID, so only identical work reuses them."""

import logging
import shutil

import pyarrow as pa
import pyarrow.parquet as pq

from submissions.records.run import Usage
from submissions.store import Store
from submissions.tables import write_table

log = logging.getLogger(__name__)


class Shards:
    def __init__(self, store: Store, run_id: str) -> None:
        self.store = store
        self.folder = store.root / "shards" / run_id

    def save(self, start: int, rows: pa.Table, usage: Usage) -> None:
        with self.store.new_file(self.folder / f"{start:08d}.parquet") as draft:
            write_table(draft, rows.replace_schema_metadata({"usage": usage.model_dump_json()}))

    def load(self, start: int) -> tuple[pa.Table, Usage] | None:
        """The shard that begins at this item, whatever its length."""
        path = self.folder / f"{start:08d}.parquet"
        try:
            table = pq.read_table(path)
            return table.replace_schema_metadata(), Usage.model_validate_json(table.schema.metadata[b"usage"])
        except FileNotFoundError:
            return None
        except (pa.ArrowException, OSError, KeyError, TypeError, ValueError):
            log.warning("Running the damaged shard %s again", path)
            return None

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
