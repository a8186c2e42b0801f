"""MPT: a tool call whose missing arguments are to be filled from the user's habits."""

from collections.abc import Sequence

from eval_backend.benchmarks.mpt import card, generator, loading, metrics, modes, published, scoring
from eval_backend.benchmarks.mpt.baselines import BASELINES
from eval_backend.benchmarks.mpt.release import RELEASE
from eval_backend.benchmarks.protocol import Baseline, Benchmark, HubData, Splits
from eval_backend.judges.task import nothing_to_judge
from submissions.hashing import digest
from submissions.records.suite import TEST
from submissions.store.tables import Item

# Raise this with any change to the items or the card, so that stores pick it up.
EDITION = 2


class MptBenchmark:
    name = "mpt"
    hub_data: HubData | None = None
    release = RELEASE
    access: str | None = None
    baselines: Sequence[Baseline] = BASELINES
    load = staticmethod(loading.load)
    describe = staticmethod(card.describe)
    describe_without_data = staticmethod(card.describe_without_data)
    reported = staticmethod(published.reported)
    chat = staticmethod(modes.chat)
    evaluate = staticmethod(modes.evaluate)
    assess = staticmethod(metrics.assess)
    judge_task = staticmethod(nothing_to_judge)

    def recipe(self) -> str:
        # A method added in one file is a new mode on the card.
        return digest([EDITION, generator.EDITION, generator.SEED, [mode.model_dump() for mode in modes.modes()]])

    def generate(self) -> Splits:
        return loading.splits_of(generator.generate_files(generator.SEED))

    def generate_fresh(self, seed: int) -> Sequence[Item]:
        return loading.splits_of(generator.generate_files(seed), only_test=True)[TEST]

    def decoding(self, mode: str) -> dict[str, str]:
        return modes.decoding(mode) | {"scoring": str(scoring.EDITION)}


BENCHMARK: Benchmark = MptBenchmark()
