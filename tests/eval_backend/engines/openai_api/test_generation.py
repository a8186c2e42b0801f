import json

import pytest

from eval_backend.engines.protocol import Decoding, GenerationRequest
from submissions.errors import PrefboardError
from tests.eval_backend.engines.openai_api.asking import connect, probe, prompts, reply_to
from tests.support.scripted_openai import Says, ScriptedOpenAI

CALL = 'Book(n="2")'


@pytest.fixture(scope="module")
def thinker():
    with ScriptedOpenAI(sample=lambda call: Says("4", message={"reasoning": "Easy." * call.thinking})) as server:
        yield server, connect(server)


def test_every_setting_is_sent_except_the_stops():
    with ScriptedOpenAI(thinks=True) as server:
        connect(server).generate(prompts("Hi", seed=2**40 + 5), Decoding(99, 0.6, 0.95, 20, True, stop=("\n",)))
    (body,) = [call.body for call in server.item_calls]
    assert json.loads(body.pop("generation_config")) == {"do_sample": True, "top_k": 20, "min_p": 0, "num_beams": 1}
    assert body == {
        "model": server.model,
        "messages": [{"role": "user", "content": "Hi"}],
        **{"max_tokens": 99 + 4096, "temperature": 0.6, "top_p": 0.95, "top_k": 20, "min_p": 0, "seed": 5},
        **{"frequency_penalty": 0, "presence_penalty": 0, "repetition_penalty": 1, "repeat_penalty": 1},
        "chat_template_kwargs": {"enable_thinking": True, "thinking": True},
    }


def test_refused_parameters_are_left_out_and_recorded_before_the_first_batch():
    with ScriptedOpenAI(refuses=("top_k", "chat_template_kwargs", "max_tokens", "continue_final_message")) as server:
        engine = connect(server)
        before = dict(engine.settings)
        assert reply_to(engine).text == "ANSWER: A"
        assert engine.score_labels([probe()]).results[0].logprobs
        assert before == engine.settings == connect(server, concurrency=1).settings
    assert before["refused_parameters"] == "add_generation_prompt, chat_template_kwargs, continue_final_message, top_k"
    assert before["token_limit"] == "max_completion_tokens"
    assert server.item_calls[0].body["max_completion_tokens"] == 32 and server.item_calls[0].body["seed"] == 7


@pytest.mark.parametrize(
    ("says", "thought", "text", "cut_off"),
    [
        (Says("B", message={"reasoning": "Hm."}), "Hm.", "B", False),
        (Says("B", message={"reasoning_content": "Hm."}), "Hm.", "B", False),
        (Says(None, "length", message={"reasoning": "Maybe ANSWER: A"}), "Maybe ANSWER: A", "", True),
        (Says("I pick", "length", message={"reasoning": "Hm."}), "Hm.", "I pick", True),
        (Says(None, "length"), "", "", True),
        (Says("<think>Maybe A, yet", "length"), "Maybe A, yet", "", True),
        (Says("A tempts.</think>B"), "A tempts.", "B", False),
        (Says("B\n\nA", "length", message={"reasoning": "1\n\n2"}), "1\n\n2", "B", False),
        (Says("<think>1\n\n2</think>B\n\nA"), "1\n\n2", "B", False),
        (Says("B \ud83d", "length"), "", "B \ufffd", True),
    ],
)
def test_a_thought_is_kept_apart_and_stops_wait_for_its_end(thinker, says, thought, text, cut_off):
    server, engine = thinker
    server.script, server.calls = lambda call: says, []
    result = reply_to(engine, thinking=True, stop=("\n\n",))
    assert (result.thought, result.text.strip(), result.cut_off, len(server.calls)) == (thought, text, cut_off, 1)


@pytest.mark.parametrize(
    ("message", "place"),
    [
        ({"content": [{"type": "thinking", "thinking": "Or A?"}, {"type": "text", "text": CALL}]}, "content parts"),
        ({"content": None, "reasoning_content": CALL}, "reasoning field"),
        (
            {"content": None, "tool_calls": [{"function": {"name": "Book", "arguments": '{"n": "2"}'}}]},
            "tool_calls field",
        ),
    ],
)
def test_a_reply_is_read_wherever_the_server_puts_it(thinker, message, place):
    server, engine = thinker
    server.script = lambda call: Says(message=message)
    result = reply_to(engine)
    assert [call[:2] for call in result.calls] == [("Book", (("n", "2"),))]
    assert (result.read_from, result.cut_off) == (place, False)


@pytest.mark.parametrize(
    ("says", "style"),
    [
        (Says("4", message={"reasoning": "Easy."}), "own-field"),
        (Says(message={"content": [{"type": "thinking", "thinking": "Easy."}, {"text": "4"}]}), "own-field"),
        (Says("<think>Easy.</think>4"), "in-tags"),
        (Says("[THINK]Easy.[/THINK]4"), "in-tags"),
        (Says("Easy.</think>4"), "opened-by-template"),
        (Says("4", usage={"completion_tokens_details": {"reasoning_tokens": 9}}), "hidden"),
        (Says("4", usage={"total_tokens": 200}), "hidden"),
        (Says("", "length"), "hidden"),
        (Says(None, message={"reasoning": "4"}), "none"),
    ],
)
def test_the_handshake_sees_how_a_model_thinks(says, style):
    with ScriptedOpenAI(sample=lambda call: says) as server:
        assert connect(server).settings["thought_when_off"] == style


def test_a_cut_off_thought_that_the_template_opened_is_not_taken_for_an_answer():
    def sample(call):
        return Says("Easy.</think>4" if call.thinking else "4")

    with ScriptedOpenAI(lambda call: Says("Maybe ANSWER: A", "length"), sample) as server:
        engine = connect(server)
        thinking, plain = reply_to(engine, thinking=True), reply_to(engine)
    assert (thinking.thought, thinking.text) == (plain.text, plain.thought) == ("Maybe ANSWER: A", "")


@pytest.mark.parametrize("content", ["4", "<think>\n\n</think>4"])
def test_thinking_is_refused_where_no_thought_shows(content):
    with ScriptedOpenAI(sample=lambda call: Says(content)) as server, pytest.raises(PrefboardError, match="no thought"):
        reply_to(connect(server), thinking=True)
    assert not server.item_calls


@pytest.mark.parametrize("prefill", ["continued", "echoed"])
def test_the_text_never_repeats_the_prefill(prefill):
    with ScriptedOpenAI(lambda call: Says(" B"), prefill=prefill) as server:
        (result,) = connect(server).generate([GenerationRequest(probe().messages, 0)], Decoding(8)).results
    assert result.text == " B"
