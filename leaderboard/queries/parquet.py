"""Reads single records from a Parquet file, and searches its text, without loading the file."""

import glob
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray


class ParquetTable:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._metadata = pq.read_metadata(path)
        sizes = [self._metadata.row_group(group).num_rows for group in range(self._metadata.num_row_groups)]
        self._starts = np.concatenate([[0], np.cumsum(sizes)])

    def columns(self, names: Sequence[str], as_dictionary: Sequence[str] = ()) -> pa.Table:
        with pq.ParquetFile(self.path, metadata=self._metadata, read_dictionary=list(as_dictionary)) as file:
            return file.read(list(names), use_threads=False)

    def records(self, numbers: Sequence[int] | NDArray[np.integer]) -> Iterator[dict[str, Any]]:
        """In the order asked for. Neighbours share one read."""
        groups = np.searchsorted(self._starts, numbers, side="right") - 1
        with pq.ParquetFile(self.path, metadata=self._metadata) as file:
            for group, members in groupby(zip(groups, numbers, strict=True), key=lambda pair: pair[0]):
                table = file.read_row_group(group, use_threads=False)
                yield from table.take([number - self._starts[group] for _, number in members]).to_pylist()

    def where(self, condition: str, **values: str) -> NDArray[np.int64]:
        """The numbers of the rows that meet an SQL condition. A user's text goes in `values`, and never into that."""
        query = f"SELECT file_row_number FROM read_parquet($path, file_row_number = true) WHERE {condition}"
        with _database().cursor() as cursor:
            rows = cursor.execute(query, {"path": glob.escape(str(self.path)), **values}).fetchnumpy()
        return np.asarray(rows["file_row_number"], dtype=np.int64)


@cache
def _database() -> Any:
    import duckdb  # only a search needs it, and it is slow to import

    return duckdb.connect(config={"autoinstall_known_extensions": False, "memory_limit": "512MB"})
