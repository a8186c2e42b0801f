"""What a benchmark supplies. Storing, sharding, statistics and pages are the same for all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import pyarrow as pa

from eval_backend.engines.protocol import Chat, Message, Progress
from eval_backend.judges.task import JudgeTask
from eval_backend.methods.question import History
from eval_backend.running.rounds import Rounds
from submissions.records.run import Calibration, Flag, Manifest, Provenance, Summary, Usage
from submissions.records.suite import Mode, Split, SuiteCard
from submissions.settings import Settings
from submissions.store.tables import Item, Row

# In the order that a worker runs them.
Splits = Mapping[str, Sequence[Item]]


class StoredSplits(dict[str, Sequence[Item]]):
    """Splits read back from a store, to describe them again. Only their card knows of the files that they came from."""

    def __init__(self, splits: Splits, card: SuiteCard) -> None:
        super().__init__(splits)
        self.card = card


class PlayedItems(list[Item]):
    """A split that one baseline after another answers, so that they can share what they work out of each item."""

    def __init__(self, items: Sequence[Item]) -> None:
        super().__init__(items)
        self._known: dict[Callable[[Item], Any], list[Any]] = {}

    def worked_out(self, work_out: Callable[[Item], Any]) -> list[Any]:
        if work_out not in self._known:
            self._known[work_out] = list(map(work_out, self))
        return self._known[work_out]


@dataclass(frozen=True)
class Baseline:
    """A trivial rule. It is shown in every mode and needs no worker."""

    name: str
    description: str
    answer: Callable[[Sequence[Item]], list[Row]]  # may skip items; with no row at all, it is not published
    null_check: bool = False  # tests the scoring, and is no shortcut to beat


class HubData(NamedTuple):
    """Where the publisher's files are."""

    dataset: str
    files: tuple[str, ...]
    revision: str | None = None  # a commit to keep to; otherwise the newest


class Release(NamedTuple):
    """The publisher's files, where they are on GitHub and not on the Hub."""

    repository: str
    commit: str
    files: Mapping[str, str]  # each path's SHA-256
    states_licence: bool = True  # without one, a public board does not fetch it unasked


class Assessment(NamedTuple):
    """The card's metrics that have no `where` or `gap`, and any flags."""

    metrics: dict[str, float | None]
    flags: list[Flag]
    fitted: Calibration | None = None  # on the card's fit split; other splits get it back in their manifest


class Reported(NamedTuple):
    """A publication's totals for one model."""

    model: str
    split: str
    summary: Summary
    provenance: Provenance


class Benchmark(Protocol):
    name: str
    edition: int  # raised with any change to items, keys or headline, since it orders the editions of its suites
    hub_data: HubData | None
    access: str | None  # for gated data, how to get it. Its suites are then private, but for the open one
    baselines: Sequence[Baseline]

    def load(self, path: Path, settings: Settings) -> Splits:
        """Reads the official format: a copy of the publisher's folder, or one file, which becomes `test`."""

    def describe(self, splits: Splits, **identity: Any) -> SuiteCard:
        """The card. `identity` holds its name, benchmark, hash, official, private, source and recipe."""

    def chat(self, item: Item, mode: str) -> Chat:
        """Where the chat depends on earlier rounds, a blank stands for that part, and the row keeps what was sent."""

    def decoding(self, mode: str) -> dict[str, str]:
        """For the manifest: all besides the chats that shapes this mode's rows, such as sampling and the parser."""

    def evaluate(self, items: Sequence[Item], mode: str, engine: Rounds, progress: Progress) -> tuple[list[Row], Usage]:
        """One shard's rows, in the order of its items."""

    def assess(self, manifest: Manifest, items: Sequence[Item], rows: pa.Table) -> Assessment:
        """Called once, at publication, with a row for each of the items."""

    def judge_task(self, manifest: Manifest, items: Sequence[Item], rows: Sequence[Row]) -> JudgeTask:
        """What a judge is asked about this run, which has a row for each of the items. It may refuse."""


MEMBERS = (*Benchmark.__annotations__, *(name for name in vars(Benchmark) if not name.startswith("_")))


@runtime_checkable
class HasOpenSuite(Protocol):
    """Without one, a benchmark is a format for the operator's own data."""

    def recipe(self) -> str:
        """Marks a suite as generated. It changes with whatever shapes the items from outside the benchmark's folder."""

    def generate(self) -> Splits: ...


@runtime_checkable
class HasPublishedSets(Protocol):
    # Data sets in its format, by the name that `suites add` knows each by. None is fetched unasked.
    published_sets: Mapping[str, HubData | Release]


