"""A judge's reading of one run. It is a record of its own, since a run never changes."""

from datetime import datetime

from pydantic import Field

from submissions.records.base import Record, now


class Gate(Record):
    """A check of the judge itself, such as its accuracy on easy items or on a control."""

    name: str
    passed: bool
    detail: str


class Step(Record):
    """A stage of the funnel. An item reaches it if its verdict has this tag and those of all earlier steps."""

    tag: str
    label: str


class Judgement(Record):
    id: str  # a hash of all that can change the verdicts
    run: str
    task: str  # what was judged, such as "trace" or "choice"
    judge: str  # the judging model
    settings: dict[str, str] = {}
    created_at: datetime = Field(default_factory=now)
    n_verdicts: int
    gates: list[Gate] = []
    notes: list[str] = []
    funnel: list[Step] = []  # the board adds a last step: answered correctly
    funnel_where: dict[str, list[str]] = {}  # the items on which the funnel means something
    derived_run: str | None = None

    @property
    def passed(self) -> bool:
        return all(gate.passed for gate in self.gates)
