"""How often bfloat16 on a CPU picks what the starter runs picked in float32.

    python -m tests.perf.bfloat16 135M|360M|1.7B [SUITE]...

A CPU without bfloat16 rounds each layer's input and product as one with it does, and
multiplies in float32, which takes an eighth of the time there.
"""

import sys
import tempfile

import numpy as np

from eval_backend.engines.hf import hardware
from eval_backend.engines.hf.engine import TransformersEngine
from eval_backend.engines.hf.lean import linears
from eval_backend.engines.protocol import ModelSource
from eval_backend.running.publishing import Assignment
from eval_backend.running.rounds import Rounds
from eval_backend.starter.plan import COMMITS
from eval_backend.starter.shipped import install_starter_runs, shipped_runs
from eval_backend.suites.catalog import prepare_suites
from submissions.store.folder import Store
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from submissions.store.tables import row_from

CLOSE = 0.1
TARGET = 0.99


class EmulatedLinear(linears.HalfStoredLinear):
    def _multiply(self, inputs):
        return super()._multiply(inputs.bfloat16()).bfloat16()


def margin(row):
    """Between the two likeliest labels, in nats. For a judge that rates each response, between its two ratings."""
    second, first = sorted(row.logprobs or row.extra["scores"])[-2:]
    return first - second


def compare(engine, store, run):
    exact = [row_from(record) for record in Runs(store).rows(run).to_pylist()]
    asked = Assignment.load(store, Suites(store).get(run.manifest.suite), "lite", "probe")
    kept = [(item, row) for item, row in zip(asked.items, exact, strict=True) if row.answer is not None]
    rounded, _ = asked.benchmark.evaluate([item for item, _ in kept], "probe", Rounds(engine), lambda share: None)
    same = np.array([row.answer == other.answer for (_, row), other in zip(kept, rounded, strict=True)])
    clear = np.array([margin(row) > CLOSE for _, row in kept])
    missed = "" if same[clear].mean() >= TARGET else ", missed"
    return f"{same[clear].sum():,} of {clear.sum():,}{missed} | {same.sum():,} of {len(same):,}"


def main(size, *suites):
    if not hardware.cpu_has_bfloat16():
        linears.RoundingLinear = EmulatedLinear
    model = f"HuggingFaceTB/SmolLM2-{size}-Instruct"
    engine = TransformersEngine(ModelSource(model, COMMITS[model]), device="cpu", dtype="bfloat16")
    assert "float32_parts" in engine.settings
    print("| Model | Suite | Same pick, of those with a margin over 0.1 | Of all |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for run in shipped_runs():
            work = run.manifest
            if (work.model, work.mode, work.split) == (model, "probe", "lite") and work.suite in (suites or work.suite):
                prepare_suites(store := Store(folder), work.suite)
                install_starter_runs(store)
                print(f"| {size} | `{work.suite}` | {compare(engine, store, run)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
