"""Thoughts, stops and ends of turn, on real tiny models whose picks are scripted."""

import pytest
from transformers import AutoTokenizer

from eval_backend.engines.hf.generation import writer
from eval_backend.engines.hf.generation.reply import Reply
from eval_backend.engines.protocol import Decoding, Generation
from submissions.errors import PrefboardError
from tests.eval_backend.engines.reference import load, say
from tests.support.tiny_models import CHAT_TEMPLATE, SMALL_DECODER, build_tokenizer, save_model

OPENED = "<s><|turn|>user\nTea?<|end|>\n<|turn|>assistant\n"


def save_thinker(path, when_on, when_off="", switch="enable_thinking", tags=("<think>", "</think>")):
    ending = f"{{% if {switch} %}}{when_on}{{% else %}}{when_off}{{% endif %}}"
    tokenizer = build_tokenizer(CHAT_TEMPLATE + "{% if add_generation_prompt %}" + ending + "{% endif %}")
    tokenizer.add_tokens(list(tags), special_tokens=True)
    return save_model(path, "llama", tokenizer, **SMALL_DECODER)


@pytest.fixture
def write(monkeypatch):
    """Has a model write the script. Gives the reply, and the prompt that the model saw."""

    def write(path, script, prefill=None, **decoding):
        tokenizer, prompts, append = AutoTokenizer.from_pretrained(path), [], Reply.append
        tokens = tokenizer.encode(script, add_special_tokens=False)
        picks = iter(tokens)
        with monkeypatch.context() as patch:
            patch.setattr(writer, "pick_tokens", lambda *_: [next(picks)])
            patch.setattr(Reply, "guess", lambda reply: [])
            patch.setattr(Reply, "append", lambda reply, token: prompts.append(reply.prompt) or append(reply, token))
            batch = load(path).generate(
                [say("Tea?", prefill=prefill)], Decoding(**{"max_new_tokens": len(tokens)} | decoding)
            )
        return batch.results[0], tokenizer.decode(prompts[0])

    return write


@pytest.mark.parametrize("switch", ["enable_thinking", "thinking"])
def test_a_tag_opened_by_the_template_begins_a_thought(tmp_path, write, switch):
    path = save_thinker(tmp_path, "<think>\n", "[quick]", switch)
    reply, prompt = write(path, "A is tempting.</think>ANSWER: B<|end|>", thinking=True)
    assert (reply.thought, reply.text, reply.cut_off) == ("A is tempting.", "ANSWER: B", False)
    assert prompt == f"{OPENED}<think>\n"
    assert write(path, "B</s>") == (Generation("B", 2, cut_off=False), f"{OPENED}[quick]")


def test_a_thought_that_runs_out_of_tokens_gives_no_answer(tmp_path, write):
    path = save_thinker(tmp_path, "", "<think></think>")
    script = "<think>Maybe<pad> ANSWER: A, yet"
    count = len(AutoTokenizer.from_pretrained(path).encode(script))
    reply, prompt = write(path, f"{script} more", thinking=True, stop=("ANSWER: A",), thought_tokens=count - 1)
    assert (reply.thought, reply.text, prompt) == ("Maybe ANSWER: A, yet", "", OPENED)
    assert reply.cut_off and reply.ends_in_thought


@pytest.mark.parametrize(("when_on", "added"), [("", ("[THINK]", "[/THINK]")), ("[THINK]", ())])
def test_other_spellings_of_the_tags_are_read_alike(tmp_path, write, when_on, added):
    path = save_thinker(tmp_path, when_on, "[quick]", tags=added)
    reply, _ = write(path, "[THINK]Hm.[/THINK]B</s>".removeprefix(when_on), thinking=True)
    assert (reply.thought, reply.text) == ("Hm.", "B")


