import logging
import traceback
from base64 import b64encode

import pytest

from eval_backend.engines.openai_api.endpoint import Endpoint
from eval_backend.engines.openai_api.engine import OpenAIEngine
from submissions.errors import PrefboardError
from tests.eval_backend.engines.openai_api.asking import connect, reply_to
from tests.support.scripted_openai import Fails, Says, ScriptedOpenAI

KEY, USER, PASSWORD, SIGNATURE = "k9Qz/7wLm+2xVt5Rb8", "operator7", "pw4Hn6Tc1Y", "s3Gd8Jf0Ue"
BASIC = b64encode(f"{USER}:{PASSWORD}".encode()).decode()


@pytest.mark.parametrize("in_url", [False, True])
def test_nothing_that_the_server_echoes_is_kept(in_url, caplog):
    caplog.set_level(logging.DEBUG)
    for name in ("openai", "httpx2", "httpcore2"):
        caplog.set_level(logging.DEBUG, name)

    def echo(call):
        sent = f"{call.headers['authorization']} {call.path}" + (f" {USER}:{PASSWORD}" if in_url else "")
        if call.question == "reply":
            return Says(sent, message={"reasoning": sent})
        noisy = f"{sent} at {call.headers['host']}, cut to {call.headers['authorization'][:18]}..."
        return Fails(int(call.question), noisy, {"x-request-id": sent})

    with ScriptedOpenAI(echo) as server:
        url = server.url.replace("//", f"//{USER}:{PASSWORD}@" if in_url else "//") + f"?sig={SIGNATURE}"
        engine = OpenAIEngine(server.model, url, api_key=None if in_url else KEY, max_retries=0)
        kept = [repr(reply_to(engine, question)) for question in ("reply", "400")]
        for status in ("200", "401", "402", "404", "429", "500", "503"):
            with pytest.raises(PrefboardError) as raised:
                reply_to(engine, status)
            assert raised.value.__context__ is None
            kept += traceback.format_exception(raised.value)
    assert server.calls[0].headers["authorization"] == (f"Basic {BASIC}" if in_url else f"Bearer {KEY}")
    assert server.calls[0].path.endswith(f"?sig={SIGNATURE}") and "HTTP Request" in caplog.text
    everything = " ".join([*kept, repr(engine.settings), repr(engine.diagnostics), caplog.text])
    assert [secret for secret in (KEY, USER, PASSWORD, SIGNATURE, BASIC) if secret[:8] in everything] == []
    assert "127.0.0.1" not in everything


def test_short_and_starred_secrets_are_hidden_in_messages():
    endpoint = Endpoint("http://localhost/v1?t=x7", "abc")
    assert endpoint.clean_message("Bad key 'abc' or ab***z in /v1?t=x7") == "Bad key [hidden] or [hidden] in [hidden]"


@pytest.mark.parametrize("key", ["A", "EMPTY", "anything"])
def test_a_placeholder_key_leaves_replies_as_they_are(key):
    with ScriptedOpenAI(lambda call: Says("EMPTY or anything. ANSWER: A")) as server:
        assert reply_to(connect(server, api_key=key)).text == "EMPTY or anything. ANSWER: A"


def test_credentials_in_the_environment_are_not_sent(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    with ScriptedOpenAI() as server:
        connect(server)
    assert "authorization" not in server.calls[0].headers and KEY not in repr(server.calls)


def test_a_redirect_is_not_followed():
    with ScriptedOpenAI() as other:
        moved = Fails(307, headers={"location": f"{other.url}/chat/completions"})
        with ScriptedOpenAI(sample=lambda call: moved) as server, pytest.raises(PrefboardError, match="HTTP 307"):
            connect(server)
    assert not other.calls


def test_settings_tell_servers_apart_and_survive_a_new_key():
    with ScriptedOpenAI(model="/srv/weights/owl.gguf") as one, ScriptedOpenAI(model=one.model) as other:
        settings = connect(one).settings
        assert settings == OpenAIEngine(one.model, f" {one.url}/chat/completions/?v=2", api_key=f"{KEY}\n").settings
        assert settings["server"] != connect(other).settings["server"]
    assert settings["served_model"] == "owl.gguf"


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("", None),
        ("localhost:8000/v1", None),
        (f"http://localhost:{PASSWORD}/v1", None),
        (f"ftp://{USER}:{PASSWORD}@localhost", None),
        (f"http://{USER}:{PASSWORD}@localhost", KEY),
        ("http://localhost", f"{PASSWORD}\n{KEY}"),
    ],
)
def test_a_bad_address_or_key_is_refused_without_being_quoted(url, key):
    with pytest.raises(PrefboardError) as raised:
        Endpoint(url, key)
    assert PASSWORD not in "".join(traceback.format_exception(raised.value))