@runtime_checkable
class HasWrittenContexts(Protocol):
    def with_contexts(self, splits: Splits, engine: Rounds, writer: str, progress: Progress) -> Splits:
        """The splits, with the contexts that each judge would otherwise write for itself."""


@runtime_checkable
class HasReportedResults(Protocol):
    """A benchmark whose published totals show on its official suite, with or without the data."""

    def reported(self) -> Sequence[Reported]: ...

    def describe_without_data(self, **identity: Any) -> SuiteCard:
        """The official card, from published counts. `identity` is as for `describe`, and also holds `missing`."""


@runtime_checkable
class AsksInRounds(Protocol):
    def earlier_input(self, item: Item) -> object:
        """What earlier rounds show the model, as JSON. A stored row serves another item only if this is equal too."""


@runtime_checkable
class HasHistory(Protocol):
    def history(self, item: Item) -> History:
        """For methods: the user's past and the question, and nothing that the item's chat does not show."""


@runtime_checkable
class HasPlainModes(Protocol):
    # Those that take a method, where the others are methods themselves.
    plain_modes: Sequence[str]


@runtime_checkable
class HasImportFormats(Protocol):
    # By format: `module:function` in the benchmark's folder, which takes an ImportJob and gives an ImportReport.
    import_formats: Mapping[str, str]


@runtime_checkable
class TakesUploads(Protocol):
    # `module:mapping` in the benchmark's folder. For "questions" and "example", a function from an item to its line.
    upload_files: str


@runtime_checkable
class HasPublishedOutputs(Protocol):
    # `module:class` in the benchmark's folder, a PublishedOutputs that is made with a store and the settings.
    published_outputs: str


class PublishedOutputs(Protocol):
    """Other people's per-item results, which a board fetches after the official items."""

    def expect(self) -> None:
        """Called when a fetch begins, ahead of the items."""

    def fetch(self) -> None: ...

    def take_in_items(self, report: Callable[[str], None]) -> None:
        """Called after a suite was added, whose items may give these results their text."""

    def notices(self) -> list[str]:
        """What is still missing, or on its way."""


@runtime_checkable
class HasInstalledModes(Protocol):
    def installed_modes(self) -> Sequence[Mode]:
        """All that this machine can run. A store offers them beside those of its cards, which stay as they are."""


@runtime_checkable
class RereadsReplies(Protocol):
    """A benchmark whose stored runs can be scored again, with no model."""

    def reread(self, items: Sequence[Item], mode: str, rows: Sequence[Row]) -> list[Row]:
        """Each item's stored row, as today's readers and the item's key make it."""

    def reader_settings(self, mode: str) -> dict[str, str]:
        """The part of `decoding` that says how replies are read, and not how they were written."""


@runtime_checkable
class HasRelease(Protocol):
    release: Release


@runtime_checkable
class HasFreshItems(Protocol):
    def generate_fresh(self, seed: int) -> Sequence[Item]:
        """Items of the same kind and number as the open suite's `test`, drawn with another seed."""


@runtime_checkable
class HasTrainingItems(Protocol):
    """They are made when asked for and never stored, so that they are no part of an edition."""

    def generate_training(self, split: str) -> Sequence[Item]:
        """The open suite's `train` or `val`. No user, event or prompt is in two splits."""

    def example(self, item: Item, mode: str) -> Mapping[str, Chat] | None:
        """`prompt` with `completion`, or with `chosen` and `rejected`. None where the item has no clear key."""


@runtime_checkable
class HasLabels(HasTrainingItems, Protocol):
    """What the label-token recipe needs."""

    def chat(self, item: Item, mode: str) -> Chat: ...

    def labels(self, item: Item) -> tuple[str, ...]:
        """What the default mode scores for each of the item's options."""


@runtime_checkable
class LoadsTrainingItems(Protocol):
    def load_training(self, folder: Path, scored: Splits, settings: Settings) -> Splits:
        """The publisher's `train`, and a `val` if `scored` has none, without any state or prompt of `scored`."""


def completed(chat: Chat, answer: str) -> dict[str, Chat]:
    """The example that continues this chat's prefill with the answer."""
    return {"prompt": chat[:-1], "completion": (Message("assistant", chat[-1].content + answer),)}


def describe_split(name: str, description: str, items: Sequence[Item]) -> Split:
    return Split(name=name, description=description, n_items=len(items), n_clusters=len({i.cluster for i in items}))
