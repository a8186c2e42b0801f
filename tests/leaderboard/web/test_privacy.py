"""A gated suite's text, labels and per-item results reach no visitor, by any route."""

import json
import re

import httpx
import pyarrow.parquet as pq
import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError

from eval_backend.engines.protocol import Failure
from leaderboard.downloads import export_table
from leaderboard.queries.board import Board
from leaderboard.queries.small_groups import MIN_GATED_ITEMS
from leaderboard.tables.export import FORMATS
from leaderboard.tabs import TABS
from leaderboard.web.rendering import render_page
from submissions.errors import PrefboardError
from submissions.queue.requests import Queue
from submissions.queue.submit import submit
from submissions.store.runs import Runs
from tests.support.board_reading import BOARD_URL, SERVER_FAILURE, exported, query, random_addresses
from tests.support.gated_boards import GATED_SUITE, SECRET
from tests.support.queueing import run_next
from tests.support.scripted_engine import ScriptedEngine
from tests.support.serving import serving

ITEM = "test/1/pick_option"
LEAK = re.compile(rf"{SECRET}|(test|val)(/|%2F)\d+(/|%2F)", re.IGNORECASE)


@pytest.fixture(scope="module")
def visitors(gated):
    return Board(gated.store, gated.settings, for_visitors=True)


@pytest.fixture(scope="module")
def public(gated):
    with serving(gated.settings, public=True) as url, httpx.Client(base_url=url) as web:
        client = Client(url, verbose=False, analytics_enabled=False)
        yield web, client
        client.close()


def stored_text(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    return "".join(str(pq.read_table(f).to_pylist()) if f.suffix == ".parquet" else f.read_text() for f in files)


def test_the_operator_sees_everything(gated, cli):
    page = render_page(Board(gated.store, gated.settings), query(tab="items", run=gated.runs["generate"].id, item=ITEM))
    printed = cli(gated.settings, "items", gated.runs["generate"].id, "--suite", GATED_SUITE, "--json").out
    for part in ("state", "instructions", "option", "description", "reply"):
        assert SECRET + part in page
        assert SECRET + part in printed


def test_the_public_store_holds_no_text_and_no_rows(gated):
    assert SECRET in stored_text(gated.store.holding(True).root)
    assert SECRET not in stored_text(gated.store.root)
    assert {file.name for file in gated.store.root.rglob("*.parquet")} == {"score.parquet"}


def test_no_page_or_export_names_an_item(visitors):
    """What a visitor typed may come back to them, and so is taken out first."""
    formats, shown = list(FORMATS), 0
    for number, address in enumerate(random_addresses(visitors, GATED_SUITE, 250, item=[ITEM], row=[ITEM])):
        texts = [render_page(visitors, address)]
        try:
            texts.append(export_table(visitors, f"{address}&format={formats[number % 4]}", BOARD_URL).text)
            shown += 1
        except PrefboardError as error:
            texts.append(str(error))
        text = "".join(texts)
        assert SERVER_FAILURE not in text, address
        assert SECRET not in text, address
        assert LEAK.search(address) or not LEAK.search(text), address
        assert 'data-column="gold"' not in text
    assert shown > 50


@pytest.mark.parametrize(
    ("name", "true", "false"),
    [("search", f"{SECRET}state", "zqabsentstate"), ("item", ITEM, "test/0/no_question"), ("row", ITEM, "test/0/none")],
)
def test_a_right_guess_gets_the_answer_that_a_wrong_one_does(public, gated, name, true, false):
    def answer(path, tab, guess):
        reply = public[0].get(f"/board/{path}?{query(tab=tab, run=gated.runs['generate'].id, **{name: guess})}")
        return reply.status_code, reply.text.replace(guess, "").replace(guess.replace("/", "%2F"), "")

    for tab in TABS:
        for path in ("page", "export"):
            assert answer(path, tab, true) == answer(path, tab, false), (path, tab)


def test_no_group_is_small_enough_to_give_an_item_away(gated, visitors):
    operator = Board(gated.store, gated.settings)
    for params in ({"tab": "breakdown", "rows": "variant", "across": "family"}, {"tab": "calibration"}):
        sizes = [
            min(row["n_items"] for row in exported(board, run=gated.runs["owl"].id, **params)["rows"])
            for board in (operator, visitors)
        ]
        assert sizes[0] < MIN_GATED_ITEMS <= sizes[1]


def test_the_api_gives_aggregates_only(public, gated):
    client = public[1]
    scores = client.predict(GATED_SUITE, api_name="/scores")
    assert sum(row["rank_low"] is not None for row in scores) == 4
    answers = [scores, client.predict("acme/owl-7b", "oracle", GATED_SUITE, api_name="/compare")]
    assert not LEAK.search(json.dumps([*answers, client.predict(api_name="/queue")]))
    for name in ("acme/owl-7b", "oracle", gated.runs["generate"].id):
        for options in ({}, {"limit": 0}, {"outcome": "wrong"}, {"search": SECRET}):
            with pytest.raises(AppError, match="pev is gated"):
                client.predict(name, GATED_SUITE, **options, api_name="/items")


def test_gradios_own_routes_serve_nothing_of_the_private_store(public, gated):
    web, private = public[0], gated.store.holding(True).root
    for path in ("/", "/config", "/gradio_api/info", "/gradio_api/openapi.json"):
        text = web.get(path).text
        assert not LEAK.search(text)
        assert str(private) not in text
    for file in (Runs(gated.store).rows_path(gated.runs["owl"]), next(private.glob("suites/*/test.parquet"))):
        for route in ("/gradio_api/file=", "/gradio_api/file/", "/static/", "/assets/"):
            assert not web.get(f"{route}{file}", follow_redirects=False).content.startswith(b"PAR1")
        assert web.get(f"/gradio_api/file={file}").status_code == 403


@pytest.mark.parametrize("crashes", [True, False])
def test_a_failure_that_quotes_a_prompt_stays_out_of_the_queue(gated, hub, tmp_path, crashes):
    def quoting(request):
        if crashes:
            raise ValueError(request.messages[0].content)
        return Failure("error", request.messages[0].content)

    own = gated.copy(tmp_path)
    queue = Queue(own.store, own.settings)
    hub.add_model("acme/broken")
    submit(queue, "acme/broken", suites=[GATED_SUITE])
    assert run_next(queue, ScriptedEngine(score=quoting)).status == "failed"
    assert SECRET not in render_page(Board(own.store, own.settings, for_visitors=True), "tab=queue")
    assert SECRET not in stored_text(own.store.root)
