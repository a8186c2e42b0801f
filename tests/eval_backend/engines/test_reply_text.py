"""Thoughts, stops and ends of turn, on real tiny models whose picks are scripted."""

import pytest
from transformers import AutoTokenizer

from eval_backend.engines.hf import writer
from eval_backend.engines.hf.reply import Reply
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
            batch = load(path).generate([say("Tea?", prefill=prefill)], Decoding(len(tokens), **decoding))
        return batch.results[0], tokenizer.decode(prompts[0])

    return write


@pytest.mark.parametrize("switch", ["enable_thinking", "thinking"])
def test_a_tag_opened_by_the_template_leads_the_text(tmp_path, write, switch):
    path = save_thinker(tmp_path, "<think>\n", "[quick]", switch)
    reply, prompt = write(path, "A is tempting.</think>ANSWER: B<|end|>", thinking=True)
    assert (reply.text, reply.cut_off) == ("<think>A is tempting.</think>ANSWER: B", False)
    assert prompt == f"{OPENED}<think>\n"
    assert write(path, "B</s>") == (Generation("B", 2, cut_off=False), f"{OPENED}[quick]")


def test_a_thought_that_runs_out_of_tokens_is_kept_unclosed(tmp_path, write):
    path = save_thinker(tmp_path, "", "<think></think>")
    reply, prompt = write(path, "<think>Maybe<pad> ANSWER: A, yet", thinking=True, stop=("ANSWER: A",))
    assert (reply.text, reply.cut_off, prompt) == ("<think>Maybe ANSWER: A, yet", True, OPENED)


@pytest.mark.parametrize(("when_on", "added"), [("", ("[THINK]", "[/THINK]")), ("[THINK]", ())])
def test_other_spellings_of_the_tags_become_think_tags(tmp_path, write, when_on, added):
    path = save_thinker(tmp_path, when_on, "[quick]", tags=added)
    reply, _ = write(path, "[THINK]Hm.[/THINK]B</s>".removeprefix(when_on), thinking=True)
    assert reply.text == "<think>Hm.</think>B"


@pytest.mark.parametrize("when_on", ["", "<think>"])
def test_a_stop_applies_only_after_the_thought(tmp_path, write, when_on):
    whole = "<think>One.\n\nTwo.</think>\n\nANSWER: B\n\n"
    path, script = save_thinker(tmp_path, when_on, "[quick]"), f"{whole}More and more".removeprefix(when_on)
    reply, _ = write(path, script, thinking=True, stop=("\n\n",))
    assert (reply.text, reply.cut_off) == (whole, False)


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


def test_thinking_is_refused_without_a_switch(tmp_path, chat_model, base_model):
    always_thinks = save_thinker(tmp_path, "<think>", "<think>")
    for path in (chat_model, base_model, always_thinks):
        with pytest.raises(PrefboardError, match="no thinking switch"):
            load(path).generate([], Decoding(5, thinking=True))
