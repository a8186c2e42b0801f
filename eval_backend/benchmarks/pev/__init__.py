"""Pev-Bench: an assistant's context, and typed decisions about its user in seven families."""

from collections.abc import Mapping, Sequence

from eval_backend.benchmarks.pev import card, generator, loading, metrics, modes, prompts, published
from eval_backend.benchmarks.pev.baselines import BASELINES
from eval_backend.benchmarks.pev.items import is_scorable, to_items
from eval_backend.benchmarks.pev.records import parse_records
from eval_backend.benchmarks.protocol import Baseline, Benchmark, HubData, Splits, completed
from eval_backend.engines.protocol import Chat
from eval_backend.judges.task import nothing_to_judge
from submissions.hashing import digest
from submissions.records.suite import TEST, TRAIN
from submissions.store.tables import Item

DATASET = "EnvLoop/Pev-Bench"
EDITION = 4


class PevBenchmark:
    name = "pev"
    edition = EDITION
    hub_data: HubData | None = HubData(DATASET, loading.HUB_FILES)
    access: str | None = (
        f"The data is gated: accept its terms at https://huggingface.co/datasets/{DATASET}, "
        "and set HF_TOKEN to a token of that account."
    )
    baselines: Sequence[Baseline] = BASELINES
    import_formats: Mapping[str, str] = {card.UPLOAD_FORMAT: "importer:import_predictions"}
    upload_files = "upload_files:FILES"
    load = staticmethod(loading.load)
    load_training = staticmethod(loading.load_training)
    labels = staticmethod(prompts.labels_of)
    describe = staticmethod(card.describe)
    describe_without_data = staticmethod(card.describe_without_data)
    reported = staticmethod(published.reported)
    chat = staticmethod(modes.chat)
    history = staticmethod(prompts.history_of)
    decoding = staticmethod(modes.decoding)
    evaluate = staticmethod(modes.evaluate)
    reread = staticmethod(modes.reread)
    reader_settings = staticmethod(modes.reader_settings)
    assess = staticmethod(metrics.assess)
    judge_task = staticmethod(nothing_to_judge)

    def recipe(self) -> str:
        return digest([EDITION, generator.fingerprint()])

    def generate(self) -> Splits:
        records = {split: parse_records(raw, "the generator") for split, raw in generator.generate_records().items()}
        return loading.make_splits(records, dict.fromkeys(records, "the generator"), with_lite=True)

    def generate_fresh(self, seed: int) -> Sequence[Item]:
        records = parse_records(generator.generate_records(seed)[TEST], "the generator")
        return loading.make_splits({TEST: records}, {TEST: "the generator"}, with_lite=False)[TEST]

    def generate_training(self, split: str) -> Sequence[Item]:
        raw = generator.training_records() if split == TRAIN else generator.generate_records()[split]
        return to_items(parse_records(raw, "the generator"), "the generator")

    def example(self, item: Item, mode: str) -> Mapping[str, Chat] | None:
        if not is_scorable(item):
            return None
        chat, label = modes.chat(item, mode), prompts.labels_of(item)[item.options.index(item.gold)]
        return completed(chat, label if chat[-1].content == prompts.DIGIT_LEAD_IN else f" {label}")


BENCHMARK: Benchmark = PevBenchmark()
