"""Puts prompts to a judge through a cache in the store, so that none is paid for twice."""

from collections.abc import Sequence
from dataclasses import asdict

from eval_backend.engines.protocol import Decoding, Engine, Failure, GenerationRequest, Message, Progress
from eval_backend.judges.reading import MAX_UNREADABLE
from submissions.errors import ModelError
from submissions.hashing import digest
from submissions.records.base import Record
from submissions.store.folder import Store

# Verdicts are short, but a server's model may think first whatever it is told.
DECODING = Decoding(max_new_tokens=2048)
SAVE_EVERY = 32


class SavedReplies(Record):
    by_prompt_hash: dict[str, str]


class Judge:
    def __init__(self, store: Store, engine: Engine, name: str) -> None:
        self.store, self.engine, self.name = store, engine, name
        self.identity = digest([name, dict(engine.settings), asdict(DECODING)])
        self._folder = store.root / "judge-cache" / self.identity[:16]

    def ask(self, prompts: Sequence[str], progress: Progress | None = None) -> list[str | None]:
        """A reply to each prompt, or None where the request failed. A failure is not cached."""
        hashes = [digest([prompt])[:32] for prompt in prompts]
        replies = self._saved()
        waiting = list({key: prompt for key, prompt in zip(hashes, prompts, strict=True) if key not in replies}.items())
        errors: list[str] = []
        for start in range(0, len(waiting), SAVE_EVERY):
            part = dict(waiting[start : start + SAVE_EVERY])
            requests = [GenerationRequest((Message("user", prompt),), seed=0) for prompt in part.values()]
            batch = self.engine.generate(requests, DECODING, _part_of(progress, start, len(part), len(waiting)))
            results = dict(zip(part, batch.results, strict=True))
            replies |= self._save({key: got.text for key, got in results.items() if not isinstance(got, Failure)})
            errors += [got.reason for got in results.values() if isinstance(got, Failure) and got.kind == "error"]
            # An outage says nothing about the judge, so it must not be stored as a failed judgement.
            if len(errors) > MAX_UNREADABLE * len(set(hashes)):
                raise ModelError(
                    f"{len(errors):,} requests to the judge {self.name} failed. The first: {errors[0].rstrip('.')}. "
                    "Its replies so far are saved: run the same command again once it answers."
                )
        return [replies.get(key) for key in hashes]

    def _saved(self) -> dict[str, str]:
        files = self.store.read_all(sorted(self._folder.glob("*.json")), SavedReplies)
        return {key: reply for file in files for key, reply in file.by_prompt_hash.items()}

    def _save(self, replies: dict[str, str]) -> dict[str, str]:
        if replies:
            self.store.write(self._folder / f"{digest(replies)[:16]}.json", SavedReplies(by_prompt_hash=replies))
        return replies


def _part_of(progress: Progress | None, start: int, size: int, total: int) -> Progress | None:
    return (lambda share: progress((start + share * size) / total)) if progress else None
