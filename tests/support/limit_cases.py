"""Input past each default limit, work that can be made any size, and a way to run either under a cap on memory.

Each case takes a folder, sets itself up there, and returns the act to be measured. Linux only.
"""

import ctypes
import gzip
import json
import multiprocessing
import re
import resource
import time
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from eval_backend.files.data_files import read_parquet_records
from eval_backend.suites.catalog import add_suite
from eval_backend.suites.importing import import_files, import_upload
from leaderboard import answers
from leaderboard.queries.board import Board
from submissions.errors import PrefboardError
from submissions.queue.planning import plan_tasks
from submissions.queue.requests import Queue
from submissions.queue.submit import submit
from submissions.records.request import PinnedModel, Request
from submissions.store.opening import open_store
from submissions.store.suites import Suites
from tests.support import gated_boards, own_files
from tests.support.boards import assignment_of, model, run_probe, settings_in
from tests.support.published_outputs import write_published
from tests.support.queueing import CPU, GPU
from tests.support.small_suites import SMALL_SUITE, add_small_suite

MEGABYTE = 10**6


class Cost(NamedTuple):
    refusal: str | None
    cpu_seconds: float
    megabytes: float  # the peak above what the process began with


def measured(act, cap_megabytes):
    """In a forked child, which may allocate only `cap_megabytes` more."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child():
        _return_free_memory()
        pa.set_memory_pool(pa.system_memory_pool())  # its own pool has already reserved memory that no cap would see
        resource.setrlimit(resource.RLIMIT_DATA, (_status("VmData") + cap_megabytes * MEGABYTE,) * 2)
        before, began, refusal = _status("VmRSS"), time.process_time(), None
        try:
            act()
        except PrefboardError as error:
            refusal = str(error)
        sender.send(Cost(refusal, time.process_time() - began, (_status("VmHWM") - before) / MEGABYTE))

    process = context.Process(target=child)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # the loopback Hub has threads
        process.start()
    process.join()
    assert process.exitcode == 0, "It crashed, or ran out of memory"
    return receiver.recv()


def _return_free_memory():
    """What setting up left free would be used again unseen."""
    pa.default_memory_pool().release_unused()
    getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak


def _status(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _open(folder):
    settings = settings_in(folder)
    return open_store(settings), settings


def _sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def _written(path, contents):
    path.write_bytes(contents)
    return path


def _parquet(path, column, copies=1, **options):
    with pq.ParquetWriter(
        path, pa.schema({"prompt": column.type}), compression="zstd", store_schema=False, **options
    ) as file:
        for _ in range(copies):
            file.write_table(pa.table({"prompt": column}))
    return path


def _repeated(rows, characters):
    return pa.DictionaryArray.from_arrays(pa.repeat(0, rows), ["x" * characters])


def _adding(benchmark, make_file):
    return lambda folder, hub: partial(add_suite, *_open(folder), benchmark, make_file(folder), "big")


def _importing(format, make_file):
    return lambda folder, hub: partial(import_files, *_open(folder), format, [make_file(folder)])


def _uploading(make_file):
    def case(folder, hub):
        add_suite(*_open(folder), "pev", _pev_file(folder, 3))
        return partial(import_upload, *_open(folder), "pev", [make_file(folder)], "owl", "ada")

    return case


def _submitting(parameters=1000, worker=CPU, earlier=0):
    def case(folder, hub):
        queue = Queue(*_open(folder))
        add_suite(queue.store, queue.settings, "pev", _pev_file(folder, 3))
        queue.announce(worker)
        for number in range(earlier + 1):
            hub.add_model(f"acme/owl-{number}", parameters=parameters)
        for number in range(1, earlier + 1):
            submit(queue, f"acme/owl-{number}", user="ada")
        return partial(submit, queue, "acme/owl-0", user="ada")

    return case


def _pev_file(folder, states):
    lines = (json.dumps(gated_boards._record("test", number)) for number in range(states))
    return _written(folder / "test.jsonl", "\n".join(lines).encode())


OVER_DATA, TOO_DEEP = "over the limit of 1 GB", "more than 64 levels deep"
PAST_DATA = 1000 * MEGABYTE + 1
# By name: the case, and words of its refusal.
PAST_LIMITS = {
    "upload of 50 MB and a byte": (_uploading(lambda f: _sparse(f / "p.json", 50 * MEGABYTE + 1)), "limit of 50 MB"),
    "upload nested 65 deep": (_uploading(lambda f: _written(f / "p.json", b"[" * 65 + b"]" * 65)), TOO_DEEP),
    "upload of 5 million open brackets": (_uploading(lambda f: _written(f / "p.json", b"[" * 5_000_000)), TOO_DEEP),
    "upload of one string with 5 million escapes": (
        _uploading(lambda f: _written(f / "p.json", b'"' + b"\\n" * 5_000_000)),
        "not valid JSON",
    ),
    **{
        f"{name} file of 1 GB and a byte": (
            _adding(benchmark, lambda f, n=name: _sparse(f / f"t.{n}", PAST_DATA)),
            OVER_DATA,
        )
        for benchmark, name in [("event", "json"), ("pev", "jsonl"), ("rpr", "parquet"), ("rpr", "csv")]
    },
    "import of 1 GB and a byte": (_importing("event-outputs", lambda f: _sparse(f / "o.csv", PAST_DATA)), OVER_DATA),
    "999 MB of zeros": (_adding("event", lambda f: _sparse(f / "t.json", 999 * MEGABYTE)), "not UTF-8 text"),
    "gzip file that holds 2 GB": (
        _adding("event", lambda f: _written(f / "t.json", gzip.compress(b" " * MEGABYTE) * 2000)),
        "is compressed",
    ),
    "Parquet file that repeats a text to 10 GB": (
        _adding("rpr", lambda f: _parquet(f / "t.parquet", _repeated(10_000, MEGABYTE))),
        OVER_DATA,
    ),
    "Parquet file that does so inside a list": (
        _adding(
            "rpr",
            lambda f: _parquet(f / "t.parquet", pa.ListArray.from_arrays([0, 10_000], _repeated(10_000, MEGABYTE))),
        ),
        OVER_DATA,
    ),
    "Parquet file that decompresses to 1.1 GB": (
        _adding(
            "rpr",
            lambda f: _parquet(
                f / "t.parquet", pa.array([bytes(MEGABYTE)]), 1100, use_dictionary=False, write_statistics=False
            ),
        ),
        OVER_DATA,
    ),
    **{
        f"250,000 questions as {name}": (_adding("choice", make_file), "limit of 200,000 rows")
        for name, make_file in {
            "CSV": lambda f: _written(f / "t.csv", b"question,A,B,answer\n" + b"Why?,x,y,A\n" * 250_000),
            "JSON Lines": lambda f: _written(f / "t.jsonl", b'{"question": "Why?"}\n' * 250_000),
            "Parquet": lambda f: _parquet(f / "t.parquet", _repeated(250_000, 5)),
        }.items()
    },
    "sixth submission in a day": (_submitting(earlier=5), "5 submissions"),
    "2B and one parameters, with a CPU worker": (_submitting(2 * 10**9 + 1), "take up to 2B"),
    "80B and one parameters, with a GPU worker": (_submitting(80 * 10**9 + 1, GPU), "take up to 80B"),
}
AT_LIMITS = {
    "fifth submission": _submitting(earlier=4),
    "2B parameters": _submitting(2 * 10**9),
    "80B parameters": _submitting(80 * 10**9, GPU),
}


def adding_a_suite(folder, states):
    return partial(add_suite, *_open(folder), "pev", _pev_file(folder, states))


def adding_a_table(folder, rows, benchmark):
    made = own_files.questions(rows) if benchmark == "choice" else own_files.pairs(rows)
    file = own_files.write_table(folder / "mine.csv", made)
    return partial(add_suite, *_open(folder), benchmark, file, "mine")


def reading_parquet(folder, rows):
    texts = pa.array([f"Row {number} of an invented file. " * 40 for number in range(rows)])
    return partial(read_parquet_records, _parquet(folder / "t.parquet", texts), _open(folder)[1])


def uploading(folder, states):
    store, settings = _open(folder)
    card = add_suite(store, settings, "pev", _pev_file(folder, states))
    file = gated_boards.write_predictions(folder / "p.jsonl", Suites(store).items(card, "test"), 0.7)
    return partial(import_upload, store, settings, "pev", [file], "owl", "ada")


def importing(folder, events):
    write_published(folder / "outputs", events)
    return partial(import_files, *_open(folder), "event-outputs", [folder / "outputs"])


def using_the_queue(folder, length):
    store, settings = _open(folder)
    card = add_suite(store, settings, "pev", _pev_file(folder, 3))
    models = [PinnedModel(id=f"acme/owl-{number}", revision="a" * 40) for number in range(length + 1)]
    tasks, writer = plan_tasks([card], [], models[0]), Queue(store, settings)
    for number in range(length):
        writer._write(Request(id=f"{number:012x}", model=models[number], tasks=tasks, submitted_by=f"u{number // 3}"))

    def act():
        queue = Queue(*_open(folder))
        queue.add(models[-1], tasks, [], "ada")
        assert queue.claim(CPU) and len(queue.all()) == length + 1

    return act


def ranking(folder, runs):
    store, settings = _open(folder)
    add_small_suite(store, settings, folder / "suite", events=8)
    assignment = assignment_of(store, split="lite")
    for number in range(runs):
        run_probe(assignment, model(f"acme/owl-{number}", 1), 0.5 + 0.4 * number / runs)

    def act():
        assert len(answers.scores(Board(*_open(folder)), SMALL_SUITE, "lite", None, None, None, [].append)) > runs

    return act
