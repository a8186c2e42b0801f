import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from eval_backend.suites.catalog import add_suite, missing_official, prepare_suites
from submissions.errors import PrefboardError
from submissions.store.folder import Store
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from tests.support.event_files import SAMPLE, sample_records, store_contents, write_records


@pytest.mark.parametrize("place", ["items/items.json", "items.json"])
def test_a_file_gives_test_and_a_folder_also_gives_lite(store, settings, tmp_path, place):
    file = write_records(tmp_path / "copy" / place, sample_records())
    single = add_suite(store, settings, "event", file, "single")
    whole = add_suite(store, settings, "event", tmp_path / "copy")
    assert [(split.name, split.n_items) for split in single.splits] == [("test", 20)]
    assert [(split.name, split.n_items) for split in whole.splits] == [("lite", 10), ("test", 20)]
    assert (single.official, whole.official) == (False, True)
    assert str(tmp_path) not in single.source + whole.source
    assert len(Runs(store).all()) == 10 * 3 - 1  # on this lite, bag-of-words has one attribute


def test_a_folder_with_nothing_in_the_reference_cell_has_no_lite(store, settings, tmp_path):
    write_records(tmp_path / "copy" / "items.json", sample_records()[5:])
    assert add_suite(store, settings, "event", tmp_path / "copy").split_names == ["test"]


def test_adding_twice_changes_nothing(store, settings, tmp_path):
    card = add_suite(store, settings, "event", SAMPLE)
    before = store_contents(store)
    again = write_records(tmp_path / "again.json", sample_records()[::-1])
    assert add_suite(store, settings, "Event", again, " EVENT ") == card
    assert store_contents(store) == before


def test_adding_at_once_gives_one_suite(store, settings):
    with ThreadPoolExecutor(3) as pool:
        cards = list(pool.map(lambda _: add_suite(Store(store.root), settings, "event", SAMPLE), range(3)))
    assert cards == 3 * Suites(store).current()
    assert len(Runs(store).all()) == 10


def test_other_data_never_replaces_a_suite(store, settings, tmp_path):
    card = add_suite(store, settings, "event", SAMPLE)
    before = store_contents(store)
    records = sample_records()
    records[2]["event_text"] += "!"
    file = write_records(tmp_path / "edited.json", records)
    with pytest.raises(PrefboardError, match=r"already has a suite 'event' with other data.*--name"):
        add_suite(store, settings, "event", file)
    assert store_contents(store) == before
    assert add_suite(store, settings, "event", file, "edited").hash != card.hash


@pytest.mark.parametrize(
    ("benchmark_name", "path", "name", "message"),
    [
        ("evnt", SAMPLE, None, "no benchmark 'evnt'. Choose from: choice, event"),
        ("event", SAMPLE, "../up", "cannot name a suite"),
        ("event", SAMPLE, "Event-Open", "built-in suite"),
        ("event", SAMPLE.parent, None, "has no items/items.json"),
        ("event", SAMPLE.with_name("absent.json"), None, "absent.json cannot be read"),
    ],
)
def test_a_wrong_argument_changes_nothing(store, settings, benchmark_name, path, name, message):
    before = store_contents(store)
    with pytest.raises(PrefboardError, match=message):
        add_suite(store, settings, benchmark_name, path, name)
    assert store_contents(store) == before


@pytest.mark.parametrize("limit", [{"max_data_megabytes": 0.001}, {"max_json_depth": 1}])
def test_a_file_over_a_limit_changes_nothing(store, settings, limit):
    before = store_contents(store)
    with pytest.raises(PrefboardError, match=f"PREFBOARD_{next(iter(limit)).upper()}"):
        add_suite(store, settings.model_copy(update=limit), "event", SAMPLE)
    assert store_contents(store) == before


def test_preparing_again_changes_nothing(full_store):
    before = store_contents(full_store)
    prepare_suites(full_store)
    assert store_contents(full_store) == before
    assert "event" in [benchmark.name for benchmark in missing_official(full_store)]


def test_a_baseline_that_an_interruption_left_out_is_made_again_from_the_store(store, small_suite):
    lost = next(run for run in Runs(store).all() if run.manifest.model == "random")
    shutil.rmtree(store.root / "runs" / lost.id)
    prepare_suites(store, only=small_suite.name)
    assert Runs(store).get(lost.id).summary == lost.summary
    assert Suites(store).current() == [small_suite]
