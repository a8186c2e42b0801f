import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_backend.engines.openai_api import connection
from eval_backend.engines.openai_api.backoff import seconds_to_wait
from eval_backend.engines.openai_api.engine import OpenAIEngine
from eval_backend.engines.protocol import BatchUnfinished, Decoding
from submissions.errors import PrefboardError
from tests.eval_backend.engines.openai_api.asking import connect, prompts, reply_to
from tests.support.scripted_openai import Fails, Says, ScriptedOpenAI

NOW = datetime(2030, 1, 1, tzinfo=UTC)


class Abandoned(Exception):
    pass


@pytest.fixture
def waits(monkeypatch):
    """Records the waits between retries in place of sitting through them."""
    asked = []
    monkeypatch.setattr(connection, "seconds_to_wait", lambda *given: asked.append(seconds_to_wait(*given)) or 0)
    return asked


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "250", "retry-after": "9"}, 0.25),
        ({"retry-after-ms": "soon", "retry-after": "9"}, 9),
        ({"retry-after": "0"}, 0),
        ({"retry-after": "Tue, 01 Jan 2030 00:00:42 GMT"}, 42),
        ({"retry-after": "Tue Jan  1 00:00:42 2030"}, 42),
        ({"retry-after": "86400"}, 120),
    ],
)
def test_the_wait_is_the_one_asked_for_up_to_a_cap(headers, seconds):
    assert seconds_to_wait(headers, 0, NOW) == seconds


@pytest.mark.parametrize("value", ["", "nan", "-3", "later", "Mon, 01 Jan 2001 00:00:00 GMT"])
def test_the_wait_doubles_without_a_usable_header(value):
    assert 4 <= seconds_to_wait({"retry-after": value}, 3, NOW) <= 5


@settings(derandomize=True, deadline=None)
@given(st.text() | st.floats().map(str), st.text() | st.floats().map(str), st.integers(0, 5000))
def test_any_header_gives_a_bounded_wait(milliseconds, after, retries):
    assert 0 <= seconds_to_wait({"retry-after-ms": milliseconds, "retry-after": after}, retries, NOW) <= 120


def test_passing_faults_are_retried_after_the_wait_asked_for(waits):
    faults = [Fails(429, headers={"Retry-After": "7"}), Fails(503), Fails(0), Fails(200, raw="<html>"), Says("ok")]
    with ScriptedOpenAI(lambda call: faults.pop(0)) as server:
        assert reply_to(connect(server)).text == "ok"
    assert len(waits) == 4 and waits[:2] == [7, 0.001]


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (Fails(400, "This model's maximum context length is 512 tokens."), "too_long"),
        (Fails(400, raw='{"error": {"message": "Too much.", "code": "context_length_exceeded"}}'), "too_long"),
        (Fails(400, "Flagged."), "error"),
        (Fails(200, raw='{"error": {"code": 400, "message": "Over the context length."}}'), "too_long"),
        (Says("Half a rep", "content_filter"), "error"),
    ],
)
def test_a_fault_of_one_item_spares_the_rest(waits, fault, kind):
    with ScriptedOpenAI(lambda call: fault if call.question == "bad" else Says(call.question)) as server:
        first, bad, last = connect(server, max_retries=1).generate(prompts("1", "bad", "3"), Decoding(8)).results
    assert (first.text, bad.kind, last.text) == ("1", kind, "3")


@pytest.mark.parametrize(
    "fault", [Fails(500), Fails(200, raw='{"choices": []}'), Says("Half a rep", "abort"), Says(None, None)]
)
def test_a_crash_on_one_item_is_no_result_unless_the_operator_says_so(waits, fault):
    with ScriptedOpenAI(lambda call: fault if call.question == "bad" else Says(call.question)) as server:
        with pytest.raises(BatchUnfinished, match="SERVER_CRASH_IS_ERROR") as raised:
            connect(server, max_retries=1).generate(prompts("1", "bad", "3"), Decoding(8))
        failure = reply_to(connect(server, max_retries=1, crash_is_error=True), "bad")
    assert {at: batch.results[0].text for at, batch in raised.value.answered.items()} == {0: "1", 2: "3"}
    assert failure.kind == "error" and "keeps crashing" in failure.reason


