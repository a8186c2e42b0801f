import pytest

from tests.support.sites import site_of


@pytest.fixture
def empty_site(tmp_path):
    with site_of("hub", tmp_path) as site:
        yield site


@pytest.fixture
def site(empty_site):
    return empty_site.with_tiny_suite()
