"""Measures what the baseline `embedding-similarity` reads, after rpr-open's texts changed: `make similarities`."""

import json

from eval_backend.benchmarks.rpr import RprBenchmark
from eval_backend.benchmarks.rpr.similarities import FILE, measure
from eval_backend.engines.selection import open_embedder
from eval_backend.memory.methods.rag import EMBEDDER
from submissions.records.suite import TEST

if __name__ == "__main__":
    cosines = measure(RprBenchmark().generate()[TEST], open_embedder(EMBEDDER).embed)
    FILE.write_text(json.dumps(cosines, separators=(",", ":")) + "\n")
