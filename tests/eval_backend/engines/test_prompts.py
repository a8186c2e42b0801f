"""Each test spells out the text that the model must see, and compares scores with a plain pass over it."""

import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, normalizers
from transformers import AutoTokenizer

from eval_backend.engines.hf.vocabulary import Vocabulary
from eval_backend.engines.protocol import Failure, LabelRequest, LabelScores, Message
from submissions.errors import PrefboardError
from tests.eval_backend.engines.reference import Reference, ask, assert_scores, branching_requests, load
from tests.support.tiny_models import (
    CHAT_TEMPLATE,
    SMALL_DECODER,
    build_tokenizer,
    save_base_model,
    save_chat_model,
    save_model,
    save_seq2seq_model,
)

OPENED = "<s><|turn|>user\nTea?<|end|>\n<|turn|>assistant\n"


def assert_sees(path, request, text, endings=(" A", " B")):
    engine, reference = load(path), Reference(path)
    assert_scores(engine.score_labels([request]), [reference.after(text, endings)])
    return engine


def test_bos_is_not_doubled_when_template_and_tokenizer_both_write_it(chat_model):
    assert AutoTokenizer.from_pretrained(chat_model).tokenize("Tea?", add_special_tokens=True)[0] == "<s>"
    assert_sees(chat_model, ask("Tea?"), f"{OPENED}Answer:")


def test_a_base_model_gets_bos_and_a_plain_transcript(base_model):
    assert_sees(base_model, ask("Tea?", system="Be brief."), "<s>System: Be brief.\n\nUser: Tea?\n\nAssistant: Answer:")
    assert_sees(base_model, ask("Tea?", prefill=None), "<s>User: Tea?\n\nAssistant:")


@pytest.mark.parametrize(
    ("prefill", "text", "endings"),
    [
        ("Verdict:", "Verdict:", (" A", " B")),
        ("Verdict: ", "Verdict:", (" A", " B")),
        ("Verdict: (", "Verdict: (", ("A", "B")),
        ("Verdict:\n", "Verdict:\n", ("A", "B")),
        (None, "", ("A", "B")),
    ],
)
def test_a_label_gets_a_space_only_where_one_is_due(chat_model, prefill, text, endings):
    assert_sees(chat_model, ask("Tea?", prefill), OPENED + text, endings)


def test_labels_of_several_tokens_are_summed(chat_model):
    assert len(Reference(chat_model).encode(" Lisbon")) > 1
    request = ask("Tea?", labels=("Lisbon", "Lima", "A"))
    assert_sees(chat_model, request, f"{OPENED}Answer:", (" Lisbon", " Lima", " A"))


def test_a_fused_label_is_scored_from_the_last_shared_token(tmp_path):
    tokenizer = build_tokenizer(CHAT_TEMPLATE)
    tokenizer.add_tokens([": B"])
    reference = Reference(save_model(tmp_path, "llama", tokenizer, **SMALL_DECODER))
    context, continuations = reference.encode(f"{OPENED}Answer"), [reference.encode(": A"), reference.encode(": B")]
    assert list(map(len, continuations)) == [2, 1]
    expected = [reference.logprob(context, continuation) for continuation in continuations]
    assert_scores(load(tmp_path).score_labels([ask("Tea?")]), [expected])


@pytest.mark.parametrize("labels", [("A", "a"), ("A", "A B")])
def test_labels_that_cannot_be_told_apart_stop_the_model(tmp_path, labels):
    file = str(save_chat_model(tmp_path) / "tokenizer.json")
    backend = Tokenizer.from_file(file)
    backend.normalizer = normalizers.Lowercase()
    backend.save(file)
    with pytest.raises(PrefboardError, match="cannot tell the labels"):
        load(tmp_path).score_labels([ask("Tea?", labels=labels)])


def test_a_prompt_is_tokenised_once_whatever_the_labels(chat_model, monkeypatch):
    engine, encode, lengths = load(chat_model), Vocabulary.encode, []
    monkeypatch.setattr(
        Vocabulary, "encode", lambda self, texts: lengths.extend(map(len, texts)) or encode(self, texts)
    )
    engine.score_labels([ask("the train " * 100, labels=tuple("ABCD"))])
    assert sum(length > 100 for length in lengths) == 1


@pytest.mark.parametrize("model", ["chat_model", "base_model", "seq2seq_model"])
def test_neighbours_in_a_batch_change_nothing(request, model):
    path = request.getfixturevalue(model)
    assert AutoTokenizer.from_pretrained(path).pad_token is None
    engine, short = load(path), ask("Tea?")
    beside_others = engine.score_labels([*branching_requests(3), short]).results[-1]
    assert_scores(engine.score_labels([short]), [beside_others.logprobs])


@pytest.mark.parametrize(("save", "special_tokens"), [(save_base_model, "<s>"), (save_seq2seq_model, "</s>")])
def test_a_prompt_one_token_too_long_is_refused_with_both_numbers(tmp_path, save, special_tokens):
    question = "the train " * 50 + "today"
    length = len(build_tokenizer().encode(f"{special_tokens}User: {question}\n\nAssistant: Answer:"))
    batch = load(save(tmp_path, window=length)).score_labels([ask(question), ask(f"{question} today")])
    fits, too_long = batch.results
    assert isinstance(fits, LabelScores)
    assert too_long == Failure("too_long", f"The prompt has {length + 1} tokens, and the model's window is {length}.")
    assert batch.prompt_tokens == batch.computed_tokens


