"""Times the lean passes beside the library's own, in one process: python -m tests.perf.lean"""

import statistics
import time
from dataclasses import replace

import torch

from eval_backend.engines.hf.engine import TransformersEngine
from eval_backend.engines.hf.loading import load_checkpoint
from tests.perf.bench.race import ask
from tests.perf.bench.workloads import WORKLOADS
from tests.support.real_models import FLAN_T5, SMOLLM2

# For each model, how many of its shortest requests are taken from which workload.
CASES = {
    SMOLLM2: {"event": 12, "pev": 3, "event-cot": 4},
    FLAN_T5: {"event": 8},
}
REPEATS = 4


def seconds(engine, work):
    engine.forget_prefix()
    began = time.process_time()
    ask(engine, work)
    return time.process_time() - began


def main():
    torch.set_num_threads(1)  # so that CPU time measures it, even on a busy machine
    for model, counts in CASES.items():
        first, second = (load_checkpoint(model, "cpu", "float32", None) for _ in range(2))
        lean, plain = TransformersEngine(first), TransformersEngine(replace(second, borrowed=True))
        assert "forward_pass" in lean.diagnostics and "forward_pass" not in plain.diagnostics
        for name, count in counts.items():
            work = WORKLOADS[name].work(1, new_tokens=32)
            by_length = sorted(range(len(work.requests)), key=lambda at: len(str(work.requests[at].messages)))
            for engine in (lean, plain):
                ask(engine, WORKLOADS[name].work(1, new_tokens=2).only(by_length[:1]))
            work = work.only(by_length[:count])
            ratios = [seconds(plain, work) / seconds(lean, work) for _ in range(REPEATS)]
            spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
            print(f"{model.name}, {name}: {statistics.median(ratios):.2f} times as fast ({spread})", flush=True)


if __name__ == "__main__":
    main()
