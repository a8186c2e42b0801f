"""Small Pev suites and prediction files, made from the invented sample."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq

from eval_backend.benchmarks.pev.items import to_items
from eval_backend.benchmarks.pev.records import parse_records
from eval_backend.suites.catalog import add_suite
from submissions.settings import Settings
from submissions.store.folder import Store
from submissions.store.suites import Suites

INVENTED = Path(__file__).parents[1] / "eval_backend" / "benchmarks" / "pev" / "invented"
RECORDS = INVENTED / "records_sample.jsonl"
# Planted in every state, instruction, pick_option name, description, anchor and user ID of a marked folder.
MARK = "Zyxxq"


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def write_lines(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values), encoding="utf-8")
    return path


def sample_records():
    """8 records and 16 questions: four in half A, then four in half B."""
    return read_lines(RECORDS)


def sample_predictions(predictor):
    """`base` or `sft`."""
    return [row for row in read_lines(INVENTED / "predictions_sample.jsonl") if row["predictor"] == predictor]


def items_of(records):
    return to_items(parse_records(records, "sample"), "sample")


def as_val(values):
    """Records or predictions, under IDs and in states that test lacks."""
    text = json.dumps(values).replace("test-", "val-").replace('"state": "', '"state": "Earlier. ')
    return json.loads(text)


def marked(records):
    text = json.dumps(records)
    for name in {name for r in records for name in r["questions"].get("pick_option", {}).get("criteria", ())}:
        text = text.replace(name, f"{name} {MARK}")
    for opening in ('"state": "', '"instructions": "', '"user_id": "', '"true": "', '"criteria": ["'):
        text = text.replace(opening, f"{opening}{MARK} ")
    return json.loads(text)


def write_pev_folder(folder, records=None):
    records = records or sample_records()
    for split, part in {"val": as_val(records), "test_a": records[:4], "test_b": records[4:]}.items():
        write_lines(Path(folder) / f"{split}.jsonl", part)
    return Path(folder)


def add_pev_suite(store, settings, folder, name="pev", records=None, public=False):
    """With `val`, `lite`, `test`, `test_a` and `test_b`. It is private unless `public`, which needs another name."""
    return add_suite(store, settings, "pev", write_pev_folder(folder, records), name, public=public)


def prepare_pev_store(folder, records=None):
    """A store in `folder` with the private suite `pev`, read from `folder`/copy. It is for `copy_pev_store`."""
    store = Store(folder / "store")
    add_pev_suite(store, Settings(), folder / "copy", records=records)
    return store


def copy_pev_store(prepared, store):
    """Quicker than adding the suite again. Returns its card."""
    for private in (False, True):
        shutil.copytree(prepared.holding(private).root, store.holding(private).root, dirs_exist_ok=True)
    return Suites(store).get("pev")


def decoded_text(folder):
    """All that a folder holds, with its Parquet files decoded."""
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return "\n".join(
        f"{path} {pq.read_table(path).to_pylist() if path.suffix == '.parquet' else path.read_text(encoding='utf-8')}"
        for path in files
    )
