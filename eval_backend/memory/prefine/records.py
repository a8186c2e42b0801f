"""A memory, with every step that led to it."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple

from eval_backend.engines.protocol import Failure


class Draft(NamedTuple):
    reasoning: str
    preference: str

    def as_json(self) -> str:
        return json.dumps({"reasoning": self.reasoning, "implicit_pref": self.preference}, ensure_ascii=False)


class Verdict(NamedTuple):
    valid: bool
    feedback: str


@dataclass
class Attempt:
    """A draft or verdict that could not be read is None, and its reply says why."""

    session: int
    refines: bool  # whether it rewrites a rejected draft
    draft: Draft | None
    draft_reply: str
    verdict: Verdict | None = None
    verdict_reply: str = ""

    @property
    def accepted(self) -> bool:
        return self.verdict is not None and self.verdict.valid


@dataclass
class Memory:
    attempts: list[Attempt] = field(default_factory=list)
    tokens: int | None = 0  # read and written to build it; None where a server does not count them
    failure: Failure | None = None  # a request that got no reply, which ended the building

    @property
    def kept(self) -> Attempt | None:
        """The newest readable draft stands, accepted or not."""
        return next((attempt for attempt in reversed(self.attempts) if attempt.draft), None)

    @property
    def draft(self) -> Draft | None:
        return self.kept.draft if self.kept else None

    @property
    def preference(self) -> str | None:
        return self.draft.preference if self.draft else None
