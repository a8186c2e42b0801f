"""Suites with one simple rule in them, which a tiny model can learn in a few steps."""

import random

from eval_backend.suites.catalog import add_suite
from tests.support.pev_files import write_lines
from tests.support.rpr_files import rpr_row, write_rows

FILLER = ("note", "plan", "trip", "mail", "list", "call")


def pev_record(name, number, style):
    """The answer is yes where the state says `allowed`."""
    allowed = number % 2 == 0
    words = [*random.Random(f"{name}{number}").choices(FILLER, k=3), "allowed" if allowed else "???????"]
    return {
        "id": f"{name}/{number}",
        "state": f"{name} {number}: {' '.join(words)}",
        "questions": {"share_ok": {"type": "noul", "instructions": "Share?", "label": allowed}},
        "meta": {"render": {"style_id": style}},
    }


def add_planted_pev(store, settings, folder):
    for split, count in (("train", 64), ("val", 24), ("test", 80)):
        styles = ["plain"] if split == "train" else ["plain", "diary"]
        records = [pev_record(split, number, styles[number // 2 % len(styles)]) for number in range(count)]
        write_lines(folder / f"{split}.jsonl", records)
    return add_suite(store, settings, "pev", folder, "planted", public=True)


def add_planted_rpr(store, settings, folder):
    """Only a judge that sets the response against the context can pass one half."""

    def row(number):
        contexts = {
            f"{kind}_{side}": word for kind in ("criteria", "scenario") for side, word in zip("xy", "AB", strict=True)
        }
        return rpr_row(number, prompt=f"{number}", response_a="A", response_b="B", **contexts)

    write_rows(folder / "train.jsonl", map(row, range(100, 200)))
    write_rows(folder / "test.jsonl", map(row, range(200, 212)))
    return add_suite(store, settings, "rpr", folder, "pairs")
