"""Writes the open suite's users and configs, in the official format."""

from typing import Any

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.mpt.generator.configs import write_configs
from eval_backend.benchmarks.mpt.generator.histories import draw_history
from eval_backend.benchmarks.mpt.generator.records import write_record

SEED = 2026
# Raise this with any change to the code or the data that alters the output.
EDITION = 1
USERS = 240


def generate_files(seed: int = SEED) -> dict[str, Any]:
    """JSON values by their paths in the publisher's folder."""
    draws = Draws(f"{seed}/users")
    records = [write_record(draws, f"user_{number:04d}", draw_history(draws)) for number in range(1, USERS + 1)]
    configs = write_configs(Draws(f"{seed}/configs"))
    return {"data/1229_dev_6.json": records, **{f"configs/{name}.json": value for name, value in configs.items()}}
