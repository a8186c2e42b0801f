"""Each memory method is a mode: it supplies what the model reads about the user, and all else is the same."""

from collections.abc import Sequence
from dataclasses import replace

from eval_backend.benchmarks import reading
from eval_backend.benchmarks.choices import seed_from
from eval_backend.benchmarks.mpt import prompts
from eval_backend.benchmarks.mpt.questions import Question, question_of
from eval_backend.benchmarks.mpt.scoring import EDITION, function_names, score_reply
from eval_backend.benchmarks.reading.stored import stored_reply
from eval_backend.engines.protocol import Chat, Decoding, Failure, Generation, GenerationRequest, Progress
from eval_backend.memory import Recalled, Request
from eval_backend.memory.methods import BUILT_IN, get_method, working_methods
from eval_backend.memory.sessions import spell_history
from eval_backend.methods.question import History
from eval_backend.running.rounds import Rounds, part_of
from submissions.records.run import Usage
from submissions.records.suite import Mode
from submissions.store.tables import Item, Row

# A call with two dates and a time takes some 70 tokens where each digit is one.
ANSWERING = Decoding(max_new_tokens=96)
# With no prefill to start it on the call, a model often says something first.
TOKENS_WITHOUT_PREFILL = 320
# Of a shard's progress, where a method has rounds of its own.
RECALL_SHARE = 0.6


def modes() -> list[Mode]:
    """Those of the card. A method that someone adds is no part of it."""
    return [mode for mode in installed_modes() if mode.name in BUILT_IN]


def installed_modes() -> list[Mode]:
    return [Mode(name=name, description=method.description) for name, method in working_methods().items()]


def chat(item: Item, mode: str) -> Chat:
    question = question_of(item)
    return prompts.answer_chat(question, get_method(mode).context(_request(question)))


def history(item: Item) -> History:
    question = question_of(item)
    return History(tuple(question.sessions), spell_history(question.sessions), question.query)


def decoding(mode: str) -> dict[str, str]:
    memory = {f"memory_{name}": value for name, value in get_method(mode).settings.items()}
    written = {"stop_after_call": "the item's functions", "tokens_without_prefill": str(TOKENS_WITHOUT_PREFILL)}
    return ANSWERING.for_manifest() | written | memory


def reader_settings(mode: str) -> dict[str, str]:
    return {"scoring": str(EDITION), "parser": str(reading.VERSION)}


def evaluate(items: Sequence[Item], mode: str, rounds: Rounds, progress: Progress) -> tuple[list[Row], Usage]:
    method = get_method(mode)
    questions = [question_of(item) for item in items]
    requests = [_request(question) for question in questions]
    if method.recall:
        recalled = method.recall(requests, rounds, part_of(progress, 0.0, RECALL_SHARE))
        progress = part_of(progress, RECALL_SHARE, 1.0)
    else:
        recalled = [Recalled(method.context(request)) for request in requests]
    chats = [
        memory.failure or rounds.sendable(prompts.answer_chat(question, memory.context))
        for question, memory in zip(questions, recalled, strict=True)
    ]
    results = _answer(items, chats, rounds, progress)
    context_tokens = rounds.count_tokens([memory.context for memory in recalled])

    rows = []
    for at, (item, memory, sent, result) in enumerate(zip(items, recalled, chats, results, strict=True)):
        row = score_reply(item, result)
        row.extra["panels"] = [*row.extra.get("panels", ()), *memory.panels]
        if not isinstance(sent, Failure) and sent != chat(item, mode):
            row.extra["messages"] = [message._asdict() for message in sent]
        row.extra["tokens"] = {
            "context": _context_tokens(memory, context_tokens[at] if context_tokens else None),
            "prompt": (result.prompt_tokens or None) if isinstance(result, Generation) else None,
            "build": memory.build_tokens,
        }
        rows.append(row)
    return rows, rounds.take_usage()


def reread(items: Sequence[Item], mode: str, rows: Sequence[Row]) -> list[Row]:
    return [_reread(item, row) for item, row in zip(items, rows, strict=True)]


def _reread(item: Item, stored: Row) -> Row:
    if stored.reply is None:
        row = score_reply(item, Failure("too_long" if stored.outcome == "too_long" else "error", stored.note or ""))
    else:
        row = score_reply(item, stored_reply(stored, ANSWERING.max_new_tokens, stored.reasoning))
    # The first panel is the scoring's, and any others show the memory.
    row.extra["panels"] += stored.extra["panels"][1:]
    row.extra |= {name: stored.extra[name] for name in ("messages", "tokens") if name in stored.extra}
    return row


def _request(question: Question) -> Request:
    return Request(tuple(question.sessions), question.query)


def _answer(
    items: Sequence[Item], chats: Sequence[Chat | Failure], rounds: Rounds, progress: Progress
) -> list[Generation | Failure]:
    """Items of two tiers can ask the same thing, as all users do with no memory. It is asked once."""
    batches: dict[Decoding, dict[Chat, None]] = {}
    for item, sent in zip(items, chats, strict=True):
        if not isinstance(sent, Failure):
            budget = ANSWERING.max_new_tokens if sent[-1].role == "assistant" else TOKENS_WITHOUT_PREFILL
            how = replace(ANSWERING, max_new_tokens=budget, stop_after_call=function_names(item))
            batches.setdefault(how, {})[sent] = None
    replies: dict[Chat, Generation | Failure] = {}
    for at, (how, distinct) in enumerate(batches.items()):
        requests = [GenerationRequest(each, seed_from(each[0].content)) for each in distinct]
        batch = rounds.generate(requests, how, part_of(progress, at / len(batches), (at + 1) / len(batches)))
        replies.update(zip(distinct, batch.results, strict=True))
    return [each if isinstance(each, Failure) else replies[each] for each in chats]


def _context_tokens(memory: Recalled, counted: int | None) -> int | None:
    if memory.failure:
        return None
    return counted if memory.context else 0
