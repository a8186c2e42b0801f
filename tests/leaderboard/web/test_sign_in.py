"""A real server and real clients, with the Hub and its OpenID provider on loopback."""

import itertools
import logging
from contextlib import closing
from types import SimpleNamespace

import httpx
import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError

from leaderboard.queries.board import Board
from leaderboard.web.sign_in import caller, check_operator, may_have_operator
from submissions.errors import PrefboardError
from submissions.queue.item_notes import ItemNotes
from submissions.queue.requests import Queue
from submissions.store.runs import Runs
from tests.support.boards import assignment_of
from tests.support.gated_boards import GATED_SUITE, write_predictions
from tests.support.hosting_hub import HostingHub, space_environment
from tests.support.small_suites import add_small_suite
from tests.support.spaces import Browser, on_a_space

PANEL = "Cancel, retry or hide"
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def running(gated, tmp_path_factory):
    own = gated.copy(tmp_path_factory.mktemp("space"))
    with (
        HostingHub(tmp_path_factory.mktemp("hf-home")) as hub,
        on_a_space(own.settings, space_environment(hub), operators=("Olga",), submissions_per_day=2) as url,
        closing(Client(url, verbose=False, analytics_enabled=False)) as client,
    ):
        yield SimpleNamespace(hub=hub, url=url, client=client, own=own, queue=Queue(own.store, own.settings))


@pytest.fixture
def space(running, monkeypatch):
    with running.hub.in_use(), monkeypatch.context() as patch:
        # The board has a token of its own, which must never stand in for a caller's.
        for name, value in {**space_environment(running.hub), "HF_TOKEN": running.hub.token_of("olga")}.items():
            patch.setenv(name, value)
        yield running


def new_model(space):
    return space.hub.add_model(f"acme/model-{next(NUMBERS)}").id


def call(space, token, name, *arguments, **named):
    space.client.oauth_token = token
    return space.client.predict(*arguments, **named, api_name=f"/{name}")


def test_the_form_needs_a_sign_in_and_the_queue_names_who_submitted(space):
    model, browser = new_model(space), Browser(space.url).open_submit_tab()
    form = "Submit model", model, "", [GATED_SUITE], [], [], None
    assert "Sign in with Hugging Face first" in browser.press(*form)
    assert f"Queued {model}" in browser.sign_in(space.hub, "vera").press(*form)
    assert [request.submitted_by for request in space.queue.all() if request.model.id == model] == ["vera"]
    assert "UTC by vera" in browser.http.get("/board/page?tab=queue").text


def test_a_report_needs_a_sign_in_and_an_item_that_is_shown_and_stays_private(space, tmp_path):
    card, browser = add_small_suite(space.own.store, space.own.settings, tmp_path), Browser(space.url)
    note = {"suite": card.key, "split": "lite", "item": card.about.example_item, "text": "zqnote"}
    assert "Sign in with Hugging Face first" in browser.report_item(**note)
    browser.sign_in(space.hub, "nina")
    refused = {
        "has no item": {"item": "x"},
        "needs a suite": {"text": 7},
        "is gated": {"suite": "pev", "split": "test"},
    }
    for message, change in refused.items():
        assert message in browser.report_item(**note | change)
    answers = [browser.report_item(**note) for _ in range(3)]
    assert "has your note" in answers[1] and "limit of 2 reports" in answers[2]
    assert [each.user for each in ItemNotes(space.own.store).all()] == ["nina"] * 2
    assert "zqnote" not in browser.http.get(f"/board/page?tab=failures&suite={card.name}").text


def test_a_token_names_its_owner_within_the_quota_and_is_kept_nowhere(space, caplog):
    token = space.hub.token_of("tom", role="read")
    with caplog.at_level(logging.DEBUG):
        ids = [call(space, token, "submit", new_model(space))["id"] for _ in range(2)]
        with pytest.raises(AppError, match="tom has reached this board's limit of 2 submissions"):
            call(space, token, "submit", new_model(space))
    assert [space.queue.get(id).submitted_by for id in ids] == ["tom", "tom"]
    assert token not in caplog.text
    assert not [path for path in space.own.store.root.rglob("*.json") if token in path.read_text()]


def test_any_other_token_is_refused_without_being_quoted(space):
    before, organisation = space.queue.all(), space.hub.token_of("lab", kind="org")
    unknown = "not the token of a Hugging Face user"
    for token, cause in {
        None: "Sign in",
        " ": unknown,
        "hf_é\nx": unknown,
        "hf_old": unknown,
        organisation: unknown,
    }.items():
        with pytest.raises(AppError, match=cause) as refusal:
            call(space, token, "submit", new_model(space))
        assert "hf_" not in str(refusal.value)
    space.hub.outage = 503
    with pytest.raises(AppError, match=r"unreachable \(HTTP 503\), so your token could not be checked"):
        call(space, space.hub.token_of("tim"), "submit", "acme/any")
    space.hub.outage = None
    assert space.queue.all() == before


