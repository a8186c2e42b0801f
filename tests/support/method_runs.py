"""Runs a method on a few items of any benchmark, with no store."""

from functools import cache

from eval_backend.benchmarks import get_benchmark
from eval_backend.benchmarks.event import generator as events
from eval_backend.benchmarks.event.items import items_of
from eval_backend.benchmarks.mpt import generator as mpt
from eval_backend.benchmarks.mpt.loading import splits_of
from eval_backend.methods import applying
from eval_backend.methods.finding import find_method
from eval_backend.running.rounds import Rounds
from submissions.settings import Settings
from tests.support.scripted_memory import WordEmbedder


@cache
def few_items(benchmark):
    if benchmark == "mpt":
        files, users = mpt.generate_files(mpt.SEED), "data/1229_dev_6.json"
        return splits_of(files | {users: files[users][:3]})["test"]
    if benchmark == "event":
        records = [r for r in events.generate_records() if (r["n_turns"], r["realization"]) == (4, 0)]
        return items_of(records[:40])
    items = get_benchmark(benchmark).generate()["lite"]
    clusters = list(dict.fromkeys(item.cluster for item in items))[:3]
    return [item for item in items if item.cluster in clusters]


def apply(method, benchmark, mode, engine, items=None, system=None, **settings):
    """The rows, and the usage of answering."""
    found = find_method(method, Settings(**settings), system)
    rounds = Rounds(engine, open_embedder=WordEmbedder)
    asked = few_items(benchmark) if items is None else items
    return applying.evaluate(get_benchmark(benchmark), found, asked, mode, rounds, lambda share: None)


def sent(row):
    return "\n".join(message["content"] for message in row.extra["messages"])


def steps(row):
    return [tuple(step) for panel in row.panels if panel.title == "What the method did" for step in panel.rows]
