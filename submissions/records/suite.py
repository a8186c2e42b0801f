"""A suite's card: all that the board knows about a benchmark."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from pydantic import Field

from submissions.errors import NotFoundError, pick_name
from submissions.records.base import Record, now

# Picks items: for each facet named, the values allowed. `family` counts as a facet. Empty picks all.
Where = dict[str, list[str]]

LITE = "lite"
TEST = "test"
FRESH = "fresh"
TRAIN, VAL, DEV = "train", "val", "dev"
LABEL_TOKEN, BRADLEY_TERRY = "label-token", "bradley-terry"
# Those that Overall is over, in the order that they are shown. A store need not have a suite of each.
BENCHMARK_NAMES = ("event", "pev", "rpr", "mpt")


class Facet(Record):
    name: str
    label: str
    values: list[str]
    ordered: bool = False


class Metric(Record):
    """The family-macro score of the items in `where`, or the `gap` between two such metrics.

    With neither, the benchmark computes it at publication.
    """

    name: str
    label: str
    description: str
    where: Where | None = None
    gap: tuple[str, str] | None = None
    percent: bool = True  # a fraction that tables show in percent, unlike a loss or a temperature
    own_items: bool = False  # defined on all of a run's items, even where it is ranked on fewer
    calibration: bool = False  # also shown on the Calibration tab
    cost: bool = False  # a mean count of tokens, against which the score is plotted
    pinned: bool = False  # stands beside the headline in every table and export
    shown: bool = True  # among the leaderboard's default columns


class Headline(Record):
    label: str
    description: str
    where: Where
    # By facet and value: how much an item counts, where that is less than 1.
    weights: dict[str, dict[str, float]] = {}


class Contrast(Record):
    """A paired difference inside one run, between two metrics that have a `where`."""

    first: str
    second: str
    question: str


class Side(Record):
    """One of the two scores that a claim sets against each other."""

    label: str
    where: Where | None = None  # by default the headline's items
    mode: str | None = None  # by default the one that stands for the entrant
    method: str | None = None  # on both sides or neither: the same model with each of two methods
    # Whose score: the entrant's own, its mean confidence after the temperature, that of the model that it was trained
    # from, the best trivial rule's, or chance on the other side's items.
    of: Literal["entrant", "confidence", "base", "rule", "chance"] = "entrant"


class Claim(Record):
    """What a benchmark's paper found: that `first` is above `second`, or with `within`, that the two are so close."""

    name: str
    statement: str
    sentence: str  # about one entrant, with $model, $first, $second, and $rival for a base or a rule
    first: Side
    second: Side
    paper: str  # what the paper reports, on its own items
    within: float | None = None
    above_chance: bool = False  # `first` must also beat chance
    cheaper_in: str | None = None  # `first` must also have less of this metric


class FailureKind(Record):
    """A wrong answer is of this kind if all that is set here holds. Several entries may share a name."""

    name: str
    label: str
    description: str
    where: Where = {}
    picked: str | None = None
    # Facets. Another item of its cluster, with the same values of these, was answered rightly.
    right_on_one_with: list[str] | None = None
    calls_other_than: str | None = None  # a facet. The answer is a call to a function of another name
    panel_says: str | None = None  # in the last column of the row's first panel


class Split(Record):
    name: str
    description: str
    n_items: int
    n_clusters: int
    chance: float | None = None  # where it differs from the card's
    family_chance: dict[str, float] = {}
    family_notes: dict[str, str] = {}  # each stands beside every figure for its family


class Mode(Record):
    name: str
    description: str
    needs_thinking: bool = False  # refused for a model whose chat template has no thinking switch
    needs_reward_head: bool = False  # for sequence classifiers, which can do no other mode
    imported: bool = False  # holds results that were made elsewhere, and no model is run in it
    instead: dict[str, str] = {}  # by flag code: the mode to queue when a run earns that flag


class About(Record):
    title: str
    measures: str
    method: list[str]
    limits: list[str]
    licence: str
    citation: str
    example_item: str  # the ID of an item in the first split


