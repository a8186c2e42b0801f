"""What a benchmark supplies. Storing, sharding, statistics and pages are the same for all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import pyarrow as pa

from eval_backend.engines.protocol import Chat, Progress
from eval_backend.judges.task import JudgeTask
from eval_backend.running.rounds import Rounds
from submissions.records.run import Calibration, Flag, Manifest, Provenance, Summary, Usage
from submissions.records.suite import Split, SuiteCard
from submissions.settings import Settings
from submissions.store.tables import Item, Row

# In the order that a worker runs them.
Splits = Mapping[str, Sequence[Item]]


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
    hub_data: HubData | None
    access: str | None  # for gated data, how to get it. Its suites are then private, but for the open one
    baselines: Sequence[Baseline]

    def load(self, path: Path, settings: Settings) -> Splits:
        """Reads the official format: a copy of the publisher's folder, or one file, which becomes `test`."""

    def recipe(self) -> str:
        """Changes whenever the open suite's items or card do."""

    def generate(self) -> Splits:
        """The open suite."""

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


@runtime_checkable
class HasReportedResults(Protocol):
    """A benchmark whose published totals show on its official suite, with or without the data."""

    def reported(self) -> Sequence[Reported]: ...

    def describe_without_data(self, **identity: Any) -> SuiteCard:
        """The official card, from published counts. `identity` is as for `describe`, and also holds `missing`."""


@runtime_checkable
class HasRelease(Protocol):
    release: Release


@runtime_checkable
class HasFreshItems(Protocol):
    def generate_fresh(self, seed: int) -> Sequence[Item]:
        """Items of the same kind and number as the open suite's `test`, drawn with another seed."""


def describe_split(name: str, description: str, items: Sequence[Item]) -> Split:
    return Split(name=name, description=description, n_items=len(items), n_clusters=len({i.cluster for i in items}))
