"""Which repositories can be a store, public or private."""

import pytest

from submissions.errors import PrefboardError
from submissions.settings import Settings
from submissions.store.layout import MARKER
from submissions.store.runs import RUN, Runs
from submissions.store.suites import Suites
from tests.support.queueing import CPU, model_runs, run_next
from tests.support.scripted_engine import ScriptedEngine, favouring
from tests.support.sites import add, add_gated_suite, files_in

PRIVATE = "acme/board-private"


def add_gated(queue, site):
    return add_gated_suite(queue, site.folder)


@pytest.mark.parametrize(
    ("location", "message"),
    [
        *((text, "names no dataset") for text in ("hf://acme/board", "hf://datasets/acme", "hf://datasets/acme/..")),
        ("hf://datasets/acme/board@dev", "names no dataset"),
        ("hf://datasets/acme/bored", "does not exist, or is closed.*HF_TOKEN"),
    ],
)
def test_a_wrong_location_is_named(empty_site, location, message):
    with pytest.raises(PrefboardError, match=message):
        empty_site.queue(store=location)


def test_a_repository_of_other_files_is_left_alone(empty_site):
    empty_site.dataset.change({"train.csv": b"a,b"})
    with pytest.raises(PrefboardError, match="holds other files"):
        empty_site.queue()
    assert empty_site.hub.calls.keys() == {"info", "tree"}


def test_an_empty_repository_becomes_a_store_with_its_first_write(empty_site):
    empty_site.dataset.change({"README.md": b"Ours"})
    store = empty_site.queue(store="HF://datasets/Acme/Board/").store
    store.keep_up()
    assert empty_site.commits == 2
    store.write(store.root / "notes" / "one.json", CPU)
    files = empty_site.dataset.files
    assert empty_site.commits == 3 and files["README.md"] == b"Ours" and files[MARKER] == b'{"format": 1}'


def test_large_files_and_long_listings_arrive_and_are_fetched_once(site):
    site.dataset.lfs, site.hub.page_size = True, 2
    worker = site.queue("a")
    add(worker), run_next(worker), worker.store.send()
    assert site.hub.calls["lfs"] and files_in(site.queue("b").store.root) == files_in(worker.store.root)
    site.dataset.squash()
    site.hub.calls.clear()
    site.queue("a"), site.queue("b")
    assert "resolve" not in site.hub.calls and add(worker, "wren")


def test_a_token_that_may_only_read(site):
    site.dataset.writable = False
    queue = site.queue()
    with pytest.raises(PrefboardError, match=r"refused a commit \(HTTP 403.*a token that may write"):
        add(queue)
    assert queue.all() == []


def test_a_mirror_outlives_a_repository_that_was_emptied(site):
    root = site.queue().store.root
    before = files_in(root)
    site.hub.create("acme/board")
    with pytest.raises(PrefboardError, match="may be the last copy"):
        site.queue()
    assert files_in(root) == before


def test_the_lease_and_the_pace_of_commits_follow_each_other():
    on_hub = {"store": "hf://datasets/acme/board"}
    cases = [on_hub, on_hub | {"hub_commit_seconds": 100}, on_hub | {"lease_seconds": 30}]
    assert [(s.lease_seconds, s.commit_seconds) for s in (Settings(**case) for case in cases)] == [
        *((1800, 600), (300, 100), (30, 10))
    ]
    assert Settings().lease_seconds == 60


@pytest.mark.parametrize("public_store", ["folder", "hub"])
def test_a_public_repository_is_refused_as_the_private_store(site, public_store):
    open_to_all = site.hub.create(PRIVATE)
    place = {"store": str(site.folder / "public")} if public_store == "folder" else {}
    with pytest.raises(PrefboardError, match="is a public repository"):
        add_gated(site.queue(private_store=f"hf://datasets/{PRIVATE}", **place), site)
    assert len(open_to_all.history) == 1 and site.commits == 2


def test_the_public_store_is_refused_as_its_own_private_one(site):
    site.dataset.private = True
    with pytest.raises(PrefboardError, match="is the public one"):
        site.queue(private_store="hf://datasets/Acme/board").store.holding(True)


def test_nothing_more_goes_to_a_private_store_that_was_made_public(site):
    private, queue = site.hub.create(PRIVATE, private=True), site.queue()
    queue.store.holding(True)
    private.private = False
    with pytest.raises(PrefboardError, match="is a public repository"):
        add_gated(queue, site)
    assert len(private.history) == 1 and site.commits == 2


def test_without_the_private_store_scores_are_read_and_gated_data_is_refused(site):
    site.hub.create(PRIVATE, private=True)
    card = add_gated(site.queue("operator"), site)
    del site.hub.datasets[PRIVATE]
    reader, commits = site.queue("reader"), site.commits
    runs = Runs(reader.store)
    assert not Suites(reader.store).has_items(card) and runs.all() and not any(map(runs.has_rows, runs.all()))
    with pytest.raises(PrefboardError, match=f"{PRIVATE} does not exist.*PREFBOARD_PRIVATE_STORE"):
        add_gated(reader, site)
    assert site.commits == commits and reader.store.stale_since() is None


def test_public_totals_are_those_of_the_private_rows_that_were_kept(site):
    private = site.hub.create(PRIVATE, private=True)
    first, second = site.queue("a"), site.queue("b")
    add_gated(first, site)
    request = add(first, suite="pev", split="test")
    run_next(second, ScriptedEngine(lambda request: favouring(0, request)))
    # Another worker's copy reaches the private store, and that worker dies before its totals go out.
    (run,) = model_runs(Runs(second.store))
    theirs = run.model_copy(update={"summary": run.summary.model_copy(update={"score": 0.125})})
    folder = second.store.holding(True).root / "runs" / run.id
    files = {f"runs/{run.id}/{name}": content for name, content in files_in(folder).items()}
    private.change(files | {f"runs/{run.id}/{RUN}": theirs.model_dump_json().encode()})
    second.store.send()
    board = site.queue("c")
    assert model_runs(Runs(board.store)) == [theirs] and board.get(request.id).status == "finished"
