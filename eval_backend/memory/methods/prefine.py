"""PRefine as a memory method: the memory object and all past calls, which its authors call `memory_api`."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from eval_backend.engines.protocol import Progress
from eval_backend.memory import Method, Recalled, Request, Session
from eval_backend.memory.prefine import loop, prompts
from eval_backend.memory.prefine.records import Attempt, Memory
from eval_backend.memory.sessions import spell_calls
from eval_backend.running.rounds import Rounds
from submissions.hashing import digest
from submissions.store.tables import Panel

# Raise this with any change to the loop, to how replies are read or to how sessions are written out.
VERSION = 1


def recall(requests: Sequence[Request], rounds: Rounds, progress: Progress) -> list[Recalled]:
    histories = list(dict.fromkeys(request.sessions for request in requests))
    recalled = {
        sessions: Recalled(
            _context(memory.draft.as_json() if memory.draft else prompts.NO_MEMORY, sessions),
            [_growth(memory)],
            None if memory.failure else memory.tokens,
            memory.failure,
        )
        for sessions, memory in zip(histories, loop.build_memories(histories, rounds, progress), strict=True)
    }
    return [recalled[request.sessions] for request in requests]


def _context(memory: str, sessions: Sequence[Session]) -> str:
    return f"Memory of this user: {memory}\n\n{spell_calls(sessions)}"


def _growth(memory: Memory) -> Panel:
    rows = [
        [str(attempt.session), "refine" if attempt.refines else "generate", *_drafted(attempt), *_judged(attempt)]
        for attempt in memory.attempts
    ]
    columns = ["Session", "Step", "Hypothesis", "Reasoning", "Verdict", "Feedback"]
    return Panel("How the memory grew", columns, rows, note=_outcome(memory))


def _drafted(attempt: Attempt) -> list[str]:
    if attempt.draft:
        return [attempt.draft.preference, attempt.draft.reasoning]
    return ["(none could be read)", f"The reply: {attempt.draft_reply}"]


def _judged(attempt: Attempt) -> list[str]:
    if attempt.verdict:
        return ["accepted" if attempt.verdict.valid else "rejected", attempt.verdict.feedback]
    if attempt.verdict_reply:
        return ["unreadable, so rejected", f"The reply: {attempt.verdict_reply}"]
    return ["no verdict", ""]


def _outcome(memory: Memory) -> str:
    if memory.failure:
        return memory.failure.reason
    if not memory.kept:
        return "No hypothesis could be read, so the model answered from the past calls alone."
    standing = "which the verifier accepted" if memory.kept.accepted else "kept although no attempt passed"
    return f"The model answered from the past calls and session {memory.kept.session}'s last hypothesis, {standing}."


METHOD = Method(
    "The model reads the past calls and a one-sentence preference, which it drafted, checked and refined itself "
    "after each session.",
    context=lambda request: _context("[the memory that PRefine built]", request.sessions),
    recall=recall,
    settings={
        "prompts": digest(prompts.TEXTS)[:16],
        "attempts": str(loop.ATTEMPTS),
        "drafting": json.dumps(asdict(loop.DRAFTING)),
        "verifying": json.dumps(asdict(loop.VERIFYING)),
        "version": str(VERSION),
    },
)
