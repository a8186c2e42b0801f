import threading

import pytest

from eval_backend.suites.catalog import add_suite
from eval_backend.suites.fetching import OfficialFetcher
from submissions.store.suites import Suites
from tests.support.event_files import SAMPLE, sample_records, store_contents, write_records

DATASET = "Znreza/event-to-preference-inference"


@pytest.fixture
def folder(tmp_path):
    write_records(tmp_path / "dataset" / "items" / "items.json", sample_records())
    write_records(tmp_path / "dataset" / "items" / "items_single_token.json", [])
    return tmp_path / "dataset"


def event_notices(fetcher):
    return [notice for notice in fetcher.notices() if notice.startswith("The official event suite is not here yet.")]


def notice_after_failing(store, settings, **changes):
    before = store_contents(store)
    fetcher = OfficialFetcher(store, settings.model_copy(update=changes))
    fetcher.fetch()
    assert store_contents(store) == before
    (notice,) = event_notices(fetcher)
    return notice


def test_the_hub_gives_the_same_suite_as_a_local_copy(hub, store, settings, folder):
    repo = hub.add_dataset(DATASET, folder)
    fetcher = OfficialFetcher(store, settings)
    fetcher.fetch()
    card = Suites(store).get("event")
    assert (card.official, card.source, card.split_names) == (True, f"{DATASET} at {repo.sha}", ["lite", "test"])
    assert card.hash == add_suite(store, settings, "event", folder, "local").hash
    assert {path.split("/resolve/")[1] for path in hub.paths if "/resolve/" in path} == {f"{repo.sha}/items/items.json"}
    assert event_notices(fetcher) == []


def test_a_suite_that_is_there_is_not_fetched(hub, store, settings, folder):
    hub.add_dataset(DATASET, folder)
    add_suite(store, settings, "event", SAMPLE)
    OfficialFetcher(store, settings).fetch()
    assert not any("/resolve/" in path for path in hub.paths)


@pytest.mark.parametrize("wanted", [True, False])
def test_fetching_in_the_background_is_a_setting(hub, store, settings, folder, wanted):
    hub.add_dataset(DATASET, folder)
    fetcher = OfficialFetcher(store, settings.model_copy(update={"fetch_official": wanted}))
    assert "prefboard suites add event" in event_notices(fetcher)[0]
    fetcher.start()
    for thread in threading.enumerate():
        if thread.name == "official-data":
            thread.join()
    assert ("event" in Suites(store).named(), bool(hub.paths)) == (wanted, wanted)


@pytest.mark.parametrize(("outage", "cause"), [(503, "HTTP 503)"), ("down", ""), ("stalled", "timed out)")])
def test_an_unreachable_hub_gives_the_cause_and_the_cure(hub, store, settings, folder, outage, cause):
    hub.add_dataset(DATASET, folder)
    hub.outage = outage
    notice = notice_after_failing(store, settings, hub_timeout_seconds=0.3 if outage == "stalled" else 15)
    assert f"could not be fetched from the Hub ({cause}" in notice
    assert "prefboard suites add event" in notice and "--from PATH" in notice
    hub.outage = None
    assert add_suite(store, settings, "event").official


def test_a_gated_dataset_says_how_to_get_in(hub, store, settings, folder):
    hub.add_dataset(DATASET, folder, gated=True)
    assert "is gated: accept its terms" in notice_after_failing(store, settings)


def test_a_file_that_has_moved_is_named(hub, store, settings, folder):
    hub.add_dataset(DATASET, folder / "items")
    assert "no longer has items/items.json" in notice_after_failing(store, settings)


def test_a_file_over_the_limit_is_not_downloaded(hub, store, settings, folder):
    hub.add_dataset(DATASET, folder)
    assert "PREFBOARD_MAX_DATA_MEGABYTES" in notice_after_failing(store, settings, max_data_megabytes=0.001)
    assert not any("/resolve/" in path for path in hub.paths)


def test_a_wrong_file_is_named_without_showing_visitors_a_local_path(hub, store, settings, folder):
    write_records(folder / "items" / "items.json", [{**sample_records()[0], "n_turns": "four"}])
    hub.add_dataset(DATASET, folder)
    notice = notice_after_failing(store, settings)
    assert f"{DATASET}/items/items.json, record 1 " in notice and "field 'n_turns'" in notice
    assert str(hub.home) not in notice
