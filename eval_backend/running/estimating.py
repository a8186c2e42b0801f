"""What a run would ask for and how long it would take, found by rehearsing it without a model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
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
from eval_backend.running.publishing import Assignment
from eval_backend.running.rounds import Rounds
from submissions.records.run import Run
from submissions.settings import Settings
from submissions.store.runs import Runs

SHARDS_TOKENISED = 4  # the others' tokens follow from their characters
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
    counts = _rehearse(assignment, gauge, settings.shard_items)
    scale = counts.characters / (counts.gauged_characters or 1)
    prompt_tokens = counts.gauged_tokens * scale if gauge else counts.characters / CHARACTERS_PER_TOKEN
    written = float(counts.guessed_completion)
    earlier = _latest_like(assignment, model, served=gauge is None)
    times_as_many = len(assignment.items) / earlier.summary.n_items if earlier else 0
    if earlier and earlier.usage.completion_tokens:
        written = earlier.usage.completion_tokens * times_as_many
    if gauge:
        seconds = (counts.gauged_computed * scale + written) / gauge.tokens_per_second
        basis = "the model's size and this machine's arithmetic speed"
    elif earlier:
        seconds, basis = earlier.usage.seconds * times_as_many, f"the pace of run {earlier.id}"
    else:
        seconds = (counts.requests * SERVER_SECONDS + written / SERVER_TOKENS_PER_SECOND) / settings.server_concurrency
        basis = "a guess at the server's speed, which a trial with --limit would measure"
    place = assignment.card.name, assignment.split, assignment.mode, len(assignment.items)
    tokens = round(prompt_tokens), round(written), counts.most_completion
    return Estimate(*place, counts.requests, *tokens, round(seconds, 1), basis)


@dataclass
class _Rehearsal:
    """Stands where the engine and the embedder would, and counts what they are asked."""

    gauge: Gauge | None = None
    settings: dict[str, str] = field(default_factory=dict)
    diagnostics: dict[str, str] = field(default_factory=dict)
    parameters: int | None = None
    requests: int = 0
    characters: int = 0
    gauged_characters: int = 0
    gauged_tokens: int = 0
    gauged_computed: int = 0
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
        self.most_completion += len(requests) * decoding.most_tokens
        return Batch([Generation(" ".join(["word"] * reply), reply, False)] * len(requests), 0, 0)

    def reward(self, chats: Sequence[Chat], progress: Progress | None = None) -> Batch[float]:
        self._count(chats)
        return Batch([0.0] * len(chats), 0, 0)

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        return [[1.0]] * len(texts)

    def _count(self, chats: Sequence[Chat]) -> None:
        characters = sum(len(message.content) for chat in chats for message in chat)
        self.requests += len(chats)
        self.characters += characters
        if self.gauge:
            tokens, computed = self.gauge.count(chats)
            self.gauged_characters += characters
            self.gauged_tokens += tokens
            self.gauged_computed += computed


def _rehearse(assignment: Assignment, gauge: Gauge | None, shard_items: int) -> _Rehearsal:
    ends = [0]
    while ends[-1] < len(assignment.items):
        ends.append(assignment.shard_end(ends[-1], shard_items))
    rehearsal = _Rehearsal()
    rounds = Rounds(rehearsal, None, lambda source: rehearsal)
    every = math.ceil((len(ends) - 1) / SHARDS_TOKENISED)
    for number in range(len(ends) - 1):
        rehearsal.gauge = None if number % every else gauge
        items = assignment.items[ends[number] : ends[number + 1]]
        assignment.benchmark.evaluate(items, assignment.mode, rounds, lambda share: None)
    return rehearsal


def _latest_like(assignment: Assignment, model: str, served: bool) -> Run | None:
    wanted = model, assignment.card.name, assignment.mode, served
    like = [
        run
        for run in Runs(assignment.store).all()
        if (run.manifest.source or run.manifest.model, run.manifest.suite, run.manifest.mode, not run.manifest.revision)
        == wanted
        and run.usage.seconds
    ]
    return max(like, key=lambda run: run.created_at, default=None)
