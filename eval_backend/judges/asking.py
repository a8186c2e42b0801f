"""Puts prompts to a judge through a cache in the store, so that none is paid for twice."""

from collections.abc import Sequence
from dataclasses import asdict

from eval_backend.engines.protocol import Decoding, Engine, Failure, Generation, GenerationRequest, Message, Progress
from eval_backend.judges.reading import MAX_UNREADABLE
from eval_backend.running.rounds import Rounds, part_of
from submissions.errors import ModelError
from submissions.hashing import digest
from submissions.store.folder import Store
from submissions.store.replies import ReplyCache

# Verdicts are short, but a server's model may think first whatever it is told.
DECODING = Decoding(max_new_tokens=2048)
SAVE_EVERY = 32


class Judge:
    def __init__(self, store: Store, engine: Engine, name: str) -> None:
        self.name = name
        self.identity = digest([name, dict(engine.settings), asdict(DECODING)])
        self._rounds = Rounds(engine, ReplyCache(store, store.root / "judge-cache" / self.identity[:16]))

    def ask(self, prompts: Sequence[str], progress: Progress | None = None) -> list[str | None]:
        """A reply to each prompt, or None where the request failed. A failure is not cached."""
        distinct = list(dict.fromkeys(prompts))
        replies: dict[str, Generation | Failure] = {}
        for start in range(0, len(distinct), SAVE_EVERY):
            part = distinct[start : start + SAVE_EVERY]
            requests = [GenerationRequest((Message("user", prompt),), seed=0) for prompt in part]
            report = progress and part_of(progress, start / len(distinct), (start + len(part)) / len(distinct))
            replies.update(zip(part, self._rounds.generate_once(requests, DECODING, report).results, strict=True))
            errors = [got.reason for got in replies.values() if isinstance(got, Failure) and got.kind == "error"]
            # That many say nothing about the judge, so they must not be stored as a failed judgement.
            if len(errors) > MAX_UNREADABLE * len(distinct):
                raise ModelError(
                    f"{len(errors):,} requests to the judge {self.name} failed. The first: {errors[0].rstrip('.')}. "
                    "Its replies so far are saved: run the same command again once it answers."
                )
        return [got.text if isinstance(got := replies[prompt], Generation) else None for prompt in prompts]
