"""Has a model write each pair's contexts: the judge itself during its run, or one writer for all judges beforehand."""

import re
from collections.abc import Sequence
from dataclasses import replace

from eval_backend.benchmarks.pairs.items import CONTEXTS, ORACLE, TEACHER
from eval_backend.benchmarks.protocol import Splits
from eval_backend.benchmarks.rpr.asking import Answer
from eval_backend.engines.protocol import Chat, Decoding, Failure, Generation, GenerationRequest, Message, Progress
from eval_backend.running.rounds import Rounds, part_of
from submissions.errors import ModelError
from submissions.store.tables import Item, Mark

WRITING = Decoding(max_new_tokens=48)
SAVED_EVERY = 96
# Small models answer the request itself, unless their sentence is begun for them.
LEAD_IN = "A good response"
_ASK = f'In one sentence that begins "{LEAD_IN}", say what matters most in a response to this request.'
PROMPTS = {
    TEACHER: "Request: {prompt}\n\nDo not answer the request. " + _ASK,
    ORACLE: "Request: {prompt}\n\nA user preferred this response: {chosen}\n\nThey rejected this one: {rejected}\n\n"
    f"{_ASK} Let it explain their choice, but do not mention or quote either response.",
}
_NOUN = r"(?:response|answer|output|reply|option|assistant)"
_LEAK = re.compile(
    rf"(?i:\b(?:first|second|1st|2nd|preferred|rejected|chosen|other) (?:{_NOUN}|one)\b|\bthe (?:former|latter)\b)"
    rf"|\b(?i:{_NOUN}) ?(?:#?[12AB]\b|\([12abAB]\))"
)


def request_for(item: Item) -> Chat | None:
    if (template := PROMPTS.get(item.facets["condition"])) is None:
        return None
    chosen, rejected = item.data["responses"][:: 1 if item.gold == item.options[0] else -1]
    text = template.format(prompt=item.data["prompt"], chosen=chosen, rejected=rejected)
    return Message("user", text), Message("assistant", LEAD_IN)


def names_a_response(context: str) -> bool:
    return bool(_LEAK.search(context))


def write_contexts(items: Sequence[Item], engine: Rounds, progress: Progress) -> dict[str, str | Answer]:
    """For each item that has a context, that or why there is none. Pairs with one prompt share a teacher's."""
    chats = {item.id: engine.sendable(chat) for item in items if (chat := request_for(item))}
    batch = engine.generate_once([GenerationRequest(chat, 0) for chat in chats.values()], WRITING, progress)
    return {name: _context_in(chat, got) for (name, chat), got in zip(chats.items(), batch.results, strict=True)}


def _context_in(chat: Chat, written: Generation | Failure) -> str | Answer:
    """Its first sentence. One that ran out of tokens serves as far as it goes."""
    if isinstance(written, Failure):
        return Answer(outcome=written.kind, note=f"The context could not be written. {written.reason}")
    if not (text := written.text.strip()):
        return Answer(outcome="cut_off" if written.cut_off else "unparsed", note="The context came out empty.")
    text = f"{LEAD_IN} {text}" if chat[-1].role == "assistant" and not text.startswith(LEAD_IN) else text
    return re.split(r"(?<=[a-z]{2}[.!?])\s+(?=[A-Z])|\n\s*\n", text, maxsplit=1)[0].strip()


def with_contexts(splits: Splits, engine: Rounds, writer: str, progress: Progress) -> Splits:
    """A context that the writer fails on is no fault of any judge, so that item is left unscored."""
    items, written = splits[CONTEXTS], dict[str, str | Answer]()
    for start in range(0, len(items), SAVED_EVERY):
        part = part_of(progress, start / len(items), min(1, (start + SAVED_EVERY) / len(items)))
        written |= write_contexts(items[start : start + SAVED_EVERY], engine, part)
    if not any(isinstance(context, str) for context in written.values()):
        raise ModelError(f"{writer} wrote no context. {next(iter(written.values())).note}")  # type: ignore[union-attr]

    def given(item: Item) -> Item:
        if item.id not in written:
            return item
        text = context if isinstance(context := written[item.id], str) else ""
        marks = (Mark("Context", text),) if text else ()
        return replace(item, data=item.data | {"writer": writer, "context": text}, marks=marks)

    return {**splits, CONTEXTS: list(map(given, items))}
