"""The runs in a store. A run appears whole or not at all, and never changes."""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from submissions.records.run import Run
from submissions.store.damage import check_table_end, damaged_files, reading_table
from submissions.store.folder import Store, write_record
from submissions.store.split_index import Floats, SplitIndex, encode
from submissions.store.tables import GROUP_ROWS, TEXT_GROUP_ROWS, write_table

RUN = "run.json"
ROWS = "rows.parquet"
TALLIES = "tallies.parquet"
SCORE = "score.parquet"
MAX_ID_LENGTH = 60
TEXT_ROW_BYTES = 400  # rows larger than this hold replies


class Runs:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.folder = store.root / "runs"
        self._known: dict[str, Run] = {}

    def all(self) -> list[Run]:
        """Newest first."""
        names = os.listdir(self.folder) if self.folder.is_dir() else []  # noqa: PTH208 (read at every click)
        sound = {} if damaged_files() else self._known
        runs = [run for name in names if (run := sound.get(name) or self.get(name))]
        return sorted(runs, key=lambda run: (run.created_at, run.id), reverse=True)

    def get(self, run_id: str) -> Run | None:
        """None for a damaged one, which running it again replaces."""
        if run_id not in self._known:
            plausible = run_id.isalnum() and len(run_id) <= MAX_ID_LENGTH  # a longer one may not name a folder
            run = self.store.read(self.folder / run_id / RUN, Run) if plausible else None
            if run is None:
                return None
            for name in (ROWS, TALLIES) if run.has_rows and not run.private else ():
                check_table_end(self.folder / run_id / name)
            self._known[run_id] = run
        run = self._known[run_id]
        if any(path.parent.name == run_id for path in damaged_files()) and _has_damaged_table(
            self.rows_path(run).parent
        ):
            self._known.pop(run_id, None)
            return None
        return run

    def publish(self, run: Run, rows: pa.Table, index: SplitIndex, num: Floats, den: Floats) -> Run:
        """Stores the run, or returns the one already stored under its ID. `num` and `den` have one value per item."""
        rows = rows.add_column(0, "position", pa.array(index.positions(rows["id"]))).sort_by("position")
        rows = rows.add_column(0, "run", pa.repeat(run.id, rows.num_rows))
        home = self.store.holding(run.private)
        with self.store.batch():
            self._write(home, run, {ROWS: rows, TALLIES: _tallies_table(index, num, den)})
            if run.private:
                # The totals must be those of the rows that were kept, which may be another worker's.
                self._write(self.store, home.read(home.root / "runs" / run.id / RUN, Run) or run, {})
        return self.get(run.id) or run

    def publish_totals(self, run: Run) -> Run:
        """All that the public store gets of a private run, and all that there is of a reported one."""
        self._write(self.store, run, {})
        return self.get(run.id) or run

    def rows_path(self, run: Run) -> Path:
        return self.store.holding(run.private).root / "runs" / run.id / ROWS

    def has_rows(self, run: Run) -> bool:
        """A private run's may have stayed behind in another private store."""
        return run.has_rows and (not run.private or self.rows_path(run).exists())

    def rows(self, run: Run) -> pa.Table:
        """As they were handed to `publish`, in the order of the split."""
        with reading_table(self.rows_path(run)):
            return pq.read_table(self.rows_path(run)).drop_columns(["run", "position"])

    def tallies(self, run: Run, index: SplitIndex) -> tuple[Floats, Floats]:
        """The headline's sums as (clusters, families) tables, without reading the rows."""
        path = self.rows_path(run).with_name(TALLIES)
        with reading_table(path), pq.ParquetFile(path) as file:
            table = file.read(use_threads=False)
        cells = encode(table["cluster"], index.clusters), encode(table["family"], index.card.families)
        num, den = np.zeros((2, len(index.clusters), len(index.card.families)))
        num[cells], den[cells] = table["num"].to_numpy(), table["den"].to_numpy()
        return num, den

    def _write(self, store: Store, run: Run, tables: dict[str, pa.Table]) -> None:
        folder = store.root / "runs" / run.id
        with store.batch(), store.new_folder(folder) as draft:
            write_record(draft / RUN, run)
            for name, table in {**tables, SCORE: _score_table(run)}.items():
                wordy = name == ROWS and table.nbytes > TEXT_ROW_BYTES * table.num_rows
                write_table(draft / name, table, TEXT_GROUP_ROWS if wordy else GROUP_ROWS)
            if folder.is_dir() and (store.read(folder / RUN, Run) is None or _has_damaged_table(folder)):
                # A damaged run would keep its place, and so hide the one made to replace it.
                store.remove(folder)


def _has_damaged_table(folder: Path) -> bool:
    return any(path.parent == folder for path in damaged_files())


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
