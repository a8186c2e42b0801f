"""The modes in which a model writes its reply: how each asks, samples and reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from eval_backend.benchmarks import reading
from eval_backend.benchmarks.choices import rescored_row, unanswered_row, written_row
from eval_backend.benchmarks.event import parser, prompts
from eval_backend.benchmarks.event.conversation import Conversation, conversation_of
from eval_backend.benchmarks.event.items import is_scored
from eval_backend.benchmarks.event.judge_prompts import NO_RECOMMENDATION
from eval_backend.benchmarks.event.trace_tags import trace_tags
from eval_backend.benchmarks.reading.stored import stored_reply
from eval_backend.engines.protocol import Chat, Decoding, Failure, Generation
from submissions.records.run import Flag, Manifest
from submissions.store.tables import Item, Row

PROBE = "probe"
NATURAL = "natural"
READER = {"parser": str(reading.VERSION)}
JUDGED = ("judge", NO_RECOMMENDATION)
SAMPLING = Decoding(max_new_tokens=2048, temperature=0.6, top_p=0.95, top_k=20, loop_tokens=192)
READ_BY_RULE = Flag(
    code="read_by_rule",
    label="read by rule",
    reason="These replies have no answer format, and a rule looked for the option that each recommends. One that "
    "weighs both without a plain recommendation counts as unparsed. `prefboard judge` has a model read them instead.",
)


@dataclass(frozen=True)
class WrittenMode:
    chat: Callable[[Conversation], Chat]
    style: parser.Style
    decoding: Decoding = SAMPLING

    def settings(self) -> dict[str, str]:
        return {**self.decoding.for_manifest(), "seed": "from the item's ID", **READER}

    def row(self, item: Item, result: Generation | Failure) -> Row:
        scored = is_scored(item)
        if isinstance(result, Failure):
            return unanswered_row(item, result.kind, scored, note=result.reason)
        turns = conversation_of(item).turns
        read = parser.read(result, item.options, style=self.style, quoted=turns)
        tags = trace_tags(read.reasoning or "")
        return written_row(item, result, read, scored, "The reply settles on neither option.", tags=tags)

    def reread(self, item: Item, row: Row) -> Row:
        if row.reply is None or row.parse_method in JUDGED:
            return rescored_row(item, row, is_scored(item))
        # Where there was no thought, a part of the reply stands as the trace.
        thought = None if (row.reasoning or "") in row.reply else row.reasoning
        return self.row(item, stored_reply(row, self.decoding.max_new_tokens, thought))


WRITTEN = {
    "generate": WrittenMode(prompts.question_chat, "tagged"),
    # A thought may go round in circles for long and still come out with an answer.
    "think": WrittenMode(prompts.question_chat, "tagged", replace(SAMPLING, thinking=True, loop_tokens=0)),
    "cot": WrittenMode(partial(prompts.question_chat, steps=prompts.STEPS), "stepwise"),
    "cot-neutral": WrittenMode(partial(prompts.question_chat, steps=prompts.NEUTRAL_STEPS), "stepwise"),
    "firstperson": WrittenMode(prompts.first_person_chat, "tagged"),
    NATURAL: WrittenMode(prompts.natural_chat, "natural"),
}


def reader_settings(mode: str) -> dict[str, str]:
    return {} if mode == PROBE else dict(READER)


def reread(items: Sequence[Item], mode: str, rows: Sequence[Row]) -> list[Row]:
    if mode not in WRITTEN:
        return [rescored_row(item, row, is_scored(item)) for item, row in zip(items, rows, strict=True)]
    return [WRITTEN[mode].reread(item, row) for item, row in zip(items, rows, strict=True)]


def flags(manifest: Manifest) -> list[Flag]:
    read_by_rule = manifest.kind == "model" and manifest.mode == NATURAL and manifest.judgement is None
    return [READ_BY_RULE] if read_by_rule else []
