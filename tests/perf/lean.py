"""Times the lean passes beside the library's own, in one process: python -m tests.perf.lean [MODEL:WORKLOAD,... ...]"""

import statistics
import sys
import time
from dataclasses import replace

from eval_backend.engines.hf.engine import TransformersEngine
from eval_backend.engines.hf.loading import load_checkpoint
from eval_backend.engines.protocol import ModelSource
from tests.perf.bench.race import ask
from tests.perf.bench.workloads import WORKLOADS

CASES = ["HuggingFaceTB/SmolLM2-135M-Instruct:event,pev,event-cot", "google/flan-t5-small:event"]
REPEATS = 3


def seconds(engine, work):
    began = time.perf_counter()
    ask(engine, work)
    return time.perf_counter() - began


def main(cases):
    for model, _, names in (case.partition(":") for case in cases):
        first, second = (load_checkpoint(ModelSource(model), "cpu", "float32", None) for _ in range(2))
        lean, plain = TransformersEngine(first), TransformersEngine(replace(second, borrowed=True))
        assert "forward_pass" in lean.diagnostics and "forward_pass" not in plain.diagnostics
        for workload in (WORKLOADS[name] for name in names.split(",")):
            work = workload.work(1, new_tokens=48)
            for engine in (lean, plain):
                ask(engine, workload.work(1, new_tokens=2).only([0]))
            ratios = [seconds(plain, work) / seconds(lean, work) for _ in range(REPEATS)]
            spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
            print(f"{model}, {workload.title}: {statistics.median(ratios):.2f} times as fast ({spread})", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or CASES)
