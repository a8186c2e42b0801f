"""Shared fixtures. Only tests in files named test_real_*.py, or marked `real_hub`, can reach the real Hub."""

import gc
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from submissions.queue.requests import Queue
from submissions.settings import Settings
from submissions.store.folder import Store
from tests.support.fake_hub import FakeHub
from tests.support.sharing import built_once

pytest_plugins = ["tests.support.board_fixtures"]

REFERENCE_DATA = "PREFBOARD_REFERENCE_DATA"
EMPTY_HUB = pytest.StashKey[FakeHub]()


def pytest_configure(config):
    gc.set_threshold(50_000, 20, 20)
    config.addinivalue_line("markers", "real_hub: downloads a real model on purpose")
    for name in [name for name in os.environ if name.upper().startswith("PREFBOARD_") and name != REFERENCE_DATA]:
        del os.environ[name]
    os.environ["PREFBOARD_STARTER"] = "false"  # most tests count on a board that holds only what they put there
    home = tempfile.TemporaryDirectory()
    config.add_cleanup(home.cleanup)
    hub = config.stash[EMPTY_HUB] = FakeHub(home.name).__enter__()
    config.add_cleanup(hub.__exit__)


def pytest_collection_finish():
    """Otherwise the collector goes through all of torch and gradio again and again."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A hook and not a fixture, so that it also covers fixtures of wider scope."""
    if item.path.name.startswith("test_real_") or item.get_closest_marker("real_hub"):
        return (yield)
    with item.config.stash[EMPTY_HUB].in_use():
        return (yield)


@pytest.fixture
def hub(tmp_path_factory):
    with FakeHub(tmp_path_factory.mktemp("hf-home")) as hub, hub.in_use():
        yield hub


@pytest.fixture
def settings(tmp_path):
    return Settings(store=str(tmp_path / "store"), device="cpu", fetch_official=False)


@pytest.fixture
def store(settings):
    return Store(settings.store)


@pytest.fixture
def queue(store, settings):
    return Queue(store, settings)


@pytest.fixture
def small_suite(store, settings, tmp_path):
    """The card of `event-small`, added to `store`: 2 families of 4 events, 96 items in `lite` and 384 in `test`."""
    from tests.support.small_suites import add_small_suite

    return add_small_suite(store, settings, tmp_path / "small-suite")


@pytest.fixture(scope="session")
def prepared_store(tmp_path_factory):
    """The folder of a store with the whole open suites and their baselines. Read it or copy it; never change it."""
    from eval_backend.suites.catalog import prepare_suites

    return built_once(tmp_path_factory, "prepared-store", lambda folder: prepare_suites(Store(folder)) or folder)


@pytest.fixture
def full_store(prepared_store, store):
    """`store`, filled with a copy of the prepared one."""
    shutil.copytree(prepared_store, store.root, dirs_exist_ok=True)
    return store


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get(REFERENCE_DATA)
    if not folder:
        pytest.skip(f"{REFERENCE_DATA} does not name the folder of third-party files")
    return Path(folder)


# These import torch, which takes seconds, so they do it only when asked for.
@pytest.fixture(scope="session")
def chat_model(tmp_path_factory):
    from tests.support.tiny_models import save_chat_model

    return save_chat_model(tmp_path_factory.mktemp("chat"))


@pytest.fixture(scope="session")
def base_model(tmp_path_factory):
    from tests.support.tiny_models import save_base_model

    return save_base_model(tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="session")
def seq2seq_model(tmp_path_factory):
    from tests.support.tiny_models import save_seq2seq_model

    return save_seq2seq_model(tmp_path_factory.mktemp("seq2seq"))


@pytest.fixture(scope="session")
def decisive_model(tmp_path_factory):
    """The one to give a worker: its label mass is high, and its replies end after a few tokens."""
    from tests.support.decisive_model import save_decisive_model

    return save_decisive_model(tmp_path_factory.mktemp("decisive"))
