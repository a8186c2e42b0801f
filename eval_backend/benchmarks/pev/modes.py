"""How each mode asks its questions and makes its rows."""

from collections.abc import Callable, Sequence
from typing import Any

from eval_backend.benchmarks import reading
from eval_backend.benchmarks.choices import probe_row, rescored_row, seed_from, unanswered_row, written_row
from eval_backend.benchmarks.pev import parser, prompts
from eval_backend.benchmarks.pev.items import is_scorable
from eval_backend.benchmarks.reading.stored import stored_reply
from eval_backend.benchmarks.reading.words import TAG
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
    return [_reread(item, row) for item, row in zip(items, rows, strict=True)]


def _reread(item: Item, row: Row) -> Row:
    if row.reply is None:
        return rescored_row(item, row, is_scorable(item))
    # Where there was no thought, a part of the reply stands as the trace.
    trace, reply = row.reasoning or "", row.reply
    thought = None if trace in reply or trace in TAG.sub("", reply) else trace
    return _written_row(item, stored_reply(row, GREEDY.max_new_tokens, thought), is_scorable(item))


def _written_row(item: Item, result: Generation | Failure, scored: bool = True) -> Row:
    if isinstance(result, Failure):
        return unanswered_row(item, result.kind, scored, note=result.reason)
    return written_row(item, result, parser.read(result, item), scored, "The reply settles on none of the options.")
