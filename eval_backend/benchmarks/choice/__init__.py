"""Your own multiple-choice questions, each asked with its key in every position."""

from collections.abc import Sequence
from pathlib import Path

from eval_backend.benchmarks.choice import card, modes
from eval_backend.benchmarks.choice.baselines import BASELINES
from eval_backend.benchmarks.choice.items import splits_of
from eval_backend.benchmarks.choice.questions import read_questions
from eval_backend.benchmarks.protocol import Baseline, Benchmark, HubData, Splits
from eval_backend.judges.task import nothing_to_judge
from submissions.settings import Settings


class ChoiceBenchmark:
    name = "choice"
    edition = 1
    hub_data: HubData | None = None
    access: str | None = None
    baselines: Sequence[Baseline] = BASELINES
    describe = staticmethod(card.describe)
    chat = staticmethod(modes.chat)
    history = staticmethod(modes.history)
    decoding = staticmethod(modes.decoding)
    evaluate = staticmethod(modes.evaluate)
    reread = staticmethod(modes.reread)
    reader_settings = staticmethod(modes.reader_settings)
    assess = staticmethod(modes.assess)
    judge_task = staticmethod(nothing_to_judge)

    def load(self, path: Path, settings: Settings) -> Splits:
        return splits_of(read_questions(path, settings))


BENCHMARK: Benchmark = ChoiceBenchmark()
