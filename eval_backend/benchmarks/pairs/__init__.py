"""Preference pairs: a judge picks the response that people preferred, with and without a context to help it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from eval_backend.benchmarks.pairs import card, contexts, metrics, modes
from eval_backend.benchmarks.pairs.baselines import BASELINES
from eval_backend.benchmarks.pairs.items import splits_of
from eval_backend.benchmarks.pairs.loading import read_pairs
from eval_backend.benchmarks.pairs.sets import HOMES
from eval_backend.benchmarks.protocol import Baseline, Benchmark, HubData, Splits
from eval_backend.judges.task import nothing_to_judge
from submissions.settings import Settings
from submissions.store.tables import Item


class PairsBenchmark:
    name = "pairs"
    edition = 1
    hub_data: HubData | None = None
    published_sets = HOMES
    access: str | None = None
    baselines: Sequence[Baseline] = BASELINES
    import_formats: Mapping[str, str] = {"llmbar-outputs": "importer:import_evaluators"}
    describe = staticmethod(card.describe)
    with_contexts = staticmethod(contexts.with_contexts)
    chat = staticmethod(modes.chat)
    decoding = staticmethod(modes.decoding)
    evaluate = staticmethod(modes.evaluate)
    reread = staticmethod(modes.reread)
    reader_settings = staticmethod(modes.reader_settings)
    assess = staticmethod(metrics.assess)
    judge_task = staticmethod(nothing_to_judge)

    def load(self, path: Path, settings: Settings) -> Splits:
        return splits_of(*read_pairs(path, settings))

    def earlier_input(self, item: Item) -> object:
        """An oracle's context is written from the key."""
        return contexts.request_for(item)


BENCHMARK: Benchmark = PairsBenchmark()