def test_a_crash_during_the_handshake_changes_no_setting():
    def sample(call):
        return Fails(500) if len(server.calls) == crash_at else Says("4")

    with ScriptedOpenAI(sample=sample) as server:
        crash_at = None
        settings, asked = connect(server).settings, len(server.calls)
        for crash_at in range(1, asked + 1):  # noqa: B007 (read by `sample`)
            server.calls.clear()
            with suppress(PrefboardError):
                assert connect(server, max_retries=0).settings == settings


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Fails(401), "Check the API key"),
        (Fails(404), "Check the model's name"),
        (Fails(402, "Insufficient credits."), "asks for payment .HTTP 402: Insufficient credits"),
        (Fails(429, raw='{"error": {"code": "insufficient_quota"}}'), "asks for payment"),
        (Fails(200, raw='{"error": {"code": 402, "message": "No credit."}}'), "asks for payment"),
        (Fails(200, raw='{"error": {"code": 502, "message": "Provider down."}}'), "after 2 retries .HTTP 502"),
        (Fails(429), "after 2 retries .HTTP 429"),
        (Fails(503), "after 2 retries .HTTP 503"),
        (Fails(0), "Check that it is running"),
        (Fails(500), "whatever the item .HTTP 500"),
        (Fails(400, "No credit left."), "whatever the item .HTTP 400: No credit left"),
        (Fails(400, "max_tokens exceeds the context length."), "whatever the item"),
        (Fails(200, raw="<html>Sign in</html>"), "not a chat completion"),
    ],
)
def test_an_outage_raises_and_stops_the_batch(waits, fault, cause):
    with ScriptedOpenAI() as server:
        engine = connect(server, max_retries=2, concurrency=2)
        server.script = server.sample = lambda call: fault
        with pytest.raises(PrefboardError, match=cause):
            engine.generate(prompts(*map(str, range(50))), Decoding(8))
    assert {call.question for call in server.item_calls} <= {"0", "1"}


@pytest.mark.parametrize("status", [400, 500])
def test_an_outage_that_ends_just_after_the_retries_costs_no_item(status):
    answers = [Fails(status), Says("ok")]
    with ScriptedOpenAI(lambda call: answers.pop(0)) as server:
        assert reply_to(connect(server, max_retries=0)).text == "ok"


def test_a_wrong_key_model_or_path_is_named_at_the_start():
    with ScriptedOpenAI(api_key="right") as server:
        with pytest.raises(PrefboardError, match="Check the API key"):
            connect(server, api_key="wrong")
        with pytest.raises(PrefboardError, match="does not serve 'owl'"):
            OpenAIEngine("owl", server.url, api_key="right")
        with pytest.raises(PrefboardError, match="ends in /v1"):
            OpenAIEngine(server.model, server.url.removesuffix("/v1"), api_key="right")
    assert len(server.calls) == 3


def test_a_silent_server_times_out():
    with ScriptedOpenAI(lambda call: server.closing.wait() and Says()) as server:
        engine = connect(server, timeout_seconds=2, max_retries=0)
        with pytest.raises(PrefboardError, match="no reply in 2 s"):
            reply_to(engine)


def test_concurrency_is_reached_and_never_passed_and_order_is_kept():
    together, seats, shares = threading.Barrier(3, timeout=20), threading.Semaphore(3), []

    def script(call):
        if not seats.acquire(blocking=False):
            return Fails(401)
        together.wait()
        seats.release()
        return Says(call.question)

    questions = list(map(str, range(12)))
    with ScriptedOpenAI(script) as server:
        batch = connect(server, concurrency=3).generate(prompts(*questions), Decoding(8), shares.append)
    assert [result.text for result in batch.results] == questions
    assert shares == sorted(shares) and shares[-1] == 1
    assert batch.prompt_tokens == batch.computed_tokens == 12 * 4


@pytest.mark.parametrize("hangs", [True, False])
def test_progress_is_called_while_nothing_arrives_and_can_abandon_the_batch(hangs):
    def script(call):
        return server.closing.wait() and Says() if hangs else Fails(429, headers={"retry-after": "120"})

    def progress(share):
        if len(server.item_calls) == 2:
            raise Abandoned(share)

    with ScriptedOpenAI(script) as server, pytest.raises(Abandoned, match=r"^0\.0$"):
        connect(server, concurrency=2).generate(prompts(*"abcdef"), Decoding(8), progress)
    assert len(server.item_calls) == 2


def test_it_works_inside_an_event_loop_and_on_an_empty_batch():
    async def run():
        return connect(server).generate([], Decoding(8), lambda share: None)

    with ScriptedOpenAI() as server, ThreadPoolExecutor() as pool:
        assert pool.submit(asyncio.run, run()).result().results == []
