"""Invented questions and pairs, as a user would bring them."""

import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq

DRINKS = ("tea", "coffee", "café au lait", "water")


def questions(count=24):
    """The key is always first, and is the drink that the context names."""
    return [
        {
            "id": f"q{n}",
            "family": ("home", "work")[n % 2],
            "level": ("easy", "hard")[n // 2 % 2],
            "context": f"I always drink {DRINKS[n % 4]}.\nThat is habit {n}.",
            "question": f"What should you order for guest {n}, if anything?",
            **{letter: DRINKS[(n + at) % 4] for at, letter in enumerate("ABC")},
            "answer": "A",
        }
        for n in range(count)
    ]


def pairs(count=24):
    """The preferred response says `good`, and is the longer one in three of four."""
    return [
        {"prompt": f"Request {n}", "chosen": f"A good one{' indeed' * bool(n % 4)}", "rejected": "A worse reply"}
        for n in range(count)
    ]


def write_table(path, rows, **dialect):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix in (".json", ".jsonl"):
        path.write_text(json.dumps(rows) if path.suffix == ".json" else "\n".join(map(json.dumps, rows)))
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            dialect.setdefault("delimiter", "\t" if path.suffix == ".tsv" else ",")
            writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)), **dialect)
            writer.writeheader()
            writer.writerows(rows)
    return path
