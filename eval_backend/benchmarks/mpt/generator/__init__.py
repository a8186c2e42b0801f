"""Writes the open suite's users and configs, in the official format."""

from typing import Any

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.mpt.generator.configs import write_configs
from eval_backend.benchmarks.mpt.generator.histories import draw_history
from eval_backend.benchmarks.mpt.generator.records import write_record
from submissions.records.suite import TRAIN, VAL

SEED = 2026
# Raise this with any change to the code or the data that alters the output.
EDITION = 1
USERS = 240
TRAINING_USERS = {TRAIN: 480, VAL: 24}


def generate_files(seed: int = SEED, split: str | None = None) -> dict[str, Any]:
    """JSON values by their paths in the publisher's folder. A split for training has users of its own."""
    draws, count = Draws(f"{seed}/{split or 'users'}"), TRAINING_USERS[split] if split else USERS
    names = (f"{split or 'user'}_{number:04d}" for number in range(1, count + 1))
    records = [write_record(draws, name, draw_history(draws)) for name in names]
    configs = write_configs(Draws(f"{seed}/configs"))
    return {"data/1229_dev_6.json": records, **{f"configs/{name}.json": value for name, value in configs.items()}}