def test_an_upload_carries_the_signed_in_name_and_has_a_quota(space, tmp_path):
    file = write_predictions(tmp_path / "mine.jsonl", assignment_of(space.own.store, GATED_SUITE).items, 1)
    browser = Browser(space.url).open_submit_tab()

    def send(model):
        outcome = browser.press("Upload predictions", GATED_SUITE, model, "somebody else", browser.upload(file))
        assert not browser.uploaded.exists()
        return outcome

    assert "Sign in with Hugging Face first" in send("zero")
    browser.sign_in(space.hub, "ulla")
    assert "self-reported" in send("one") and "self-reported" in send("two")
    assert "limit of 2 uploaded files a day" in send("three")
    uploads = {run.manifest.model: by for run in Runs(space.own.store).all() if (by := run.manifest.uploaded_by)}
    assert uploads == {"one": "ulla", "two": "ulla"}


def test_only_a_named_operator_changes_an_entry_through_the_api(space):
    owner, operator = space.hub.token_of("sam"), space.hub.token_of("olga")
    id = call(space, owner, "submit", new_model(space))["id"]
    for name in ("cancel", "retry", "hide"):
        for token, cause in {None: "Sign in", owner: "sam is not one of them"}.items():
            with pytest.raises(AppError, match=cause):
                call(space, token, name, id)
    assert [call(space, operator, name, id)["status"] for name in ("cancel", "retry")] == ["cancelled", "pending"]
    assert call(space, operator, "hide", id)["hidden"]
    assert id not in [entry["id"] for entry in call(space, None, "queue")]
    assert not call(space, operator, "hide", id, undo=True)["hidden"]


def test_only_a_named_operator_changes_or_sees_a_hidden_entry_on_the_page(space):
    model = new_model(space)
    id = call(space, space.hub.token_of("sue"), "submit", model)["id"]
    visitor, operator = (Browser(space.url).sign_in(space.hub, user) for user in ("sue", "olga"))
    assert "is now cancelled and hidden" in operator.press("Hide", id)
    assert f"{model} · {id} · hidden" in operator.press(PANEL)

    refusal = visitor.press("Show again", id)
    assert "sue is not one of them" in refusal and space.queue.get(id).hidden
    pages = [visitor.http.get(f"/board/page?tab=queue{more}").text for more in ("", f"&request={id}")]
    assert "An operator has hidden this entry" in pages[1]
    assert not [text for text in (*pages, refusal, visitor.press(PANEL)) if model in text]


def test_the_sign_in_adds_nothing_to_the_listed_calls(space):
    listed = httpx.get(f"{space.url}/gradio_api/info").json()["named_endpoints"]
    assert {name for name, call in listed.items() if call.get("oauth_token")} == {
        "/submit",
        "/cancel",
        "/retry",
        "/hide",
    }
    assert not [name for name in listed if "login" in name]
    assert [entry["parameter_name"] for entry in listed["/hide"]["parameters"]] == ["id", "undo"]


@pytest.mark.parametrize("missing", ["SYSTEM", "SPACE_ID", "OAUTH_CLIENT_ID", "OPENID_PROVIDER_URL"])
def test_a_space_without_its_sign_in_refuses_everyone(space, missing):
    board = Board(space.own.store, space.own.settings.model_copy(update={"public": False, "operators": ("olga",)}))
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(missing)
        assert not may_have_operator(board)
        with pytest.raises(PrefboardError, match="This Space has no sign-in"):
            caller(board.settings, None, SimpleNamespace(token=space.hub.token_of("olga")))
        with pytest.raises(PrefboardError, match="This Space has no sign-in"):
            check_operator(board, SimpleNamespace(username="olga"))


def test_off_a_space_anyone_submits_and_only_a_board_without_visitors_takes_changes(store, settings, monkeypatch):
    for name in ("SYSTEM", "SPACE_ID"):
        monkeypatch.delenv(name, raising=False)
    assert caller(settings, None, SimpleNamespace(token="hf_unread")) is None
    check_operator(Board(store, settings), None)
    public = Board(store, settings, for_visitors=True)
    assert not may_have_operator(public)
    with pytest.raises(PrefboardError, match="This board has no sign-in"):
        check_operator(public, None)
