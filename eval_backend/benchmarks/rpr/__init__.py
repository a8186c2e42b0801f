"""Reasonable preference reversal: a judge ranks two good responses, and the right order flips with the context."""

from collections.abc import Mapping, Sequence

from eval_backend.benchmarks.protocol import Baseline, Benchmark, HubData, Splits
from eval_backend.benchmarks.rpr import card, loading, metrics, modes, prompts
from eval_backend.benchmarks.rpr.baselines import BASELINES
from eval_backend.benchmarks.rpr.items import DATA
from eval_backend.engines.protocol import Chat
from eval_backend.judges.task import nothing_to_judge
from submissions.hashing import digest, file_digest
from submissions.settings import Settings
from submissions.store.tables import Item

REVISION = "ae256f4aecbce50694d13ec6b5a1726fe3c4972b"
EDITION = 1


class RprBenchmark:
    name = "rpr"
    edition = EDITION
    hub_data: HubData | None = HubData("microsoft/rpr", loading.HUB_FILES, REVISION)
    access: str | None = None
    baselines: Sequence[Baseline] = BASELINES
    load = staticmethod(loading.load)
    load_training = staticmethod(loading.load_training)
    describe = staticmethod(card.describe)
    chat = staticmethod(modes.chat)
    decoding = staticmethod(modes.decoding)
    evaluate = staticmethod(modes.evaluate)
    reread = staticmethod(modes.reread)
    reader_settings = staticmethod(modes.reader_settings)
    assess = staticmethod(metrics.assess)
    judge_task = staticmethod(nothing_to_judge)

    def recipe(self) -> str:
        return digest([EDITION, *map(file_digest, sorted(DATA.glob("*.json*")))])

    def earlier_input(self, item: Item) -> object:
        """The labelled pairs that a profile is inferred from, which only the row's first such item carries."""
        return [item.data.get("draw"), item.data.get("samples"), item.facets["samples"], item.facets["profile"]]

    def generate(self) -> Splits:
        # The operator's limits on data files are not for our own.
        return loading.load(DATA, Settings.model_construct())

    def generate_training(self, split: str) -> Sequence[Item]:
        return loading.headline_items(DATA / "training" / f"{split}.jsonl", Settings.model_construct())

    def example(self, item: Item, mode: str) -> Mapping[str, Chat] | None:
        """As a reward model reads it, whatever the mode."""
        chats, key = prompts.reward_chats(item, prompts.context_of(item)), item.options.index(item.gold)
        return {"prompt": chats[key][:-1], "chosen": chats[key][-1:], "rejected": chats[1 - key][-1:]}


BENCHMARK: Benchmark = RprBenchmark()
