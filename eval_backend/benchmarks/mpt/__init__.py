"""MPT: a tool call whose missing arguments are to be filled from the user's habits."""

from collections.abc import Mapping, Sequence

from eval_backend.benchmarks.mpt import card, generator, loading, metrics, modes, published
from eval_backend.benchmarks.mpt.baselines import BASELINES
from eval_backend.benchmarks.mpt.calls import write_call
from eval_backend.benchmarks.mpt.release import RELEASE
from eval_backend.benchmarks.protocol import Baseline, Benchmark, HubData, Splits, completed
from eval_backend.engines.protocol import Chat
from eval_backend.judges.task import nothing_to_judge
from submissions.hashing import digest
from submissions.records.suite import TEST
from submissions.store.tables import Item

EDITION = 3


class MptBenchmark:
    name = "mpt"
    edition = EDITION
    hub_data: HubData | None = None
    release = RELEASE
    access: str | None = None
    baselines: Sequence[Baseline] = BASELINES
    import_formats: Mapping[str, str] = {"mpt-outputs": "importer:import_replies"}
    installed_modes = staticmethod(modes.installed_modes)
    load = staticmethod(loading.load)
    describe = staticmethod(card.describe)
    describe_without_data = staticmethod(card.describe_without_data)
    reported = staticmethod(published.reported)
    chat = staticmethod(modes.chat)
    history = staticmethod(modes.history)
    plain_modes = ("full",)
    evaluate = staticmethod(modes.evaluate)
    reread = staticmethod(modes.reread)
    reader_settings = staticmethod(modes.reader_settings)
    assess = staticmethod(metrics.assess)
    judge_task = staticmethod(nothing_to_judge)

    def recipe(self) -> str:
        return digest([EDITION, generator.EDITION, generator.SEED])

    def earlier_input(self, item: Item) -> object:
        return item.data["sessions"]

    def generate(self) -> Splits:
        return loading.splits_of(generator.generate_files(generator.SEED))

    def generate_fresh(self, seed: int) -> Sequence[Item]:
        return loading.splits_of(generator.generate_files(seed), only_test=True)[TEST]

    def generate_training(self, split: str) -> Sequence[Item]:
        return loading.splits_of(generator.generate_files(generator.SEED, split), only_test=True)[TEST]

    def example(self, item: Item, mode: str) -> Mapping[str, Chat] | None:
        arguments = ((slot, accepted[0]) for slot, accepted in item.data["gold"].items())
        return completed(modes.chat(item, mode), f"{write_call(item.data['domain'], arguments)}`")

    def decoding(self, mode: str) -> dict[str, str]:
        return modes.decoding(mode) | modes.reader_settings(mode)


BENCHMARK: Benchmark = MptBenchmark()
