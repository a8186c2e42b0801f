import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_backend.engines.openai_api.replies import Reply
from eval_backend.engines.openai_api.thoughts import read_generation
from eval_backend.engines.protocol import Decoding, GenerationRequest
from submissions.errors import PrefboardError
from tests.eval_backend.engines.openai_api.asking import connect, probe, prompts, reply_to
from tests.support.scripted_openai import Says, ScriptedOpenAI


def test_every_setting_is_sent_except_the_stops():
    with ScriptedOpenAI(thinks=True) as server:
        connect(server).generate(prompts("Hi", seed=2**40 + 5), Decoding(99, 0.6, 0.95, 20, True, ("\n",)))
    (body,) = [call.body for call in server.item_calls]
    assert json.loads(body.pop("generation_config")) == {"do_sample": True, "top_k": 20, "min_p": 0, "num_beams": 1}
    assert body == {
        "model": server.model,
        "messages": [{"role": "user", "content": "Hi"}],
        **{"max_tokens": 99, "temperature": 0.6, "top_p": 0.95, "top_k": 20, "min_p": 0, "seed": 5},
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
    ("says", "text", "cut_off"),
    [
        (Says("B", message={"reasoning": "Hm."}), "<think>Hm.</think>B", False),
        (Says("B", message={"reasoning": None, "reasoning_content": "Hm."}), "<think>Hm.</think>B", False),
        (Says(None, "length", message={"reasoning": "Maybe ANSWER: A"}), "<think>Maybe ANSWER: A", True),
        (Says("", "length", message={"reasoning": "Say </think>A"}), "<think>Say  A", True),
        (Says("I pick", "length", message={"reasoning": "Hm."}), "<think>Hm.</think>I pick", True),
        (Says(None, "length", message={"reasoning": None}), "", True),
        (Says("<think>Maybe A, yet", "length", message={"reasoning": None}), "<think>Maybe A, yet", True),
        (Says("A tempts.</think>B", message={"reasoning": None}), "<think>A tempts.</think>B", False),
        (Says("\n\nB\n\nA", "length", message={"reasoning": "1\n\n2"}), "<think>1\n\n2</think>\n\nB\n\n", False),
        (Says("<think>1\n\n2</think>B\n\nA", message={"reasoning": None}), "<think>1\n\n2</think>B\n\n", False),
        (Says("\n\nB\n\nA", message={"reasoning": None}), "\n\nB\n\n", False),
        (Says("B \ud83d", "length", message={"reasoning": None}), "B \ufffd", True),
    ],
)
def test_thoughts_lead_in_tags_and_stops_wait_for_their_end(says, text, cut_off):
    with ScriptedOpenAI(lambda call: says, thinks=True) as server:
        result = reply_to(connect(server), thinking=True, stop=("\n\n",))
    assert (result.text, result.cut_off, len(server.item_calls)) == (text, cut_off, 1)


def test_a_cut_off_thought_that_the_template_opened_is_not_taken_for_an_answer():
    def sample(call):
        return Says("Easy.</think>4" if call.thinking else "4")

    with ScriptedOpenAI(lambda call: Says("Maybe ANSWER: A", "length"), sample) as server:
        engine = connect(server)
        assert reply_to(engine, thinking=True).text == "<think>Maybe ANSWER: A"
        assert reply_to(engine).text == "Maybe ANSWER: A"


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


WORDS = st.lists(st.sampled_from(["A", " ", "\n", "\n\n", "END", "é"])).map("".join)


@settings(derandomize=True, deadline=None)
@given(WORDS, WORDS, st.sampled_from(["stop", "length"]))
def test_a_thought_reads_the_same_however_it_is_sent_and_no_stop_shortens_it(thought, answer, finish):
    thought, answer = f"So{thought}", f"{answer}."
    messages = [
        {"content": answer, "reasoning": thought},
        {"content": f"<think>{thought}</think>{answer}"},
        {"content": f"{thought}</think>{answer}"},
    ]
    replies = [Reply(choices=[{"message": message, "finish_reason": finish}]) for message in messages]
    (result,) = {read_generation(reply, "none", ("\n\n", "END")) for reply in replies}
    kept_thought, _, kept_answer = result.text.partition("</think>")
    assert kept_thought == f"<think>{thought}" and kept_answer.strip() and answer.startswith(kept_answer)
