"""Puts a method between a benchmark and the model. The benchmark asks and scores as it always does."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from eval_backend.benchmarks.protocol import Benchmark, HasHistory
from eval_backend.engines.protocol import Chat, Failure, Generation, Message, Progress
from eval_backend.methods.method import Method
from eval_backend.methods.model import Journal, Model, Unanswered
from eval_backend.methods.question import Question, as_chat, as_messages, context_in
from eval_backend.methods.turns import Turn, take_turns
from eval_backend.running.rounds import Rounds, part_of
from submissions.errors import quoted
from submissions.hashing import digest
from submissions.records.run import Usage
from submissions.store.tables import METHOD, Item, Row

BUILDING_SHARE = 0.8  # of a shard's progress, at most


class _Prepared(NamedTuple):
    question: Question
    sent: Chat | Failure
    journal: Journal
    work: dict[str, Any]  # for this user, as a row stores it


def evaluate(
    benchmark: Benchmark, method: Method | None, items: Sequence[Item], mode: str, rounds: Rounds, progress: Progress
) -> tuple[list[Row], Usage]:
    """One shard's rows. The usage is that of answering: the rows count what the method itself asked."""
    if method is None:
        return benchmark.evaluate(items, mode, rounds, progress)
    shard = _Shard(benchmark, method, items, mode, rounds.aside())
    with rounds.preparing_with(shard.prepare):
        rows, usage = benchmark.evaluate(items, mode, rounds, progress)
    for item, row in zip(items, rows, strict=True):
        shard.record(item, row)
    return rows, usage


