"""A run: one entrant on one suite, split and mode."""

from collections import Counter
from datetime import datetime
from functools import cached_property
from typing import Literal, Self

from pydantic import Field, model_validator

from submissions.hashing import digest
from submissions.records.base import Record, now
from submissions.records.entrant import Entrant
from submissions.records.method import version_of
from submissions.records.suite import suite_key
from submissions.records.training import Training

Kind = Literal["model", "imported", "reported", "baseline", "human"]
# None is prompted by us, so each stands in every mode.
MODELESS = ("baseline", "human", "reported")
IN_MEMORY = "memory"
SYSTEM = "system"  # a system prompt's name as a method, and its key among the method's settings


class Calibration(Record):
    """Probabilities are softmax(logprobs / temperature), and an answer is accepted from `threshold` up."""

    temperature: float = Field(gt=0)
    threshold: float | None
    run: str | None = None  # that fitted it; None on that run itself


class Manifest(Record):
    """All that can change a result, and nothing else."""

    kind: Kind
    model: str
    revision: str | None = None
    base_model: str | None = None
    base_revision: str | None = None
    method: str | None = None
    method_settings: dict[str, str] = {}  # such as the hash of its code, or its prompt
    source: str | None = None  # the Hub ID or the server's name for the model, where `model` is a label
    suite: str
    suite_hash: str
    split: str
    mode: str
    limit: int | None = None  # of a trial, which asks only so many items
    prompt_hash: str | None = None
    decoding: dict[str, str] = {}
    engine: dict[str, str] = {}
    files: dict[str, str] = {}
    derived_from: str | None = None  # the run whose outputs were scored again, by a judge or by `rescore`
    judgement: str | None = None
    calibration: Calibration | None = None
    uploaded_by: str | None = None  # a visitor who sent their own predictions
    repeat: int = 0  # counts up when the same questions are asked again, since a server may have changed

    @property
    def suite_key(self) -> str:
        return suite_key(self.suite, self.suite_hash)

    @property
    def method_parts(self) -> tuple[str | None, str | None]:
        """What `--method` named, and what `--system` gave."""
        if (system := self.method_settings.get(SYSTEM)) is None:
            return self.method, None
        return (self.method or "").removesuffix(SYSTEM).removesuffix("+") or None, system

    @property
    def entrant(self) -> Entrant:
        return Entrant(
            kind=self.kind,
            model=self.model.casefold(),
            spelling=self.model,
            revision=self.revision,
            precision=self.engine.get("dtype"),
            method=self.method,
            method_version=version_of(self.method_settings) if self.method_settings else None,
            base_revision=self.base_revision,
            server=self.engine.get("server"),
            uploaded_by=self.uploaded_by,
            trial=self.limit is not None,
        )

    def new_run_id(self) -> str:
        # Without defaults, so that a field added later leaves the IDs of unchanged work alone.
        return digest([self.model_dump(mode="json", exclude_defaults=True)])[:16]


class Flag(Record):
    """Something that a reader must know before citing the score."""

    code: str
    label: str
    reason: str
    unranked: bool = False


class Summary(Record):
    score: float | None
    answered_score: float | None
    families: dict[str, float | None]
    metrics: dict[str, float | None]
    outcomes: dict[str, int]
    n_items: int
    n_headline: int  # without the unscored ones
    flags: list[Flag] = []
    fitted: Calibration | None = None  # on a run of the card's fit split

    @model_validator(mode="after")
    def _bar_if_mostly_cut_off(self) -> Self:
        """Applied on reading too, so that it holds for runs that were stored with a rank."""
        if 2 * self.outcomes.get("cut_off", 0) > sum(self.outcomes.values()) - self.outcomes.get("unscored", 0):
            self.flags = [_barred(flag) if flag.code == "cut_off" else flag for flag in self.flags]
        return self


def _barred(flag: Flag) -> Flag:
    why = " With most replies cut off, the score measures the token limit and not the model, so it takes no rank."
    return flag.model_copy(update={"unranked": True, "reason": flag.reason.removesuffix(why) + why})


class Usage(Record):
    prompt_tokens: int = 0
    computed_tokens: int = 0
    completion_tokens: int = 0  # thoughts included. Runs of the first release did not count them
    build_tokens: int = 0  # read and written for a method's own calls. The counts above are of answering
    seconds: float = 0
    uncounted_items: int = 0  # whose rows came from an earlier edition's run, so that nothing was spent on them
    served_by: dict[str, int] = {}  # requests, by the model and provider that a server named in its replies

    def __add__(self, other: "Usage") -> "Usage":
        sums = {name: value + getattr(other, name) for name, value in self if name != "served_by"}
        return Usage(**sums, served_by=Counter(self.served_by) + Counter(other.served_by))


class PublishedGap(Record):
    """A paired difference as its authors report it: `first` minus `second`, with its 95% interval."""

    first: str
    second: str
    part: str  # the headline, or whichever part of the items it is about
    delta: float
    low: float
    high: float
    p: float | None = None


class Provenance(Record):
    """What is known of a run's subject that cannot change its result."""

    description: str | None = None
    parameters: int | None = None
    licence: str | None = None
    trained_on: list[str] = []
    training: Training | None = None  # from the model's own folder
    request: str | None = None
    place: str | None = None  # of a local model: IN_MEMORY, or a hash of its folder's path
    diagnostics: dict[str, str] = {}
    null_check: bool = False  # a baseline that tests the scoring, such as an oracle, and is no shortcut to beat
    published_gaps: list[PublishedGap] = []


class Run(Record):
    id: str
    created_at: datetime = Field(default_factory=now)
    manifest: Manifest
    provenance: Provenance
    summary: Summary
    usage: Usage
    private: bool = False

    @property
    def entrant(self) -> Entrant:
        manifest, entrant = self._first_entrant
        return entrant if manifest is self.manifest else self.manifest.entrant

    @cached_property
    def _first_entrant(self) -> tuple[Manifest, Entrant]:
        """Each page asks every run several times. A copy inherits this, though it may have another manifest."""
        return self.manifest, self.manifest.entrant

    @property
    def seat(self) -> tuple[Entrant, str | None]:
        """Of the runs that share this on one split of one edition, the newest is the one that counts."""
        return self.entrant, None if self.manifest.kind in MODELESS else self.manifest.mode

    @property
    def has_rows(self) -> bool:
        return self.manifest.kind != "reported"

    @property
    def calibration(self) -> Calibration | None:
        return self.manifest.calibration or self.summary.fitted
