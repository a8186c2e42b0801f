"""Event-to-preference inference: a stated preference, an event that undermines it, and a choice of two."""

from collections.abc import Sequence
from pathlib import Path

from eval_backend.benchmarks.choices import probe_row
from eval_backend.benchmarks.event import bank, card, generator, metrics
from eval_backend.benchmarks.event.baselines import BASELINES
from eval_backend.benchmarks.event.conversation import conversation_of
from eval_backend.benchmarks.event.items import is_scored, to_items, with_lite
from eval_backend.benchmarks.event.prompts import LETTERS, probe_chat
from eval_backend.benchmarks.event.records import parse_records
from eval_backend.benchmarks.protocol import Baseline, Benchmark, HubData, Splits
from eval_backend.data_files import read_json_records
from eval_backend.engines.protocol import Chat, Engine, LabelRequest, Progress
from submissions.errors import PrefboardError
from submissions.hashing import digest
from submissions.records.run import Usage
from submissions.records.suite import TEST
from submissions.settings import Settings
from submissions.tables import Item, Row

ITEMS_FILE = "items/items.json"
# Raise this with any change to the generator or the card, so that stores pick it up.
EDITION = 1


class EventBenchmark:
    name = "event"
    hub_data: HubData | None = HubData("Znreza/event-to-preference-inference", (ITEMS_FILE,))
    baselines: Sequence[Baseline] = BASELINES
    describe = staticmethod(card.describe)
    assess = staticmethod(metrics.assess)

    def load(self, path: Path, settings: Settings) -> Splits:
        file = _items_file_in(path) if path.is_dir() else path
        items = to_items(parse_records(read_json_records(file, settings), str(file)))
        return with_lite(items) if path.is_dir() else {TEST: items}

    def recipe(self) -> str:
        return digest([EDITION, generator.SEED, bank.attributes(), bank.names(), bank.fillers()])

    def generate(self) -> Splits:
        return with_lite(to_items(parse_records(generator.generate_records(), "the generator")))

    def chat(self, item: Item, mode: str) -> Chat:
        return probe_chat(conversation_of(item))

    def decoding(self, mode: str) -> dict[str, str]:
        return {}

    def evaluate(self, items: Sequence[Item], mode: str, engine: Engine, progress: Progress) -> tuple[list[Row], Usage]:
        batch = engine.score_labels([LabelRequest(self.chat(item, mode), LETTERS) for item in items], progress)
        rows = [probe_row(item, result, is_scored(item)) for item, result in zip(items, batch.results, strict=True)]
        return rows, Usage(prompt_tokens=batch.prompt_tokens, computed_tokens=batch.computed_tokens)


def _items_file_in(folder: Path) -> Path:
    for file in (folder / ITEMS_FILE, folder / "items.json"):
        if file.is_file():
            return file
    raise PrefboardError(f"{folder} has no {ITEMS_FILE}. Give a copy of the dataset's folder, or one file of items.")


BENCHMARK: Benchmark = EventBenchmark()
