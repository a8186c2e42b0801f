"""The habits of hosted APIs and of Ollama, as their sources and their users' reports describe them."""

import pytest

from eval_backend.engines.protocol import Decoding, GenerationRequest, Message
from tests.eval_backend.engines.openai_api.asking import connect, probe, prompts, reply_to
from tests.support.scripted_openai import Fails, Says, ScriptedOpenAI

OUT_OF_TOKENS = "Could not finish the message because max_tokens or model output limit was reached."
WINDOW = 400


def serving(answer, **habits):
    """One function answers the items and the handshake alike."""
    return ScriptedOpenAI(answer, answer, **habits)


@pytest.mark.parametrize("neutral_passes", [False, True])
def test_of_temperature_and_top_p_that_are_refused_together_the_temperature_is_kept(neutral_passes):
    def answer(call):
        both = {"temperature", "top_p"} <= set(call.body) and not (neutral_passes and call.body["top_p"] == 1)
        return Fails(400, "Use only one.") if both else Says("B")

    with serving(answer) as server:
        engine = connect(server)
        assert reply_to(engine, temperature=0.6, top_p=0.95, top_k=20).text == "B"
    assert engine.settings["refused_parameters"] == "top_p" and server.item_calls[0].body["temperature"] == 0.6


@pytest.mark.parametrize("spent", [Fails(400, OUT_OF_TOKENS), Fails(400, "Raise the limit."), Says("", "length")])
def test_a_hidden_thought_has_room_in_the_handshake_and_beside_a_small_budget(spent):
    def answer(call):
        usage = {"completion_tokens": 601, "completion_tokens_details": {"reasoning_tokens": 600}}
        return Says("B", usage=usage) if call.body["max_completion_tokens"] > 600 else spent

    with serving(answer, refuses=("max_tokens", "temperature")) as server:
        engine = connect(server)
        reply = reply_to(engine, max_new_tokens=32)
    assert (reply.text, reply.n_tokens, reply.cut_off, len(server.item_calls)) == ("B", 601, False, 1)
    assert (engine.settings["thought_when_off"], engine.settings["refused_parameters"]) == ("hidden", "temperature")


@pytest.mark.parametrize(
    "spent", [Fails(400, OUT_OF_TOKENS), Says("", "length"), Says(None, "length", message={"reasoning": "Hm"})]
)
def test_a_model_that_thinks_only_about_items_is_asked_again_with_room_and_only_once(spent):
    def script(call):
        return Says("B") if call.body["max_tokens"] > 600 and call.question == "hard" else spent

    with ScriptedOpenAI(script) as server:
        hard, endless = connect(server).generate(prompts("hard", "endless"), Decoding(32)).results
    assert (hard.text, endless.cut_off, endless.ends_in_thought, len(server.item_calls)) == ("B", True, True, 4)


def test_a_long_answer_gets_no_share_of_the_thoughts_budget():
    with ScriptedOpenAI(lambda call: Says("Well, now", "length")) as server:
        assert reply_to(connect(server), max_new_tokens=2).cut_off
    assert [call.body["max_tokens"] for call in server.item_calls] == [2]


def test_the_thoughts_budget_shrinks_to_what_the_window_has_room_for():
    def answer(call):
        return Fails(400, "Over the context length.") if call.body["max_tokens"] > 2000 else Says("<think>Hm.</think>B")

    with serving(answer) as server:
        assert reply_to(connect(server), max_new_tokens=32).text == "B"
    assert server.item_calls[-1].body["max_tokens"] == 32 + 1024


@pytest.mark.parametrize(
    ("usage", "tokens"),
    [
        ({"completion_tokens": 50, "completion_tokens_details": {"reasoning_tokens": 48}}, 50),
        ({"completion_tokens": 2, "completion_tokens_details": {"reasoning_tokens": 48}}, 50),
        ({"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 60}, 50),
    ],
)
def test_completion_tokens_count_the_thought_once(usage, tokens):
    with ScriptedOpenAI(lambda call: Says(usage=usage)) as server:
        assert reply_to(connect(server)).n_tokens == tokens


@pytest.mark.parametrize(("default", "learnt"), [("medium", "reasoning_effort_off"), ("none", "reasoning_effort_on")])
def test_reasoning_effort_switches_thinking_where_the_templates_switch_is_ignored(default, learnt):
    def answer(call):
        return Says("B", message={"reasoning": "" if call.body.get("reasoning_effort", default) == "none" else "Hm."})

    with serving(answer) as server:
        engine = connect(server)
        assert (reply_to(engine).thought, reply_to(engine, thinking=True).thought) == ("", "Hm.")
        assert engine.score_labels([probe()]).results[0].logprobs
    assert [name for name in engine.settings if "effort" in name] == [learnt]


def without_oldest_turns(counts):
    return sum(counts) if sum(counts) <= WINDOW or len(counts) == 1 else without_oldest_turns(counts[1:])


@pytest.mark.parametrize(
    "reads",
    [
        lambda counts: min(sum(counts), WINDOW),
        lambda counts: sum(counts) if sum(counts) <= WINDOW else WINDOW // 2 + 2,
        without_oldest_turns,
    ],
)
def test_a_prompt_that_is_silently_cut_is_too_long_even_by_one_token(reads, caplog):
    def chat(tokens):
        turns = ("I like tea.", "Noted.", "tea " * (tokens - 13))
        return GenerationRequest(tuple(map(Message, ("user", "assistant", "user"), turns)), 0)

    with ScriptedOpenAI(reads=reads) as server:
        sizes = (20, WINDOW // 2 + 2, WINDOW - 10, WINDOW + 1, 3 * WINDOW)
        results = connect(server).generate([chat(size) for size in sizes], Decoding(8)).results
    assert [getattr(result, "kind", "answered") for result in results] == 3 * ["answered"] + 2 * ["too_long"]
    assert caplog.text.count("OLLAMA_CONTEXT_LENGTH") == 1


@pytest.mark.parametrize("habits", [{}, {"reads": lambda counts: 10}, {"usage": False}])
def test_a_server_that_cuts_nothing_or_whose_counts_mean_nothing_is_asked_each_item_once(habits):
    with ScriptedOpenAI(**habits) as server:
        engine = connect(server)
        assert reply_to(engine, "tea " * 1000).text == "ANSWER: A"
        asked = len(server.calls)
        assert reply_to(engine, "tea " * 1100).text == "ANSWER: A"
    assert len(server.item_calls) == 2 and len(server.calls) == asked + 1
