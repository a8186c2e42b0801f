import httpx
import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError

from tests.support.serving import serving
from tests.support.small_suites import SMALL_SUITE


@pytest.fixture(scope="module")
def served(filled, tmp_path_factory):
    own = filled.copy(tmp_path_factory.mktemp("served"))
    with serving(own.settings) as url:
        client = Client(url, verbose=False, analytics_enabled=False)
        yield own, client
        client.close()


@pytest.mark.parametrize(
    ("name", "names", "options"),
    [
        ("scores", (), {}),
        ("scores", (), {"split": "test", "mode": "probe", "search": "acme", "max_params": 3}),
        ("compare", ("acme/owl-7b", "acme/wren-1b@a"), {"seed": 2**63 - 1}),
        ("items", ("acme/owl-7b",), {"mode": "cot", "outcome": "wrong", "search": "take", "limit": 20}),
    ],
)
def test_the_api_and_the_command_line_agree(served, cli, name, names, options):
    own, client = served
    flags = [f"--{option.replace('_', '-')}={value}" for option, value in options.items()]
    printed = cli(own.settings, name, *names, "--suite", SMALL_SUITE, *flags, "--json").value
    assert client.predict(*names, suite=SMALL_SUITE, **options, api_name=f"/{name}") == printed
    assert printed


def test_only_the_documented_calls_are_listed(served):
    listed = served[1].view_api(return_format="dict")["named_endpoints"]
    assert set(listed) == {
        "/scores",
        "/overview",
        "/findings",
        "/compare",
        "/items",
        "/submit",
        "/queue",
        "/cancel",
        "/retry",
        "/hide",
    }


def test_the_health_route_and_the_command_line_agree(served, cli):
    own, client = served
    reply = httpx.get(f"{client.src.rstrip('/')}/health")
    assert (reply.status_code, reply.json()["status"]) == (200, "ok")
    assert reply.json().keys() == cli(own.settings, "health", "--json").value.keys()


def test_items_are_paged(served, rows):
    pages = [served[1].predict("acme/owl-7b", SMALL_SUITE, offset=at, api_name="/items") for at in (0, 1000, 2000)]
    assert [item["id"] for page in pages for item in page] == [row.id for row in rows("owl")]


def test_a_submission_joins_the_queue(served, cli, hub):
    own, client = served
    repo = hub.add_model("acme/new")
    submitted = client.predict("acme/new", suites=[SMALL_SUITE], trained_on=["event"], api_name="/submit")
    (entry,) = queue = client.predict(api_name="/queue")
    assert entry.items() >= (submitted | {"revision": repo.sha, "trained_on": ["event"]}).items()
    assert queue == cli(own.settings, "queue", "--json").value
    assert entry["submitted_by"] is None
    assert client.predict(entry["id"], api_name="/cancel")["status"] == "cancelled"


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("scores", {"suite": "nothing"}, "There is no suite"),
        ("scores", {"suite": ["a"]}, "'suite' must be text"),
        ("compare", {"a": "x", "b": "y", "suite": SMALL_SUITE, "seed": 1.5}, "whole number"),
        ("compare", {"a": "acme/owl-7b", "b": "random", "suite": SMALL_SUITE, "seed": 10**30}, "'seed' must be"),
        ("scores", {"suite": SMALL_SUITE, "max_params": 10**400}, "'max_params' must be"),
        ("items", {"a": "acme/owl-7b", "suite": SMALL_SUITE, "offset": -1}, "'offset' must be"),
        ("items", {"a": "acme/owl-7b", "suite": SMALL_SUITE, "limit": 1001}, "1,000 at most"),
        ("submit", {"model": "./a/local/folder"}, "Hub"),
    ],
)
def test_a_refusal_keeps_its_message(served, name, arguments, cause):
    with pytest.raises(AppError, match=cause):
        served[1].predict(**arguments, api_name=f"/{name}")


def test_an_export_is_a_download_whose_permalink_leads_back(served):
    url = served[1].src.rstrip("/")
    reply = httpx.get(f"{url}/board/export?format=json")
    assert (
        reply.headers["content-disposition"]
        == f'attachment; filename="prefboard-{SMALL_SUITE}-test-probe-leaderboard.json"'
    )
    assert reply.json()["permalink"].startswith(f"{url}/?")
    refused = httpx.get(f"{url}/board/export?format=<b>")
    assert (refused.status_code, refused.headers["content-type"]) == (400, "text/plain; charset=utf-8")
