"""How each mode asks its questions and makes its rows."""

from collections.abc import Callable, Sequence
from typing import Any

from eval_backend.benchmarks import reading
from eval_backend.benchmarks.choices import probe_row, reply_row, reread_row, seed_from
from eval_backend.benchmarks.pev import prompts
from eval_backend.benchmarks.pev.items import is_scorable
from eval_backend.benchmarks.pev.records import SCORE
from eval_backend.engines.protocol import (
    Batch,
    Chat,
    Decoding,
    Failure,
    Generation,
    GenerationRequest,
    LabelRequest,
    LanguageModel,
    Progress,
)
from submissions.records.run import Usage
from submissions.store.tables import Item, Row

PROBE, GENERATE = "probe", "generate"
GREEDY = Decoding(max_new_tokens=320)


def chat(item: Item, mode: str) -> Chat:
    return prompts.probe_chat(item) if mode == PROBE else prompts.generate_chat(item)


def decoding(mode: str) -> dict[str, str]:
    return {} if mode == PROBE else GREEDY.for_manifest() | reader_settings(mode)


def reader_settings(mode: str) -> dict[str, str]:
    return {} if mode == PROBE else {"parser": str(reading.VERSION)}


def evaluate(items: Sequence[Item], mode: str, engine: LanguageModel, progress: Progress) -> tuple[list[Row], Usage]:
    batch: Batch[Any]
    if mode == PROBE:
        batch = engine.score_labels([LabelRequest(chat(i, mode), prompts.labels_of(i)) for i in items], progress)
    else:
        batch = engine.generate([GenerationRequest(chat(i, mode), seed_from(i.id)) for i in items], GREEDY, progress)
    make_row: Callable[[Item, Any, bool], Row] = probe_row if mode == PROBE else _written_row
    rows = [make_row(item, result, is_scorable(item)) for item, result in zip(items, batch.results, strict=True)]
    return rows, Usage(prompt_tokens=batch.prompt_tokens, computed_tokens=batch.computed_tokens)


def reread(items: Sequence[Item], mode: str, rows: Sequence[Row]) -> list[Row]:
    return [
        reread_row(item, row, ballot_of(item), GREEDY.max_new_tokens, is_scorable(item))
        for item, row in zip(items, rows, strict=True)
    ]


def _written_row(item: Item, result: Generation | Failure, scored: bool) -> Row:
    return reply_row(item, result, ballot_of(item), scored)


def ballot_of(item: Item) -> reading.Ballot:
    """A level goes by the first words of its description."""
    levels = [description.partition(":")[0] for description in item.data["descriptions"]]
    names = levels if item.facets["type"] == SCORE else item.options
    return reading.Ballot(item.options, prompts.labels_of(item), names)
