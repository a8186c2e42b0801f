"""Event-to-preference inference: a stated preference, an event that undermines it, and a choice of two."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from eval_backend.benchmarks.choices import probe_row, seed_from
from eval_backend.benchmarks.event import bank, card, generator, judge_tasks, metrics, modes
from eval_backend.benchmarks.event.baselines import BASELINES
from eval_backend.benchmarks.event.conversation import conversation_of
from eval_backend.benchmarks.event.items import is_scored, items_of, to_items, with_lite, with_mini
from eval_backend.benchmarks.event.prompts import LETTERS, history_of, probe_chat
from eval_backend.benchmarks.event.records import parse_records
from eval_backend.benchmarks.protocol import Assessment, Baseline, Benchmark, HubData, Splits, completed
from eval_backend.engines.protocol import Chat, GenerationRequest, LabelRequest, LanguageModel, Progress
from eval_backend.files.data_files import read_json_records
from eval_backend.methods.question import History
from submissions.errors import InputError
from submissions.hashing import digest
from submissions.records.run import Manifest, Usage
from submissions.records.suite import LITE, TEST, VAL
from submissions.settings import Settings
from submissions.store.tables import Item, Row

ITEMS_FILE = "items/items.json"
EDITION = 4
TRAINING_LENGTHS = (4, 10)


class EventBenchmark:
    name = "event"
    edition = EDITION
    hub_data: HubData | None = HubData("Znreza/event-to-preference-inference", (ITEMS_FILE,))
    access: str | None = None
    baselines: Sequence[Baseline] = BASELINES
    import_formats: Mapping[str, str] = {
        "event-outputs": "importers:import_outputs",
        "event-annotation": "importers:import_annotation",
    }
    published_outputs = "importers.hub:PublishedResults"
    describe = staticmethod(card.describe)
    reread = staticmethod(modes.reread)
    reader_settings = staticmethod(modes.reader_settings)
    judge_task = staticmethod(judge_tasks.judge_task)

    def load(self, path: Path, settings: Settings) -> Splits:
        file = _items_file_in(path) if path.is_dir() else path
        items = to_items(parse_records(read_json_records(file, settings), str(file)))
        return with_lite(items) if path.is_dir() else {TEST: items}

    def recipe(self) -> str:
        return digest([EDITION, generator.SEED, bank.attributes(), bank.names(), bank.fillers()])

    def generate(self) -> Splits:
        return with_mini(with_lite(items_of(generator.generate_records())))

    def generate_fresh(self, seed: int) -> Sequence[Item]:
        return items_of(generator.generate_records(seed))

    def generate_training(self, split: str) -> Sequence[Item]:
        items = items_of(generator.generate_records(generator.SEED, bank.training_attributes(split), TRAINING_LENGTHS))
        return with_lite(items)[LITE] if split == VAL else items

    def labels(self, item: Item) -> tuple[str, ...]:
        return LETTERS

    def example(self, item: Item, mode: str) -> Mapping[str, Chat] | None:
        letter = LETTERS[item.options.index(item.gold)]
        return completed(self.chat(item, mode), f" {letter}") if is_scored(item) else None

    def chat(self, item: Item, mode: str) -> Chat:
        return (probe_chat if mode == modes.PROBE else modes.WRITTEN[mode].chat)(conversation_of(item))

    def history(self, item: Item) -> History:
        return history_of(conversation_of(item))

    def decoding(self, mode: str) -> dict[str, str]:
        return {} if mode == modes.PROBE else modes.WRITTEN[mode].settings()

    def evaluate(
        self, items: Sequence[Item], mode: str, engine: LanguageModel, progress: Progress
    ) -> tuple[list[Row], Usage]:
        if mode == modes.PROBE:
            scores = engine.score_labels([LabelRequest(self.chat(item, mode), LETTERS) for item in items], progress)
            rows = [probe_row(item, got, is_scored(item)) for item, got in zip(items, scores.results, strict=True)]
            return rows, Usage(prompt_tokens=scores.prompt_tokens, computed_tokens=scores.computed_tokens)
        written = modes.WRITTEN[mode]
        requests = [GenerationRequest(self.chat(item, mode), seed_from(item.id)) for item in items]
        replies = engine.generate(requests, written.decoding, progress)
        rows = [written.row(item, got) for item, got in zip(items, replies.results, strict=True)]
        return rows, Usage(prompt_tokens=replies.prompt_tokens, computed_tokens=replies.computed_tokens)

    def assess(self, manifest: Manifest, items: Sequence[Item], rows: pa.Table) -> Assessment:
        found = metrics.assess(manifest, items, rows)
        return Assessment(found.metrics, [*found.flags, *modes.flags(manifest)])


def _items_file_in(folder: Path) -> Path:
    for file in (folder / ITEMS_FILE, folder / "items.json"):
        if file.is_file():
            return file
    raise InputError(f"{folder} has no {ITEMS_FILE}. Give a copy of the dataset's folder, or one file of items.")


BENCHMARK: Benchmark = EventBenchmark()
