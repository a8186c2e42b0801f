"""What a run would ask for and how long it would take, found by rehearsing it without a model."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from eval_backend.engines.protocol import (
    Batch,
    Chat,
    Decoding,
    Gauge,
    Generation,
    GenerationRequest,
    LabelRequest,
    LabelScores,
    Progress,
)
from eval_backend.methods.method import MethodError
from eval_backend.running.publishing import Assignment
from eval_backend.running.rounds import Rounds
from submissions.errors import PrefboardError
from submissions.records.run import Run
from submissions.settings import Settings
from submissions.store.runs import Runs

SHARDS_REHEARSED = 8  # a larger split is scaled up from so many
# Guesses, for what no earlier run has shown.
CHARACTERS_PER_TOKEN = 4
REPLY_TOKENS, THOUGHT_TOKENS = 100, 1000
SERVER_SECONDS, SERVER_TOKENS_PER_SECOND = 1, 50


class Estimate(NamedTuple):
    """Its fields are those of `run --dry-run --json`."""

    suite: str
    split: str
    mode: str
    items: int
    requests: int
    prompt_tokens: int
    completion_tokens: int
    max_completion_tokens: int
    seconds: float
    basis: str


def estimate(assignment: Assignment, model: str, gauge: Gauge | None, settings: Settings) -> Estimate:
    """Without a gauge the model is a server's. Where later rounds depend on replies, the counts are rough."""
    counts, scale = _rehearse(assignment, gauge, settings.shard_items)
    requests, written = round(counts.requests * scale), counts.guessed_completion * scale
    earlier = _latest_like(assignment, model, served=gauge is None)
    times_as_many = len(assignment.items) / earlier.summary.n_items if earlier else 0
    if earlier and earlier.usage.completion_tokens and not earlier.usage.build_tokens:
        written = earlier.usage.completion_tokens * times_as_many
    if gauge:
        seconds = (counts.computed_tokens * scale + written) / gauge.tokens_per_second
        basis = "the model's size and this machine's arithmetic speed"
    elif earlier:
        seconds, basis = earlier.usage.seconds * times_as_many, f"the pace of run {earlier.id}"
    else:
        seconds = (requests * SERVER_SECONDS + written / SERVER_TOKENS_PER_SECOND) / settings.server_concurrency
        basis = "a guess at the server's speed, which a trial with --limit would measure"
    place = assignment.card.name, assignment.split, assignment.mode, len(assignment.items)
    tokens = round(counts.prompt_tokens * scale), round(written), round(counts.most_completion * scale)
    return Estimate(*place, requests, *tokens, round(seconds, 1), basis)


@dataclass
class _Rehearsal:
    """Stands where the engine and the embedder would, and counts what they are asked."""

    gauge: Gauge | None
    settings: dict[str, str] = field(default_factory=dict)
    diagnostics: dict[str, str] = field(default_factory=dict)
    parameters: int | None = None
    requests: int = 0
    prompt_tokens: int = 0
    computed_tokens: int = 0
    guessed_completion: int = 0
    most_completion: int = 0

    def score_labels(self, requests: Sequence[LabelRequest], progress: Progress | None = None) -> Batch[LabelScores]:
        self._count([request.messages for request in requests])
        return Batch([LabelScores((-math.log(len(each.labels)),) * len(each.labels)) for each in requests], 0, 0)

    def generate(
        self, requests: Sequence[GenerationRequest], decoding: Decoding, progress: Progress | None = None
    ) -> Batch[Generation]:
        self._count([request.messages for request in requests])
        reply = min(REPLY_TOKENS, decoding.max_new_tokens // 2)
        self.guessed_completion += len(requests) * (reply + THOUGHT_TOKENS * decoding.thinking)
        self.most_completion += len(requests) * (decoding.most_tokens if decoding.thinking else decoding.max_new_tokens)
        return Batch([Generation(" ".join(["word"] * reply), reply, False)] * len(requests), 0, 0)

    def reward(self, chats: Sequence[Chat], progress: Progress | None = None) -> Batch[float]:
        self._count(chats)
        return Batch([0.0] * len(chats), 0, 0)

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        return [[1.0]] * len(texts)

    def _count(self, chats: Sequence[Chat]) -> None:
        guess = sum(len(message.content) for chat in chats for message in chat) // CHARACTERS_PER_TOKEN
        tokens, computed = self.gauge.count(chats) if self.gauge else (guess, guess)
        self.requests += len(chats)
        self.prompt_tokens += tokens
        self.computed_tokens += computed


def _rehearse(assignment: Assignment, gauge: Gauge | None, shard_items: int) -> tuple[_Rehearsal, float]:
    """The counts of some shards, and how many times as many items the whole has."""
    ends = [0]
    while ends[-1] < len(assignment.items):
        ends.append(assignment.shard_end(ends[-1], shard_items))
    shards = [assignment.items[start:end] for start, end in pairwise(ends)]
    chosen = random.Random(0).sample(shards, min(SHARDS_REHEARSED, len(shards)))
    rehearsal = _Rehearsal(gauge)
    rounds = Rounds(rehearsal, None, lambda source: rehearsal)
    for items in chosen:
        try:
            assignment.evaluate(items, rounds, lambda share: None)
        except MethodError as error:
            raise PrefboardError(f"{error} A dry run makes up the model's replies. Try --limit N instead.") from error
    return rehearsal, len(assignment.items) / sum(map(len, chosen))


def _latest_like(assignment: Assignment, model: str, served: bool) -> Run | None:
    wanted = model, assignment.card.name, assignment.mode, served
    like = [
        run
        for run in Runs(assignment.store).all()
        if (run.manifest.source or run.manifest.model, run.manifest.suite, run.manifest.mode, not run.manifest.revision)
        == wanted
        and run.usage.seconds
        and run.manifest.method == (assignment.method and assignment.method.name)
    ]
    return max(like, key=lambda run: run.created_at, default=None)
