"""The quick version of tests/perf/limits.py. Calls are counted where that measures time."""

import cProfile
import json
import os
import sys
import threading
import tracemalloc
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from eval_backend.files.data_files import read_json_values, read_parquet_records
from submissions.errors import PrefboardError
from tests.support import limit_cases
from tests.support.limit_cases import AT_LIMITS, PAST_LIMITS, measured

CAP_MEGABYTES = 100
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads a process's memory from /proc")


@pytest.mark.parametrize("name", PAST_LIMITS)
def test_input_past_a_limit_is_refused_under_a_cap_on_memory(name, tmp_path, hub):
    case, words = PAST_LIMITS[name]
    cost = measured(case(tmp_path, hub), CAP_MEGABYTES)
    assert words in cost.refusal
    assert cost.megabytes < CAP_MEGABYTES


@pytest.mark.parametrize("allocate", [bytearray, pa.allocate_buffer])
def test_the_cap_holds(allocate):
    with pytest.raises(AssertionError, match="out of memory"):
        measured(lambda: allocate(10 * CAP_MEGABYTES * 10**6), CAP_MEGABYTES)


@pytest.mark.parametrize("name", AT_LIMITS)
def test_a_submission_at_a_limit_is_taken(name, tmp_path, hub):
    assert AT_LIMITS[name](tmp_path, hub)().status == "pending"


def test_json_64_deep_is_read(tmp_path, settings):
    (tmp_path / "deep.json").write_text(text := "[" * 64 + '"[[\\"["' + "]" * 64)
    assert read_json_values(tmp_path / "deep.json", settings) == [json.loads(text)]


@pytest.mark.parametrize("options", [{}, {"use_dictionary": False}, {"row_group_size": 2}])
def test_measuring_a_parquet_file_changes_nothing_that_is_read(tmp_path, settings, options):
    records = [{"a": "x", "b": ["y", None], "c": {"d": "z", "e": 1}}, {"a": None, "b": [], "c": None}] * 3
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "t.parquet", **options)
    assert read_parquet_records(tmp_path / "t.parquet", settings) == records


def test_a_pipe_that_never_ends_is_read_only_up_to_the_limit(tmp_path, settings):
    def pour():
        with suppress(BrokenPipeError), (tmp_path / "pipe").open("w") as pipe:
            while True:
                pipe.write("{}\n" * 1000)

    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=pour, daemon=True).start()
    with pytest.raises(PrefboardError, match="over the limit of 2 MB"):
        read_json_values(tmp_path / "pipe", settings.model_copy(update={"max_data_megabytes": 2}))


@pytest.mark.parametrize("work", [limit_cases.adding_a_suite, limit_cases.uploading, limit_cases.using_the_queue])
def test_calls_and_memory_grow_in_step(work, tmp_path_factory):
    def cost(size):
        act = work(tmp_path_factory.mktemp("work"), size)
        tracemalloc.start()
        try:
            with cProfile.Profile() as profile:
                act()
            return sum(entry.callcount for entry in profile.getstats()), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    cost(3)  # what is imported or cached on first use
    for usual, tenfold in zip(cost(6), cost(60), strict=True):
        assert tenfold <= 11 * usual
