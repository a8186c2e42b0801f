"""Retrieval: the few passages of a user's past that lie nearest to the request."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eval_backend.engines.protocol import ModelSource, Progress
from eval_backend.memory import Method, Recalled, Request, Session
from eval_backend.running.rounds import Rounds
from submissions.store.tables import Panel

EMBEDDER = ModelSource("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
TOP = 5
# Raise this with any change to how passages are cut, ranked or written.
VERSION = 1
HEADING = "Passages from past sessions, most relevant first:"


class Passage(NamedTuple):
    session: int
    text: str


def passages_of(sessions: Sequence[Session]) -> list[Passage]:
    """One for each turn, and one for each session's calls."""
    passages = []
    for number, session in enumerate(sessions, 1):
        passages += [Passage(number, f"{role}: {message}") for role, message in session.turns]
        if session.calls:
            passages.append(Passage(number, "Calls: " + "; ".join(session.calls)))
    return passages


def recall(requests: Sequence[Request], rounds: Rounds, progress: Progress) -> list[Recalled]:
    embedder = rounds.embedder(EMBEDDER)
    histories = list(dict.fromkeys(request.sessions for request in requests))
    recalled = {}
    for done, sessions in enumerate(histories):
        progress(done / len(histories))
        passages = passages_of(sessions)
        queries = list(dict.fromkeys(request.query for request in requests if request.sessions == sessions))
        # A user at a time, so that rounding does not depend on who else is in the shard.
        vectors = np.array(embedder.embed([*queries, *(passage.text for passage in passages)]))
        for query, similarities in zip(queries, vectors[: len(queries)] @ vectors[len(queries) :].T, strict=True):
            recalled[Request(sessions, query)] = _nearest(passages, similarities.tolist())
    return [recalled[request] for request in requests]


def _nearest(passages: Sequence[Passage], similarities: Sequence[float]) -> Recalled:
    """Of equally near passages, the newer comes first."""
    best = sorted(range(len(passages)), key=lambda at: (round(similarities[at], 5), at), reverse=True)[:TOP]
    lines = [f"Session {passages[at].session}, {passages[at].text}" for at in best]
    panel = Panel(
        "What was retrieved",
        ["Session", "Similarity", "Passage"],
        [[str(passages[at].session), f"{similarities[at]:.2f}", passages[at].text] for at in best],
        note=f"The {len(best)} of this user's {len(passages)} passages nearest to the request, by cosine similarity.",
    )
    return Recalled("\n".join([HEADING, *lines]), [panel])


METHOD = Method(
    f"The model reads the {TOP} past turns or call lists nearest to the request, as {EMBEDDER.name} embeds them.",
    context=lambda request: f"{HEADING}\n[the retrieved passages]",
    recall=recall,
    settings={"embedder": f"{EMBEDDER.name}@{EMBEDDER.revision}", "top": str(TOP), "version": str(VERSION)},
)
