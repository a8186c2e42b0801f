"""Has one named model write a suite's contexts, for all its judges."""

from collections.abc import Callable
from dataclasses import dataclass

from eval_backend.benchmarks.protocol import Benchmark, HasWrittenContexts, Splits
from eval_backend.running.candidates import find_candidate
from eval_backend.running.rounds import Rounds
from submissions.errors import InputError
from submissions.hashing import digest
from submissions.settings import Settings
from submissions.store.folder import Store
from submissions.store.shards import Shards


@dataclass(frozen=True)
class Writer:
    model: str
    base_url: str | None
    progress: Callable[[float], None]

    def write(self, benchmark: Benchmark, splits: Splits, store: Store, settings: Settings) -> Splits:
        """What it wrote is kept, so that a second try, or a suite that shares pairs, asks for none of it again."""
        if not isinstance(benchmark, HasWrittenContexts):
            raise InputError(f"{benchmark.name} has no contexts to write. Leave out --writer.")
        candidate = find_candidate(self.model, settings, base_url=self.base_url)
        pinned = candidate.model
        name = f"{pinned.id}@{pinned.revision[:12]}" if pinned.revision else pinned.id
        with candidate.opened() as engine:
            kept = Shards(store, f"writer-{digest([name, dict(engine.settings)])[:16]}").replies()
            return benchmark.with_contexts(splits, Rounds(engine, kept), name, self.progress)
