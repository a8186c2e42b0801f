"""A real Chromium on loopback. Every test also fails on a script error, a dialog or a request to another host."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from eval_backend.running.runner import Runner
from tests.browser.serving import serving
from tests.browser.visitor import DESKTOP, Visitor
from tests.support.boards import assignment_of, model
from tests.support.fake_hub import FakeHub
from tests.support.scripted_engine import ScriptedEngine

PATIENCE_MS = 90_000
QUIET = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"),
    *("--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
]


# Not for the session: while Playwright runs, no other test can start an event loop in this thread.
@pytest.fixture(scope="module")
def context():
    installed = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=installed, args=QUIET)
        context = browser.new_context(viewport=DESKTOP, permissions=["clipboard-read", "clipboard-write"])
        context.set_default_timeout(PATIENCE_MS)
        yield context
        browser.close()


@pytest.fixture
def new_visitor(context):
    visitors = []

    def arrive(url):
        visitors.append(Visitor(context.new_page(), url))
        return visitors[-1]

    yield arrive
    faults = [fault for visitor in visitors for fault in visitor.faults]
    for visitor in visitors:
        visitor.page.close()
    assert not faults


@pytest.fixture(scope="session")
def shown(tmp_path_factory, filled, prepared_store):
    """The invented runs of `fill_board`, the open suites, and `calibrated`, a run on `pev-open`."""
    filled = filled.copy(tmp_path_factory.mktemp("shown"))
    shutil.copytree(prepared_store, filled.store.root, dirs_exist_ok=True)
    for split in ("val", "lite"):
        assignment = assignment_of(filled.store, "pev-open", split)
        filled.runs["calibrated"] = Runner(model("acme/owl-7b", 7), ScriptedEngine(), len(assignment.items)).run(
            assignment
        )
    return filled


@pytest.fixture(scope="session")
def board_hub(tmp_path_factory):
    with FakeHub(tmp_path_factory.mktemp("board-hub")) as hub:
        yield hub


@pytest.fixture(scope="session")
def board_url(shown, board_hub):
    """One board with no worker, which all tests share. A test may add to its store, but only under names of its own."""
    with serving(shown.store, board_hub, "--no-worker") as served:
        yield served.url


@pytest.fixture
def visitor(new_visitor, board_url):
    return new_visitor(board_url)
