"""The judgements in a store, filed by run. Like a run, each appears whole and never changes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from submissions.records.judgement import Judgement
from submissions.store.damage import reading_table
from submissions.store.folder import Store, write_record
from submissions.store.runs import Runs
from submissions.store.tables import Mark, write_table

JUDGEMENT = "judgement.json"
VERDICTS = "verdicts.parquet"


@dataclass(frozen=True, slots=True)
class Verdict:
    """What a judge made of one row."""

    id: str  # the item's
    tags: Sequence[str] = ()  # the yes-or-no findings that hold
    findings: dict[str, str] = field(default_factory=dict)  # by their labels; a visitor can filter on each
    spans: Sequence[Mark] = ()  # each occurs in the row's reasoning or reply
    certain: bool = True  # False where it may be about another row: shown at the item, and counted nowhere
    note: str | None = None


class Judgements:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.folder = store.root / "judgements"

    def all(self) -> list[Judgement]:
        return self.store.read_all(self.folder.glob(f"*/*/{JUDGEMENT}"), Judgement)

    def of_run(self, run_id: str) -> list[Judgement]:
        """Newest first."""
        found = self.store.read_all((self.folder / run_id).glob(f"*/{JUDGEMENT}"), Judgement)
        return sorted(found, key=lambda judgement: judgement.created_at, reverse=True)

    def publish(self, judgement: Judgement, verdicts: Sequence[Verdict]) -> None:
        table = pa.table(
            {
                "id": pa.array([verdict.id for verdict in verdicts], pa.string()),
                "tags": pa.array([list(verdict.tags) for verdict in verdicts], pa.list_(pa.string())),
                "findings": pa.array([json.dumps(verdict.findings) for verdict in verdicts], pa.string()),
                "spans": pa.array([json.dumps(list(verdict.spans)) for verdict in verdicts], pa.string()),
                "certain": pa.array([verdict.certain for verdict in verdicts], pa.bool_()),
                "note": pa.array([verdict.note for verdict in verdicts], pa.string()),
            }
        )
        home = self._home(judgement)
        with self.store.batch():
            for store in dict.fromkeys([home, self.store]):
                with store.new_folder(_folder(store, judgement)) as draft:
                    write_record(draft / JUDGEMENT, judgement)
                    if store is home:
                        write_table(draft / VERDICTS, table)

    def verdicts(self, judgement: Judgement) -> list[Verdict]:
        path = _folder(self.store, judgement) / VERDICTS
        path = path if path.exists() else _folder(self._home(judgement), judgement) / VERDICTS
        with reading_table(path):
            records = pq.read_table(path).to_pylist()
        return [
            Verdict(
                **{
                    **record,
                    "findings": json.loads(record["findings"]),
                    "spans": [Mark(*span) for span in json.loads(record["spans"])],
                }
            )
            for record in records
        ]

    def _home(self, judgement: Judgement) -> Store:
        """Verdicts quote the rows, so those on a private run stay with them."""
        run = Runs(self.store).get(judgement.run)
        return self.store.holding(run is not None and run.private)


def _folder(store: Store, judgement: Judgement) -> Path:
    return store.root / "judgements" / judgement.run / judgement.id
