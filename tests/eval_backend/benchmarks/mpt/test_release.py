"""Fetching the pinned release, from a loopback server that stands in for GitHub."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from eval_backend.benchmarks.mpt import BENCHMARK
from eval_backend.benchmarks.mpt.release import RELEASE
from eval_backend.suites.catalog import add_suite
from eval_backend.suites.downloads import download_dataset
from eval_backend.suites.fetching import OfficialFetcher
from submissions.errors import PrefboardError
from submissions.hashing import file_digest
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from tests.support.event_files import store_contents
from tests.support.mpt_files import USERS, sample_files, write_files


@pytest.fixture
def folder(tmp_path):
    return write_files(tmp_path / "github" / RELEASE.repository / RELEASE.commit)


@pytest.fixture
def pin(folder, monkeypatch):
    def pin():
        hashes = {name: file_digest(folder / name) for name in sample_files()}
        monkeypatch.setattr(BENCHMARK, "release", RELEASE._replace(files=hashes))

    pin()
    return pin


@pytest.fixture
def served(settings, tmp_path, pin):
    """Settings that point at the server."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "github")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield settings.model_copy(update={"github_url": f"http://127.0.0.1:{server.server_port}/"})
        server.shutdown()


def refusal(store, settings, **changes):
    before = store_contents(store)
    with pytest.raises(PrefboardError) as caught:
        add_suite(store, settings.model_copy(update=changes), "mpt")
    assert store_contents(store) == before
    return str(caught.value)


def test_a_starting_board_fetches_the_same_suite_as_a_local_copy(store, served, folder):
    fetcher = OfficialFetcher(store, served)
    assert any("`prefboard suites add mpt` where GitHub can be reached" in notice for notice in fetcher.notices())
    fetcher.fetch()
    card = Suites(store).get("mpt")
    assert (card.official, card.source) == (True, f"{RELEASE.repository} at {RELEASE.commit}")
    assert Suites(store).items(card, "test")[0].data == BENCHMARK.load(folder, served)["test"][0].data
    assert not any("official mpt suite" in notice for notice in fetcher.notices())
    assert any(run.manifest.kind == "reported" and run.manifest.suite_key == card.key for run in Runs(store).all())


def test_a_public_board_does_not_republish_it_unasked(store, served):
    fetcher = OfficialFetcher(store, served.model_copy(update={"public": True}))
    fetcher.fetch()
    assert any("official mpt suite" in notice and "states no licence" in notice for notice in fetcher.notices())


def test_each_failure_gives_its_cause_and_the_cure(store, served, folder, hub, monkeypatch):
    assert "larger than PREFBOARD_MAX_DATA_MEGABYTES" in refusal(store, served, max_data_megabytes=0.0001)
    (folder / USERS).write_text("[]")
    assert "another SHA-256" in refusal(store, served)
    (folder / USERS).unlink()
    assert "(HTTP 404). Run `prefboard suites add mpt`" in refusal(store, served)
    hub.outage = "stalled"
    assert "(timed out)" in refusal(store, served, github_url=hub.url, hub_timeout_seconds=0.1)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "HF_HUB_OFFLINE is set" in refusal(store, served)


def test_a_wrong_file_is_named_without_a_local_path(store, served, folder, pin):
    (folder / USERS).write_text("[3]")
    pin()
    assert refusal(store, served).startswith(f"{RELEASE.repository}/{USERS}, record 1")


def test_a_hub_dataset_can_be_pinned_too(hub, settings, folder):
    first = hub.add_dataset("acme/users", folder).sha
    (folder / USERS).write_text("[]")
    hub.add_dataset("acme/users", folder)
    fetched, commit = download_dataset("acme/users", [USERS], settings, print, first)
    assert commit == first and "ann" in (fetched / USERS).read_text()
    with pytest.raises(PrefboardError, match="no longer has the pinned commit"):
        download_dataset("acme/users", [USERS], settings, print, "f" * 40)
