"""Generate, verify and refine, session by session. All users take each step together, as one batch."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from eval_backend.engines.protocol import Chat, Decoding, Failure, GenerationRequest, Progress
from eval_backend.memory.prefine import prompts
from eval_backend.memory.prefine.reading import read_draft, read_verdict
from eval_backend.memory.prefine.records import Attempt, Memory
from eval_backend.memory.sessions import Session
from eval_backend.running.rounds import Rounds, part_of
from submissions.hashing import digest

ATTEMPTS = 3
_OBJECT_ENDS = ('"}', '"\n}')
DRAFTING = Decoding(max_new_tokens=112, temperature=0.4, stop=_OBJECT_ENDS)
VERIFYING = Decoding(max_new_tokens=48, stop=_OBJECT_ENDS)


class _User(NamedTuple):
    sessions: Sequence[Session]  # so far
    memory: Memory

    @property
    def attempts(self) -> list[Attempt]:
        """At the newest session."""
        return [attempt for attempt in self.memory.attempts if attempt.session == len(self.sessions)]


def build_memories(histories: Sequence[Sequence[Session]], rounds: Rounds, progress: Progress) -> list[Memory]:
    memories = [Memory() for _ in histories]
    steps = list(product(range(1, max(map(len, histories), default=0) + 1), range(ATTEMPTS)))
    for step, (session, attempt) in enumerate(steps):
        users = [
            _User(history[:session], memory)
            for history, memory in zip(histories, memories, strict=True)
            if session <= len(history) and not memory.failure
        ]
        users = [user for user in users if not any(earlier.accepted for earlier in user.attempts)]
        report = part_of(progress, step / len(steps), (step + 1) / len(steps))
        drafted = _draft(users, attempt, rounds, part_of(report, 0.0, 0.6))
        _verify(drafted, rounds, part_of(report, 0.6, 1.0))
    return memories


def _draft(users: Sequence[_User], attempt: int, rounds: Rounds, progress: Progress) -> list[_User]:
    """Returns those who now have a draft to verify."""
    drafted = []
    chats = [_drafting_chat(user) for user in users]
    for user, reply, cut_off in _ask(users, chats, attempt, DRAFTING, rounds, progress):
        refines = any(earlier.draft for earlier in user.attempts)
        draft = read_draft(reply, cut_off)
        user.memory.attempts.append(Attempt(len(user.sessions), refines, draft, reply))
        if draft:
            drafted.append(user)
    return drafted


def _drafting_chat(user: _User) -> Chat:
    for rejected in reversed(user.attempts):
        if rejected.draft:
            return prompts.refine_chat(rejected.draft, rejected.verdict.feedback if rejected.verdict else "")
    return prompts.generate_chat(user.sessions, user.memory.draft)


def _verify(users: Sequence[_User], rounds: Rounds, progress: Progress) -> None:
    chats = [prompts.verify_chat(user.sessions, user.memory.draft) for user in users if user.memory.draft]
    for user, reply, _ in _ask(users, chats, 0, VERIFYING, rounds, progress):
        attempt = user.memory.attempts[-1]
        attempt.verdict, attempt.verdict_reply = read_verdict(reply), reply


def _ask(
    users: Sequence[_User], chats: Sequence[Chat], attempt: int, decoding: Decoding, rounds: Rounds, progress: Progress
) -> list[tuple[_User, str, bool]]:
    """Each user's reply, with its prefill, and whether it was cut off. A user who gets none drops out."""
    chats = [rounds.sendable(chat) for chat in chats]
    # The attempt is in the seed, or a prompt that is asked again would get the same bad reply.
    requests = [GenerationRequest(chat, int(digest([chat, attempt]), 16) % 2**31) for chat in chats]
    results = rounds.generate_once(requests, decoding, progress).results
    replies = []
    for user, chat, result in zip(users, chats, results, strict=True):
        memory = user.memory
        if isinstance(result, Failure):
            reason = f"PRefine stopped at session {len(user.sessions)}. {result.reason}"
            memory.failure = Failure(result.kind, reason)
            continue
        if memory.tokens is not None:
            memory.tokens = memory.tokens + result.prompt_tokens + result.n_tokens if result.prompt_tokens else None
        prefill = chat[-1].content if chat[-1].role == "assistant" else ""
        replies.append((user, prefill + result.text, result.cut_off))
    return replies
