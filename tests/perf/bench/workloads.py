"""The requests that are timed: what each benchmark sends when it evaluates a sample of its open suite."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, islice

from eval_backend.benchmarks import get_benchmark
from eval_backend.benchmarks.event import bank
from eval_backend.benchmarks.event.generator import generate_records
from eval_backend.benchmarks.event.items import to_items
from eval_backend.benchmarks.event.records import T0, T2, parse_records
from eval_backend.benchmarks.rpr.items import INFERRED
from eval_backend.engines.protocol import Batch, Decoding, Failure
from eval_backend.running.rounds import Rounds

SEED = 0


@dataclass(frozen=True)
class Work:
    """Label requests, or generation requests and how to decode them."""

    requests: Sequence
    decoding: Decoding | None = None

    def only(self, indices):
        return replace(self, requests=[self.requests[index] for index in indices])


@dataclass(frozen=True)
class Workload:
    title: str
    target: float | None
    benchmark: str
    mode: str
    sample: Callable[[int], list]

    def work(self, scale, new_tokens):
        recorder = Recorder()
        get_benchmark(self.benchmark).evaluate(self.sample(scale), self.mode, Rounds(recorder), lambda share: None)
        (work,) = recorder.works
        if work.decoding is None:
            return work
        # Greedy and with no watch for loops, so that both sides write the same replies.
        budget = min(work.decoding.max_new_tokens, new_tokens)
        # The peer stops only at strings.
        stop = ('")', ")`") if work.decoding.stop_after_call else work.decoding.stop
        return replace(work, decoding=Decoding(budget, stop=stop))


class Recorder:
    """An engine that keeps its requests and answers none."""

    def __init__(self):
        self.settings, self.works = {}, []

    def score_labels(self, requests, progress=None):
        return self.generate(requests, None)

    def generate(self, requests, decoding, progress=None):
        if requests:
            self.works.append(Work(list(requests), decoding))
        return Batch([Failure("error", "Only recorded.")] * len(requests), 0, 0)


@cache
def _event_settings():
    """Records in groups that share a name and small talk: every condition, length and framing. Shuffled."""
    settings = [list(group) for _, group in groupby(generate_records(), key=lambda record: record["seed"])]
    return random.Random(SEED).sample(settings, len(settings))


def _one_framing(records):
    """Two framings share nothing after the opening, so one has the same share of common tokens as both."""
    return [record for record in records if record["setup_frame"] == "requirement"]


def _event_items(records):
    return to_items(parse_records(records, "the sample"))


def matched_events(scale):
    return _event_items([record for setting in _event_settings()[:scale] for record in _one_framing(setting)])


def unmatched_events(scale):
    """As in the official items, each record has a name and small talk of its own."""
    draw = random.Random(SEED)
    records = [r for setting in _event_settings()[:scale] for r in _one_framing(setting) if r["condition"] in (T0, T2)]
    return _event_items([r | {"name": draw.choice(bank.names()), "seed": draw.randrange(10**6)} for r in records])


def lite_events(scale):
    cell = ("requirement", 4)
    records = [r for setting in _event_settings()[:scale] for r in setting if (r["setup_frame"], r["n_turns"]) == cell]
    return _event_items(records)


def clusters_of(benchmark, split, at_least, keep=lambda item: True):
    """Whole clusters, drawn at random until they hold this many items for each scale."""

    def sample(scale):
        items = [item for item in get_benchmark(benchmark).generate()[split] if keep(item)]
        order = list(dict.fromkeys(item.cluster for item in items))
        random.Random(SEED).shuffle(order)
        for count in range(1, len(order) + 1):
            chosen = set(islice(order, count))
            found = [item for item in items if item.cluster in chosen]
            if len(found) >= at_least * scale:
                break
        return found

    return sample


def _needs_no_profile(item):
    return item.facets["condition"] != INFERRED


WORKLOADS = {
    "event": Workload("`event-open`, probe", 5, "event", "probe", matched_events),
    "event-lite": Workload("`event-open` `lite`, probe", None, "event", "probe", lite_events),
    "official": Workload("Items shaped like the official ones, probe", 2.5, "event", "probe", unmatched_events),
    "pev": Workload("`pev-open`, probe", 2.5, "pev", "probe", clusters_of("pev", "test", 14)),
    "rpr": Workload("`rpr-open`, probe", 2.5, "rpr", "probe", clusters_of("rpr", "test", 20, _needs_no_profile)),
    "event-cot": Workload("`event-open`, chain of thought", 3, "event", "cot", lite_events),
    "mpt": Workload("`mpt-open`, full history", 3, "mpt", "full", clusters_of("mpt", "lite", 4)),
}
