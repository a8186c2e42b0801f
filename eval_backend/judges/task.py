"""What a benchmark supplies to have a run judged."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from submissions.errors import InputError
from submissions.records.judgement import Gate, Step
from submissions.records.run import Manifest
from submissions.records.suite import Where
from submissions.store.judgements import Verdict
from submissions.store.tables import Item, Row


@dataclass(frozen=True)
class Ruling:
    verdicts: list[Verdict]
    gates: list[Gate]
    notes: list[str]
    funnel: list[Step] = field(default_factory=list)
    funnel_where: Where = field(default_factory=dict)
    rows: list[Row] | None = None  # all of the run's rows as the judge scores them, if it changes scores


class JudgeTask(Protocol):
    name: str
    version: int  # raised with any change to how replies become a ruling
    prompts: Sequence[str]

    def rule(self, replies: Sequence[str | None]) -> Ruling:
        """Takes the judge's reply to each prompt, or None where it gave none."""


def nothing_to_judge(manifest: Manifest, items: Sequence[Item], rows: Sequence[Row]) -> JudgeTask:
    raise InputError(f"Runs on {manifest.suite} have nothing for a judge to read: rules score every answer.")