class _Shard:
    def __init__(self, benchmark: Benchmark, method: Method, items: Sequence[Item], mode: str, rounds: Rounds) -> None:
        self._benchmark, self._method, self._rounds = benchmark, method, rounds
        self._chats = {item.id: benchmark.chat(item, mode) for item in items}
        self._items = {_unprefilled(self._chats[item.id]): item for item in reversed(items)}
        self._prepared: dict[Chat, _Prepared] = {}

    def prepare(self, chats: Sequence[Chat], progress: Progress) -> tuple[list[Chat | Failure], Progress]:
        """What to send in place of each chat, and where to report on the answering."""
        users: dict[object, list[Question]] = defaultdict(list)
        # In the split's order, a question's place would tell its condition, and which option is the key.
        for chat in sorted(set(chats) - self._prepared.keys(), key=lambda chat: digest([chat])):
            item = self._items.get(_unprefilled(chat))
            history = self._benchmark.history(item) if item and isinstance(self._benchmark, HasHistory) else None
            # Two ballots on one history have the key in common, so they are kept apart.
            user = (history.sessions, history.text, frozenset(item.options)) if item and history else chat
            users[user].append(Question.of(chat, history))
        turns = [Turn(self._method, self._about(asked), partial(self._serve, asked)) for asked in users.values()]
        done = take_turns(turns, self._rounds, part_of(progress, 0, BUILDING_SHARE))
        for questions, turn in zip(users.values(), turns, strict=True):
            returned, journal = turn.result
            work = _work(turn, journal)
            for question, sent in zip(questions, self._checked(turn, questions, returned), strict=True):
                self._prepared[question._chat] = _Prepared(question, sent, journal, work)
        return [self._prepared[chat].sent for chat in chats], part_of(progress, BUILDING_SHARE * done, 1)

    def record(self, item: Item, row: Row) -> None:
        stored = row.extra.pop("messages", None)
        parts = list(self._parts(as_chat(stored) if stored else self._chats[item.id]))
        if not parts:  # the benchmark never came to ask it
            row.extra |= {"messages": stored} if stored else {}
            return
        sent = [message for part in parts if not isinstance(part.sent, Failure) for message in part.sent]
        if sent and tuple(sent) != self._chats[item.id]:
            row.extra["messages"] = as_messages(tuple(sent))
        panels = [panel for part in parts for panel in part.journal.panels_for(part.question)]
        row.extra[METHOD] = {"panels": panels, "work": [part.work for part in parts]}
        if "tokens" in row.extra:  # the benchmark counts them by item, and has counted its own context
            row.extra["tokens"] |= {"context": self._context_tokens(parts[0]), "build": parts[0].work["tokens"]}

    def _serve(self, questions: Sequence[Question], turn: Turn) -> tuple[object, Journal]:
        model = Model(turn, self._rounds)
        try:
            returned = self._method.prepare(list(questions), model)
            return list(returned) if isinstance(returned, Iterator) else returned, model.journal
        except Unanswered as unanswered:
            return unanswered.failure, model.journal

    def _checked(self, turn: Turn, questions: Sequence[Question], returned: object) -> Iterator[Chat | Failure]:
        if isinstance(returned, Failure):
            returned = [returned] * len(questions)
        if not isinstance(returned, list | tuple):
            raise turn.fault(f"It must return a list with a chat for each question, and returned {returned!r:.80}.")
        if len(returned) != len(questions):
            counts = f"It was given {len(questions)} and returned {len(returned)}."
            raise turn.fault(f"It must return a list with a chat for each question. {counts}")
        for question, messages in zip(questions, returned, strict=True):
            try:
                yield messages if isinstance(messages, Failure) else self._completed(as_chat(messages), question._chat)
            except ValueError as error:
                raise turn.fault(f"It returned a wrong shape: {error}.") from None

    def _completed(self, chat: Chat, plain: Chat) -> Chat:
        """With the system prompt, and ending in the words after which the benchmark reads the answer."""
        if system := self._method.system:
            own = [chat[0].content] if chat[0].role == "system" else []
            chat = Message("system", "\n\n".join([system, *own])), *chat[len(own) :]
        if plain[-1].role != "assistant" or (chat[-1].role == "assistant" and chat[-1].content.endswith(plain[-1][1])):
            return chat
        if chat[-1].role != "assistant":
            return *chat, plain[-1]
        return *chat[:-1], Message("assistant", f"{chat[-1].content}\n{plain[-1].content}".lstrip())

    def _parts(self, chat: Chat) -> Iterator[_Prepared]:
        """An item that asks several chats has them one after the other."""
        start = 0
        while end := next((end for end in range(len(chat), start, -1) if chat[start:end] in self._prepared), None):
            yield self._prepared[chat[start:end]]
            start = end

    def _about(self, questions: Sequence[Question]) -> "_About":
        return _About(self._chats, questions[0], len(questions) - 1)

    def _context_tokens(self, part: _Prepared) -> int | None:
        context = None if isinstance(part.sent, Failure) else context_in(part.question, part.sent)
        if not context:
            return None if context is None else 0
        counted = self._rounds.count_tokens([context])
        return counted[0] if counted else None


class _About(NamedTuple):
    """Names a user's questions, once there is an error to name them in."""

    chats: dict[str, Chat]
    first: Question
    n_others: int

    def __str__(self) -> str:
        asked = _unprefilled(self.first._chat)[-1]
        item = next((f"item {name}" for name, chat in self.chats.items() if asked in chat), "an item")
        others = f" and {self.n_others:,} more of the same user" if self.n_others else ""
        return f"on the question {quoted(' '.join(self.first.query.split()))} of {item}{others}"


def _work(turn: Turn, journal: Journal) -> dict[str, Any]:
    """`calls` has each one's tokens by its hash, so that a run counts it once, whoever else made it."""
    replies = [(key, reply) for call in turn.asked for key, reply in call.items()]
    spent = [(key, reply.prompt_tokens + reply.n_tokens) for key, reply in replies if isinstance(reply, Generation)]
    counted = all(reply.prompt_tokens for _, reply in replies if isinstance(reply, Generation))  # a server may not say
    return {
        "calls": {key: 0 for key, _ in replies} | dict(spent),
        "tokens": sum(tokens for _, tokens in spent) if counted else None,
        "extractions": journal.extractions.total(),
        "failed": journal.extractions[True],
    }


def _unprefilled(chat: Chat) -> Chat:
    return chat[:-1] if chat[-1].role == "assistant" else chat
