"""Where a suite's data comes from: a path, its publisher, or a data set on the Hub that the operator names."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from eval_backend.benchmarks import benchmark_names, get_benchmark, working_benchmarks
from eval_backend.benchmarks.protocol import Benchmark, HasOpenSuite, HasPublishedSets, HasRelease, HubData, Release
from eval_backend.files.tables import TABLES, one_table
from eval_backend.suites.downloads import download_dataset, download_release
from submissions.errors import InputError, PrefboardError, pick_name
from submissions.settings import Settings

_ON_HUB = re.compile(
    r"(?P<scheme>hf://datasets/|https://huggingface\.co/datasets/)?(?P<dataset>\w[\w.-]*/\w[\w.-]*)(?:/(?P<inside>.*))?"
)


@dataclass(frozen=True)
class Offer:
    """What `suites add NAME` means: a benchmark's format, and the publisher's data if it has any."""

    name: str
    benchmark: Benchmark
    home: HubData | Release | None

    @property
    def host(self) -> str:
        return "GitHub" if isinstance(self.home, Release) else "the Hub"

    @property
    def repository(self) -> str | None:
        return self.home.repository if isinstance(self.home, Release) else self.home and self.home.dataset

    @property
    def how_to_add(self) -> str:
        commit = f" at commit {self.home.commit[:7]}" if isinstance(self.home, Release) else ""
        cure = (
            f"Run `prefboard suites add {self.name}` where {self.host} can be reached, "
            f"or add `--from PATH` with a copy of {self.repository or 'the data'}{commit}."
        )
        return f"{self.benchmark.access} {cure}" if self.benchmark.access else cure


class Files(NamedTuple):
    path: Path
    source: str  # for the card
    shown_as: str | None = None  # in errors, since visitors have no business knowing where a download is

    def worded(self, message: str) -> str:
        return message.replace(str(self.path), self.shown_as) if self.shown_as else message


def offer_of(benchmark: Benchmark) -> Offer:
    return Offer(
        benchmark.name, benchmark, benchmark.release if isinstance(benchmark, HasRelease) else benchmark.hub_data
    )


def published_sets() -> dict[str, Offer]:
    return {
        name: Offer(name, benchmark, home)
        for benchmark in working_benchmarks().values()
        if isinstance(benchmark, HasPublishedSets)
        for name, home in benchmark.published_sets.items()
    }


def find_offer(given: str) -> Offer:
    names = benchmark_names()
    sets = {} if given.strip().casefold() in names else published_sets()
    name = pick_name(given, [*names, *sets], "There is no benchmark")
    return sets.get(name) or offer_of(get_benchmark(name))


@contextmanager
def files_of(
    offer: Offer, given: Path | str | None, settings: Settings, report: Callable[[str], None]
) -> Iterator[Files]:
    on_hub = None if given is None or isinstance(offer.benchmark, HasOpenSuite) else _hub_reference(str(given))
    if given is not None and on_hub is None:
        yield Files(Path(given).expanduser(), f"a local copy ({Path(given).name})")
        return
    if on_hub is None and offer.home is None:
        raise InputError(f"{offer.name} has no data on the Hub. Give its files with --from PATH.")
    with TemporaryDirectory() as scratch:
        try:
            if on_hub:
                files = _table_on_hub(on_hub, Path(scratch), settings, report)
            elif isinstance(offer.home, Release):
                download_release(offer.home, Path(scratch), settings, report)
                files = Files(Path(scratch), f"{offer.repository} at {offer.home.commit}", offer.repository)
            elif hub := offer.home:
                folder, commit = download_dataset(hub.dataset, hub.files, settings, report, hub.revision)
                files = Files(folder, f"{hub.dataset} at {commit}", hub.dataset)
        except PrefboardError as error:
            cure = offer.how_to_add if on_hub is None else "" if on_hub["scheme"] else "Nor is that a path here."
            raise PrefboardError(f"{error} {cure}".strip()) from None
        yield files


def _hub_reference(given: str) -> re.Match[str] | None:
    """A bare ORG/NAME is one only if it cannot be a file that was misspelt."""
    found = _ON_HUB.fullmatch(given.strip())
    local = (
        found and not found["scheme"] and (Path(given).parts[0] in (".", "..") or Path(Path(given).parts[0]).exists())
    )
    return None if local or (found and not found["scheme"] and given.lower().endswith(TABLES)) else found


def _table_on_hub(reference: re.Match[str], scratch: Path, settings: Settings, report: Callable[[str], None]) -> Files:
    dataset, inside, chosen = reference["dataset"], (reference["inside"] or "").strip("/"), list[str]()

    def choose(names: list[str]) -> list[str]:
        chosen.extend(one_table(names, "/".join(filter(None, (dataset, inside)))))
        return chosen

    folder, commit = download_dataset(
        dataset, [inside, f"{inside}/*"] if inside else ["*"], settings, report, None, choose
    )
    # The cache may hold other files of that commit.
    for name in chosen:
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).symlink_to(folder / name)
    return Files(scratch, f"{dataset} at {commit}", dataset)