@pytest.mark.parametrize("when_on", ["", "<think>"])
def test_a_stop_applies_only_after_the_thought(tmp_path, write, when_on):
    whole = "<think>One.\n\nTwo.</think>\n\nANSWER: B\n\n"
    path, script = save_thinker(tmp_path, when_on, "[quick]"), f"{whole}More{' and more' * 9}".removeprefix(when_on)
    reply, _ = write(path, script, thinking=True, stop=("\n\n",))
    assert (reply.text, reply.cut_off) == ("ANSWER: B\n\n", False)


def test_the_earliest_stop_ends_the_text_even_inside_a_token(chat_model, write):
    reply, _ = write(chat_model, "I prefer the train today", stop=("train", "tra", "today"))
    assert (reply.text, reply.cut_off) == ("I prefer the tra", False)


def test_a_reply_continues_its_prefill_and_does_not_repeat_it(chat_model, write):
    assert write(chat_model, " B</s>", "Answer:") == (Generation(" B", 2, cut_off=False), f"{OPENED}Answer:")
    assert write(chat_model, " B</s>", "Answer: ") == (Generation("B", 2, cut_off=False), f"{OPENED}Answer:")


def test_a_base_model_stops_where_it_starts_the_users_turn(base_model, chat_model, write):
    script = " Tea, café.\n\nUser: Thanks! And"
    reply, prompt = write(base_model, script)
    assert (reply.text, reply.cut_off, prompt) == ("Tea, café.", False, "<s>User: Tea?\n\nAssistant:")
    assert write(chat_model, script)[0].text == script.lstrip()


@pytest.mark.parametrize("stop", [(), ("never",)])
@pytest.mark.parametrize("length", [2, 9, 40])
def test_a_thought_takes_nothing_of_the_answers_budget_even_unasked(tmp_path, write, length, stop):
    path = save_thinker(tmp_path, "[deep]")
    script = f"<think>{' the' * length}</think>{' train' * 30}"
    reply, _ = write(path, script, max_new_tokens=6, stop=stop)
    assert (reply.text.split(), reply.cut_off, reply.ends_in_thought) == (["train"] * 5, True, False)


def test_a_loop_is_cut_only_outside_a_thought(tmp_path, write):
    path = save_thinker(tmp_path, "<think>")
    reply, _ = write(path, f"{' the' * 40}</think>B{' train' * 40}", thinking=True, loop_tokens=10)
    assert reply.thought.count("the") == 40 and reply.text.startswith("B") and 5 < reply.text.count("train") < 20


def test_a_model_that_always_thinks_is_let_think_unless_its_answer_is_begun(tmp_path, write):
    path = save_thinker(tmp_path, "<think>\n", "<think>\n")
    assert load(path).settings["thinking"] == "always"
    for thinking in (True, False):
        reply, prompt = write(path, "A is tempting.</think>B</s>", thinking=thinking, max_new_tokens=3)
        assert (reply.thought, reply.text, prompt) == ("A is tempting.", "B", f"{OPENED}<think>\n")
    reply, prompt = write(path, " B</s>", "Answer:")
    assert (reply.text, prompt) == (" B", f"{OPENED}<think>\n\n</think>\n\nAnswer:")


def test_a_model_with_channels_may_choose_the_one_for_thought(tmp_path, write):
    final = "<|channel|>final<|message|>"
    template = CHAT_TEMPLATE.replace(
        "{{ message.content", f"{{{{ '{final}' * (message.role != 'user') + message.content"
    )
    path = save_model(tmp_path, "llama", build_tokenizer(template), **SMALL_DECODER)
    reply, prompt = write(path, f"<|channel|>analysis<|message|>Hm.{final}B</s>", thinking=True)
    assert (reply.thought, reply.text, prompt) == ("Hm.", "B", OPENED)
    assert write(path, " B</s>", "Answer:")[1] == f"{OPENED}{final}Answer:"


def test_thinking_is_refused_where_no_template_provides_for_it(chat_model, base_model):
    for path in (chat_model, base_model):
        with pytest.raises(PrefboardError, match="no thinking switch"):
            load(path).generate([], Decoding(5, thinking=True))