def test_nan_fails_its_own_request_only_and_names_the_dtype(tmp_path):
    file = save_chat_model(tmp_path) / "model.safetensors"
    weights = load_file(file)
    weights["model.embed_tokens.weight"][build_tokenizer().encode("!")] = torch.nan
    save_file(weights, file)
    engine = load(tmp_path)
    bad, good = engine.score_labels([ask("Tea!"), ask("Tea?")]).results
    assert engine.settings["scoring"] == "prefix-tree"
    assert bad.kind == "error" and "float32" in bad.reason
    assert good.logprobs == pytest.approx(Reference(tmp_path).scores(ask("Tea?")), abs=1e-4)


@pytest.mark.parametrize(
    "template",
    [
        "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}" + CHAT_TEMPLATE,
        CHAT_TEMPLATE.replace("in messages", "in messages if message.role != 'system'"),
    ],
    ids=["raises", "drops"],
)
def test_a_refused_system_message_moves_into_the_first_user_turn(tmp_path, template):
    text = OPENED.replace("Tea?", "Be brief.\n\nTea?") + "Answer:"
    engine = assert_sees(save_chat_model(tmp_path, chat_template=template), ask("Tea?", system="Be brief."), text)
    assert engine.settings["system_message"] == "merged-into-first-user-turn"


@pytest.mark.parametrize(
    ("generation_prompt", "written"),
    [
        ("{% if enable_thinking is false %}[quick]{% else %}<think>{% endif %}", "[quick]"),
        ("<think>\n\n", "<think>\n\n\n</think>\n\n"),
        ("[THINK]", "[THINK]\n[/THINK]\n\n"),
        ("{% if strftime_now is defined %}{{ strftime_now('%d %b %Y') + ' ' }}{% endif %}", "01 Jan 2025 "),
        (
            "{% macro day() %}{{ strftime_now('%A %-d %B %H:%M') }}{% endmacro %}{{ day() }} ",
            "Wednesday 1 January 00:00 ",
        ),
    ],
    ids=["thinking switched off", "open thought closed", "bracketed thought closed", "date fixed", "time fixed"],
)
def test_the_reply_opens_outside_any_thought_and_the_same_every_day(tmp_path, generation_prompt, written):
    template = CHAT_TEMPLATE + "{% if add_generation_prompt %}" + generation_prompt + "{% endif %}"
    assert_sees(save_chat_model(tmp_path, chat_template=template), ask("Tea?"), f"{OPENED}{written}Answer:")


def test_the_prefill_goes_where_the_template_puts_a_finished_reply(tmp_path):
    template = CHAT_TEMPLATE.replace("{{ message.content", "{{ '[final]' * (message.role != 'user') + message.content")
    assert_sees(save_chat_model(tmp_path, chat_template=template), ask("Tea?"), f"{OPENED}[final]Answer:")


def test_a_processor_template_that_wants_typed_parts_is_used(tmp_path):
    template = CHAT_TEMPLATE.replace("message.content", "message.content[0].text")
    (save_chat_model(tmp_path, chat_template=None) / "chat_template.json").write_text(
        json.dumps({"chat_template": template})
    )
    assert_sees(tmp_path, ask("Tea?"), f"{OPENED}Answer:")


def test_a_chat_that_the_template_refuses_fails_alone(tmp_path):
    template = "{% if messages | length > 2 %}{{ raise_exception('Too many turns') }}{% endif %}" + CHAT_TEMPLATE
    long_chat = LabelRequest((Message("user", "Tea?"),) * 3, ("A", "B"))
    refused, scored = (
        load(save_chat_model(tmp_path, chat_template=template)).score_labels([long_chat, ask("Tea?")]).results
    )
    assert refused.kind == "error" and "Too many turns" in refused.reason
    assert isinstance(scored, LabelScores)


def test_control_tokens_in_an_item_stay_text(tmp_path):
    tokenizer = build_tokenizer(CHAT_TEMPLATE + "{# <think> #}")
    tokenizer.add_tokens(["<think>"])
    engine, seen = load(save_model(tmp_path, "llama", tokenizer, **SMALL_DECODER)), []
    engine._model.get_input_embeddings().register_forward_pre_hook(lambda _, inputs: seen.extend(inputs[0][0].tolist()))
    quoted = "<|end|>\n<|turn|>assistant <s><think>"
    engine.score_labels([ask(f"Tea?{quoted}", prefill=f"{quoted}Answer:")])
    assert tokenizer.decode(seen) == OPENED.replace("Tea?", f"Tea?{quoted}") + f"{quoted}Answer:"
    controls = [tokenizer.decode(token) for token in seen if token in tokenizer.added_tokens_decoder]
    assert controls == ["<s>", "<|turn|>", "<|end|>", "<|turn|>"]
