"""The runs in a store. A run appears whole or not at all, and never changes."""

import os
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from submissions.records.run import Run
from submissions.split_index import Floats, SplitIndex, encode
from submissions.store import Store, reading_table, write_record
from submissions.tables import write_table

RUN = "run.json"
ROWS = "rows.parquet"
TALLIES = "tallies.parquet"
SCORE = "score.parquet"


class Runs:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.folder = store.root / "runs"
        self._known: dict[str, Run] = {}

    def all(self) -> list[Run]:
        """Newest first."""
        names = os.listdir(self.folder) if self.folder.is_dir() else []  # noqa: PTH208 (read at every click)
        runs = [run for name in names if (run := self.get(name))]
        return sorted(runs, key=lambda run: (run.created_at, run.id), reverse=True)

    def get(self, run_id: str) -> Run | None:
        if run_id not in self._known:
            run = self.store.read(self.folder / run_id / RUN, Run) if run_id.isalnum() else None
            if run is None:
                return None
            self._known[run_id] = run
        return self._known[run_id]

    def publish(self, run: Run, rows: pa.Table, index: SplitIndex, num: Floats, den: Floats) -> Run:
        """Stores the run, or returns the one already stored under its ID. `num` and `den` have one value per item."""
        rows = rows.add_column(0, "position", pa.array(index.positions(rows["id"]))).sort_by("position")
        rows = rows.add_column(0, "run", pa.repeat(run.id, rows.num_rows))
        if (self.folder / run.id).is_dir() and self.get(run.id) is None:
            # A damaged run would keep its place, and so hide the one made to replace it.
            shutil.rmtree(self.folder / run.id)
        with self.store.new_folder(self.folder / run.id) as draft:
            write_record(draft / RUN, run)
            write_table(draft / ROWS, rows)
            write_table(draft / TALLIES, _tallies_table(index, num, den))
            write_table(draft / SCORE, _score_table(run))
        return self.get(run.id) or run

    def rows_path(self, run: Run) -> Path:
        return self.folder / run.id / ROWS

    def tallies(self, run: Run, index: SplitIndex) -> tuple[Floats, Floats]:
        """The headline's sums as (clusters, families) tables, without reading the rows."""
        path = self.folder / run.id / TALLIES
        with reading_table(path), pq.ParquetFile(path) as file:
            table = file.read(use_threads=False)
        cells = encode(table["cluster"], index.clusters), encode(table["family"], index.card.families)
        num, den = np.zeros((2, len(index.clusters), len(index.card.families)))
        num[cells], den[cells] = table["num"].to_numpy(), table["den"].to_numpy()
        return num, den


def _tallies_table(index: SplitIndex, num: Floats, den: Floats) -> pa.Table:
    num_sums, den_sums = index.sums(num, index.headline), index.sums(den, index.headline)
    clusters, families = cells = np.nonzero(den_sums)
    return pa.table(
        {
            "cluster": pa.array(index.clusters).take(clusters),
            "family": pa.array(index.card.families).take(families),
            "num": num_sums[cells],
            "den": den_sums[cells],
        }
    )


def _score_table(run: Run) -> pa.Table:
    manifest = run.manifest.model_dump()
    names = ("model", "revision", "kind", "suite", "suite_hash", "split", "mode")
    return pa.table(
        {
            "run": [run.id],
            **{name: pa.array([manifest[name]], pa.string()) for name in names},
            "score": pa.array([run.summary.score], pa.float64()),
            "metrics": pa.array(
                [[{"name": name, "value": value} for name, value in run.summary.metrics.items()]],
                pa.list_(pa.struct({"name": pa.string(), "value": pa.float64()})),
            ),
            "flags": pa.array([[flag.code for flag in run.summary.flags]], pa.list_(pa.string())),
            "trained_on": pa.array([run.provenance.trained_on], pa.list_(pa.string())),
        }
    )
