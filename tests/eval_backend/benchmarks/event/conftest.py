import pytest

from submissions.store.folder import Store
from submissions.store.suites import Suites


@pytest.fixture(scope="session")
def open_card(prepared_store):
    return Suites(Store(prepared_store)).get("event-open")


@pytest.fixture(scope="session")
def open_items(prepared_store, open_card):
    return Suites(Store(prepared_store)).items(open_card, "test")


@pytest.fixture(scope="session")
def open_lite(prepared_store, open_card):
    return Suites(Store(prepared_store)).items(open_card, "lite")


@pytest.fixture(scope="session")
def open_records(open_items):
    return [item.data for item in open_items if item.facets["order"] == "gold first"]
