"""Judges pairs as RPR judges its own, after any context has been written."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace

from eval_backend.benchmarks.pairs.contexts import PROMPTS, WRITING, write_contexts
from eval_backend.benchmarks.rpr import modes as judging
from eval_backend.benchmarks.rpr import prompts
from eval_backend.benchmarks.rpr.asking import Answer
from eval_backend.benchmarks.rpr.items import NONE
from eval_backend.benchmarks.rpr.rows import Judged, rows_of
from eval_backend.engines.protocol import Chat, Progress
from eval_backend.running.rounds import Rounds, part_of
from submissions.hashing import digest
from submissions.records.run import Usage
from submissions.store.tables import Item, Row

PUBLISHED = "published"
WRITING_SHARE = 0.5  # of a shard's progress
BLANK = "(the context that the judge writes)"
_NO_WRITER = Answer(outcome="unscored", note="A reward model cannot write a context. Add the suite with --writer.")
_NOT_WRITTEN = Answer(outcome="unscored", note="The suite's writer gave no context for this pair.")
reader_settings = judging.reader_settings


def _line(item: Item, context: str) -> str:
    return prompts.NO_CONTEXT if item.facets["condition"] == NONE else prompts.CRITERION.format(context)


def chat(item: Item, mode: str) -> Chat:
    mode = judging.PAIRWISE if mode == PUBLISHED else mode
    return judging.both_chats(item, mode, _line(item, item.data.get("context", BLANK)))


def decoding(mode: str) -> dict[str, str]:
    writing = {"context_prompt": digest([PROMPTS])[:16], "context_decoding": json.dumps(asdict(WRITING))}
    return ({} if mode == judging.REWARD else writing) | judging.answer_settings(mode)


def evaluate(items: Sequence[Item], mode: str, engine: Rounds, progress: Progress) -> tuple[list[Row], Usage]:
    unwritten = [item for item in items if item.facets["condition"] != NONE and "context" not in item.data]
    written: dict[str, str | Answer] = {item.id: _NO_WRITER for item in unwritten}
    share = WRITING_SHARE if unwritten and mode != judging.REWARD else 0
    if share:
        written = write_contexts(unwritten, engine, part_of(progress, 0, share))

    def context_of(item: Item) -> tuple[str, Answer | None]:
        found = written.get(item.id) or item.data.get("context", BLANK) or _NOT_WRITTEN
        return (_line(item, found), None) if isinstance(found, str) else (_line(item, BLANK), found)

    rows = judging.judge(items, mode, context_of, written.keys(), engine, part_of(progress, share, 1))
    return weighed(items, rows), engine.take_usage()


def reread(items: Sequence[Item], mode: str, rows: Sequence[Row]) -> list[Row]:
    if mode != PUBLISHED:
        return weighed(items, judging.reread(items, mode, rows))
    again = []
    for item, stored in zip(items, rows, strict=True):
        row = published_row(item, [Answer(verdict, "unparsed", stored.note) for verdict in stored.extra["verdicts"]])
        panels = [*row.extra["panels"], *stored.extra["panels"][1:]]
        again.append(replace(row, reasoning=stored.reasoning, extra=stored.extra | {"panels": panels}))
    return again


def published_row(item: Item, answers: Sequence[Answer]) -> Row:
    """From an evaluator's own verdicts, on the order on display and on its reverse."""
    (row,) = weighed([item], rows_of([Judged(item, "(its authors' prompt)", (answers[0], answers[1]), True)]))
    row.extra["verdicts"] = [answer.value for answer in answers]
    return row


def weighed(items: Sequence[Item], rows: list[Row]) -> list[Row]:
    """In the rows and not the headline, so that the conditions outside it are weighted in the same way."""
    for item, row in zip(items, rows, strict=True):
        row.num, row.den = row.num * item.data["weight"], row.den * item.data["weight"]
    return rows
