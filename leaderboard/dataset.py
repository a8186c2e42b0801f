"""The board's results as a folder that `datasets.load_dataset` opens, in tables that need no join."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from leaderboard import answers
from leaderboard.queries.board import Board
from submissions.errors import InputError, StoreError
from submissions.records.run import Run
from submissions.records.suite import SuiteCard
from submissions.store.damage import reading_table
from submissions.store.tables import FACET_PREFIX

CARD, SCORES, ROWS = "README.md", "scores.parquet", "rows.parquet"
_CARD_TEXT = f"""\
---
configs:
- config_name: scores
  default: true
  data_files: {SCORES}
- config_name: rows
  data_files: {ROWS}
---
# Results exported from Prefboard

`scores` has the leaderboards' rows: fractions, with 95% intervals and rank ranges. `rows` has each item of each of
those runs, except on gated suites and `fresh` splits. A run's score is the mean over families of
sum(`weight` × `num`) / sum(`weight` × `den`), where `weight` is 0 outside its `headline` rows. Imported runs are
ranked on the items that they share.
"""
_TEXT, _NUMBER, _TEXTS = pa.string(), pa.float64(), pa.list_(pa.string())
_RUN_COLUMNS = dict.fromkeys(
    ("run", "model", "revision", "precision", "method", "kind", "suite", "suite_hash", "split", "mode"), _TEXT
)
_SCORE_COLUMNS = {
    **dict.fromkeys(("score", "ci_low", "ci_high", "answered_score"), _NUMBER),
    **dict.fromkeys(("rank_low", "rank_high", "n_items", "n_clusters", "parameters"), pa.int64()),
    **{"warning": _TEXT, "uploaded_by": _TEXT, "flags": _TEXTS, "trained_on": _TEXTS, "notes": _TEXTS},
}
_ITEM_COLUMNS = {**dict.fromkeys(("id", "family", "cluster", "gold"), _TEXT), "options": _TEXTS}
_ANSWER_COLUMNS = {
    **{"answer": _TEXT, "outcome": _TEXT, "num": _NUMBER, "den": _NUMBER, "confidence": _NUMBER},
    **{"probs": pa.list_(_NUMBER), "reply": _TEXT, "reasoning": _TEXT, "parse_method": _TEXT, "tags": _TEXTS},
}


def export_dataset(board: Board, folder: Path, tell: answers.Tell) -> list[Path]:
    """Exports get passed around, so the rows of a private suite are left out even for the operator."""
    places = [(card.name, split) for card in board.suites.current() for split in board.suites.split_names(card)]
    scored = [(board.suites.get(*place), place[1], _scores(board, *place, tell)) for place in places]
    if withheld := [f"{card.name} {split}" for card, split, rows in scored if rows and card.private]:
        tell(f"{ROWS} leaves out the private items of {', '.join(withheld)}. `prefboard items` shows them.")
    shown = [(card, split, rows) for card, split, rows in scored if rows and not (card.private or card.missing)]
    facets = list(dict.fromkeys(facet.name for card, _, _ in shown for facet in card.facets))
    counting = {"headline": pa.bool_(), "weight": _NUMBER}
    schema = pa.schema(_RUN_COLUMNS | _ITEM_COLUMNS | _struct("facets", facets, _TEXT) | counting | _ANSWER_COLUMNS)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        pq.write_table(_scores_table([row for _, _, rows in scored for row in rows]), folder / SCORES)
        with pq.ParquetWriter(folder / ROWS, schema, compression="zstd") as writer:
            for card, split, rows in shown:
                for table in _rows_tables(board, card, split, rows, schema, tell):
                    writer.write_table(table)
        return [folder / SCORES, folder / ROWS, *_write_card(folder / CARD, tell)]
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror or error}. Give another folder.") from None


def _scores(board: Board, suite: str, split: str, tell: answers.Tell) -> list[answers.Answer]:
    try:
        return answers.scores(board, suite, split)
    except StoreError as error:
        tell(f"{SCORES} leaves out {suite} {split}. {error}")
        return []


def _struct(name: str, fields: Sequence[str], kind: pa.DataType) -> dict[str, pa.DataType]:
    """One column for the fields of all suites, each null where it does not apply. Parquet has no empty struct."""
    return {name: pa.struct(dict.fromkeys(fields, kind))} if fields else {}


def _scores_table(rows: Sequence[answers.Answer]) -> pa.Table:
    columns = _RUN_COLUMNS | _SCORE_COLUMNS
    for name in "families", "metrics":
        columns |= _struct(name, [key for row in rows for key in row[name]], _NUMBER)
    labelled = [{**row, "flags": [flag["label"] for flag in row["flags"]]} for row in rows]
    return pa.Table.from_pylist(labelled, pa.schema(columns))


def _rows_tables(
    board: Board, card: SuiteCard, split: str, scores: Sequence[answers.Answer], schema: pa.Schema, tell: answers.Tell
) -> Iterator[pa.Table]:
    """One run at a time, so that memory does not grow with the board."""
    try:
        items = _items_table(board, card, split, schema)
    except StoreError as error:
        tell(f"{ROWS} leaves out {card.name} {split}. {error}")
        return
    for run_id, score in {score["run"]: score for score in reversed(scores)}.items():
        if (run := board.runs.get(run_id)) and run.has_rows:
            try:
                yield _joined(board, run, score, items, schema)
            except StoreError as error:
                tell(f"{ROWS} leaves out the run {run_id}. {error}")


def _items_table(board: Board, card: SuiteCard, split: str, schema: pa.Schema) -> pa.Table:
    stored = board.items_table(card, split)
    with reading_table(stored.path):
        table = stored.columns([*_ITEM_COLUMNS, *(FACET_PREFIX + facet.name for facet in card.facets)])
    index = board.index(card, split)
    columns = {name: table[name] for name in _ITEM_COLUMNS} | {"headline": index.headline, "weight": index.weights}
    if "facets" in schema.names:
        names, own = schema.field("facets").type.names, {facet.name for facet in card.facets}
        values = [table[FACET_PREFIX + n].combine_chunks() if n in own else pa.nulls(len(table), _TEXT) for n in names]
        columns["facets"] = pa.StructArray.from_arrays(values, names)
    return pa.table(columns).combine_chunks()


def _joined(board: Board, run: Run, score: answers.Answer, items: pa.Table, schema: pa.Schema) -> pa.Table:
    with reading_table(path := board.runs.rows_path(run)):
        rows = pq.read_table(path, columns=["position", *_ANSWER_COLUMNS])
    asked = items.take(rows["position"])
    columns = {name: pa.repeat(pa.scalar(score[name], _TEXT), len(rows)) for name in _RUN_COLUMNS}
    columns |= {name: asked[name] for name in asked.column_names} | {name: rows[name] for name in _ANSWER_COLUMNS}
    return pa.table(columns, schema=schema)


def _write_card(path: Path, tell: answers.Tell) -> list[Path]:
    if path.exists() and path.read_bytes() != _CARD_TEXT.encode():
        tell(f"{path} is kept as it is. Any table opens with load_dataset('parquet', data_files=FILE).")
        return []
    path.write_bytes(_CARD_TEXT.encode())
    return [path]