class SuiteCard(Record):
    name: str
    benchmark: str
    hash: str  # of the edition
    # Editions are ordered by these: the benchmark's own count, then their order in this store. 0 in the first release.
    code_edition: int = 0
    sequence: int = 0
    official: bool
    source: str
    recipe: str | None = None  # of a generated suite: tells whether it is current without generating it
    # Holds other people's outputs: nothing is run on it, and its runs are ranked on the items that they share.
    imported: bool = False
    # Its items and per-item results live in the private store, and no visitor sees them.
    private: bool = False
    # On the card of a `fresh` split, which is private and has a hash of its own: the key of the suite that it is of.
    fresh_of: str | None = None
    # On a card that only carries reported totals: why there are no items, and how to add them.
    missing: str | None = None
    added_at: datetime = Field(default_factory=now)

    about: About
    notes: list[str] = []  # shown with every table and export
    content_warning: str | None = None  # a reader gets past it before any item is listed
    has_history: bool = True  # False where the benchmark has a place for one, which these items leave empty
    families: list[str]
    facets: list[Facet]
    twin_facet: str | None = None  # an item's twins differ from it in this facet alone
    chat_note: str | None = None  # shown above an item's messages, where they are not one plain chat
    cluster_unit: str
    whole_clusters: bool = False  # a cluster's items are adjacent, and no shard parts them
    headline: Headline
    chance: float  # the trivial score, from which the overview measures
    metrics: list[Metric]
    contrasts: list[Contrast] = []
    claims: list[Claim] = []
    failure_kinds: list[FailureKind] = []  # the first that fits counts
    splits: list[Split]  # in the order that a worker runs them
    modes: list[Mode]
    default_mode: str
    fit_split: str | None = None  # runs first, and supplies the other splits' temperature and threshold
    upload_format: str | None = None  # the import format in which visitors may send their own predictions
    upload_help: str | None = None  # what such a file holds
    training: str | None = None  # the recipe of `prefboard train`: LABEL_TOKEN or BRADLEY_TERRY
    unseen_facet: str | None = None  # training data lacks some of its values, which are then reported apart
    judges_traces: bool = False  # `prefboard judge` can make a funnel of a run's traces
    trace_modes: list[str] = []  # a default submission also runs the first of these that its model can do

    @property
    def key(self) -> str:
        return suite_key(self.name, self.hash)

    @property
    def split_names(self) -> list[str]:
        return [split.name for split in self.splits]

    @property
    def mode_names(self) -> list[str]:
        return [mode.name for mode in self.modes]

    @property
    def all_facets(self) -> list[Facet]:
        return [Facet(name="family", label="Family", values=self.families), *self.facets]

    @property
    def main_modes(self) -> list[str]:
        """The default mode, then the written one that stands in for it where a model gives no probabilities."""
        default = (mode for mode in self.modes if mode.name == self.default_mode)
        return [self.default_mode, *dict.fromkeys(name for mode in default for name in mode.instead.values())]

    def with_modes(self, modes: Iterable[Mode]) -> "SuiteCard":
        """With those of these modes that it lacks."""
        lacking = {mode.name: mode for mode in modes if mode.name not in self.mode_names}
        return self.model_copy(update={"modes": [*self.modes, *lacking.values()]}) if lacking else self

    def check_runnable(self) -> None:
        if self.missing:
            raise NotFoundError(f"The items of {self.name} are not in this store. {self.missing}")
        if self.imported:
            raise NotFoundError(f"{self.name} holds imported results, and no model is run on it. Choose another suite.")

    def chance_on(self, split: str, family: str | None = None) -> float:
        found = self.split(split)
        return found.family_chance.get(family or "", self.chance if found.chance is None else found.chance)

    def split(self, name: str) -> Split:
        return self.splits[self.split_names.index(pick_name(name, self.split_names, f"{self.name} has no split"))]

    def mode(self, name: str | None) -> str:
        return pick_name(name or self.default_mode, self.mode_names, f"{self.name} has no mode")

    def mode_to_run(self, name: str | None) -> str:
        mode = self.mode(name)
        if self.modes[self.mode_names.index(mode)].imported:
            raise NotFoundError(f"The mode '{mode}' holds imported results, and no model is run in it. Choose another.")
        return mode

    def metric(self, name: str) -> Metric:
        return next(metric for metric in self.metrics if metric.name == name)


def suite_key(name: str, suite_hash: str) -> str:
    """Names one edition of a suite."""
    return f"{name}@{suite_hash[:12]}"
