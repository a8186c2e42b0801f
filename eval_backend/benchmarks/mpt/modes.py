"""Each memory method is a mode: it supplies what the model reads about the user, and all else is the same."""

from collections.abc import Sequence

from eval_backend.benchmarks.choices import seed_from
from eval_backend.benchmarks.mpt import prompts
from eval_backend.benchmarks.mpt.questions import Question, question_of
from eval_backend.benchmarks.mpt.scoring import score_reply
from eval_backend.engines.protocol import Chat, Decoding, Failure, Generation, GenerationRequest, Progress
from eval_backend.memory import Recalled, Request
from eval_backend.memory.methods import BUILT_IN, get_method, working_methods
from eval_backend.running.rounds import Rounds, part_of
from submissions.records.run import Usage
from submissions.records.suite import Mode
from submissions.store.tables import Item, Row

# A call with two dates and a time takes some 70 tokens where each digit is one. Each stop ends the first call.
ANSWERING = Decoding(max_new_tokens=96, stop=('")', ")`"))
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


def decoding(mode: str) -> dict[str, str]:
    memory = {f"memory_{name}": value for name, value in get_method(mode).settings.items()}
    return ANSWERING.for_manifest() | memory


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
    results = _answer(chats, rounds, progress)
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


def _request(question: Question) -> Request:
    return Request(tuple(question.sessions), question.query)


def _answer(chats: Sequence[Chat | Failure], rounds: Rounds, progress: Progress) -> list[Generation | Failure]:
    """Items of two tiers can ask the same thing, as all users do with no memory. It is asked once."""
    distinct = list(dict.fromkeys(each for each in chats if not isinstance(each, Failure)))
    requests = [GenerationRequest(each, seed_from(each[0].content)) for each in distinct]
    replies = dict(zip(distinct, rounds.generate(requests, ANSWERING, progress).results, strict=True))
    return [each if isinstance(each, Failure) else replies[each] for each in chats]


def _context_tokens(memory: Recalled, counted: int | None) -> int | None:
    if memory.failure:
        return None
    return counted if memory.context else 0
