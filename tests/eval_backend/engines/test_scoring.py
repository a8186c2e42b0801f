"""Every path gives the scores of plain passes, and says truthfully what it did."""

import pytest
import torch
from transformers import AutoModelForImageTextToText, AutoModelForSeq2SeqLM

from eval_backend.engines.hf import meter, self_check
from eval_backend.engines.hf.prefix_tree import PrefixTree
from eval_backend.engines.hf.tree_scorer import TreeScorer
from eval_backend.engines.protocol import Batch
from submissions.errors import PrefboardError
from tests.eval_backend.engines.reference import Reference, ask, assert_scores, branching_requests, load
from tests.support.tiny_models import CHAT_TEMPLATE, SMALL_DECODER, build_tokenizer, save_chat_model, save_model

# Between the lengths of the short and the long prompts.
LOCAL = 100
SLIDING_THEN_FULL = {"sliding_window": LOCAL, "layer_types": ["sliding_attention", "full_attention"]}
LONGROPE = {"rope_type": "longrope", "rope_theta": 1e4, "short_factor": [1.0] * 8, "long_factor": [4.0] * 8}
HYBRID = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
}


def check_against_reference(path, bos="", **reference_options):
    engine, reference, requests = load(path), Reference(path, **reference_options), branching_requests()
    batch = engine.score_labels(requests)
    assert_scores(batch, [reference.scores(request, bos) for request in requests])
    return engine, batch, [tuple(reference.encode(bos + reference.text(request))) for request in requests]


def count_prefixes(prompts):
    return len({prompt[: index + 1] for prompt in prompts for index in range(len(prompt))})


@pytest.mark.parametrize(
    ("model_type", "config"),
    [
        ("llama", {}),
        ("llama", {"rope_parameters": {"rope_type": "dynamic", "rope_theta": 1e4, "factor": 2.0}}),
        ("gemma2", SLIDING_THEN_FULL),
        ("gemma3_text", SLIDING_THEN_FULL),
        ("mistral", {"sliding_window": LOCAL}),
    ],
)
def test_the_tree_computes_each_shared_token_once(tmp_path, model_type, config):
    engine, batch, prompts = check_against_reference(save_chat_model(tmp_path, model_type=model_type, **config))
    assert engine.settings["scoring"] == "prefix-tree"
    assert float(engine.diagnostics["fast_path_error"]) <= float(engine.diagnostics["fast_path_tolerance"]) == 1e-4
    assert batch.prompt_tokens == sum(map(len, prompts))
    assert batch.computed_tokens == count_prefixes(prompts)


def test_a_base_model_takes_the_tree(base_model):
    engine, batch, prompts = check_against_reference(base_model, bos="<s>")
    assert engine.settings["prompt_format"] == "plain-text"
    assert batch.computed_tokens == count_prefixes(prompts)


@pytest.mark.parametrize(("model_type", "text_type"), [("gemma3", "gemma3_text"), ("mistral3", "mistral")])
def test_an_image_text_model_is_scored_as_text(tmp_path, model_type, text_type):
    tokenizer = build_tokenizer(CHAT_TEMPLATE)
    text = SMALL_DECODER | {"model_type": text_type, "vocab_size": len(tokenizer), "sliding_window": LOCAL}
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    save_model(tmp_path, model_type, tokenizer, 0, AutoModelForImageTextToText, text_config=text, vision_config=vision)
    _, batch, prompts = check_against_reference(tmp_path, auto_class=AutoModelForImageTextToText)
    assert batch.computed_tokens == count_prefixes(prompts)


@pytest.mark.parametrize(
    ("model_type", "config"),
    [
        ("qwen2", SLIDING_THEN_FULL | {"use_sliding_window": True}),
        ("llama4_text", {"attention_chunk_size": LOCAL, "num_local_experts": 2, "intermediate_size_mlp": 32}),
        ("gpt_neo", {"window_size": LOCAL, "attention_types": [[["global", "local"], 1]]}),
        ("phi3", {"original_max_position_embeddings": LOCAL, "rope_parameters": LONGROPE}),
    ],
)
def test_prompts_beyond_the_reach_of_the_tree_take_plain_passes(tmp_path, model_type, config):
    engine, _, prompts = check_against_reference(save_chat_model(tmp_path, model_type=model_type, **config))
    assert min(map(len, prompts)) < LOCAL < max(map(len, prompts))
    assert engine.settings["scoring"] == "prefix-tree"
    assert engine.diagnostics["plain_above_tokens"] == str(LOCAL)


@pytest.mark.parametrize(
    ("model_type", "config", "reason"), [("qwen3_5_text", HYBRID, "linear_attention"), ("bloom", {}, "positions")]
)
def test_a_model_that_ignores_masks_or_positions_falls_back(tmp_path, model_type, config, reason):
    engine, batch, prompts = check_against_reference(save_chat_model(tmp_path, model_type=model_type, **config))
    assert engine.settings["scoring"] == "plain"
    assert reason in engine.diagnostics["fallback_reason"]
    assert batch.computed_tokens == sum(map(len, set(prompts))) < batch.prompt_tokens


def test_the_check_alone_catches_a_hybrid(tmp_path, monkeypatch):
    monkeypatch.setattr(self_check, "tree_obstacle", lambda model: None)
    assert load(save_chat_model(tmp_path, model_type="qwen3_5_text", **HYBRID)).settings["scoring"] == "plain"


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_the_check_passes_a_sound_tree_and_catches_leaking_branches(chat_model, monkeypatch, dtype):
    assert load(chat_model, dtype=dtype).settings["scoring"] == "prefix-tree"
    monkeypatch.setattr(PrefixTree, "visibility", lambda tree, pack, window: pack.slots <= pack.nodes[:, None])
    engine = load(chat_model, dtype=dtype)
    assert engine.settings["scoring"] == "plain"
    assert "disagrees" in engine.diagnostics["fallback_reason"]


def test_an_encoder_decoder_reads_identical_prompts_once(seq2seq_model):
    engine, batch, prompts = check_against_reference(seq2seq_model, auto_class=AutoModelForSeq2SeqLM)
    assert engine.settings["prefill"] == "encoder-input"
    eos_and_decoder_start = 2
    assert batch.computed_tokens == sum(len(prompt) + eos_and_decoder_start for prompt in set(prompts))


def test_an_encoder_decoder_scores_labels_of_several_tokens(seq2seq_model):
    requests = [ask(question, labels=("A", "Lisbon", "Porto")) for question in ("Where?", "Where to go this week?")]
    reference = Reference(seq2seq_model, AutoModelForSeq2SeqLM)
    assert_scores(load(seq2seq_model).score_labels(requests), map(reference.scores, requests))


def test_an_empty_batch_is_empty(chat_model):
    assert load(chat_model).score_labels([]) == Batch([], 0, 0)


@pytest.mark.parametrize("model", ["chat_model", "seq2seq_model"])
def test_progress_rises_inside_a_pass_and_may_abandon_the_batch(request, monkeypatch, model):
    monkeypatch.setattr(meter, "SECONDS_BETWEEN_REPORTS", 0)
    engine, requests, fractions = load(request.getfixturevalue(model)), branching_requests(), []
    expected = engine.score_labels(requests, fractions.append)
    assert fractions == sorted(fractions) and (fractions[0], fractions[-1]) == (0, 1)
    assert len(set(fractions)) > 30

    def abandon(fraction):
        if fraction > 0.6:
            raise InterruptedError

    engine.forget_prefix()
    with pytest.raises(InterruptedError):
        engine.score_labels(requests, abandon)
    engine.forget_prefix()
    assert engine.score_labels(requests) == expected


@pytest.mark.parametrize(("model_type", "config"), [("llama", {}), ("gemma3_text", SLIDING_THEN_FULL)])
def test_a_batch_takes_up_the_prefix_that_it_shares_with_the_one_before(tmp_path, model_type, config):
    path = save_chat_model(tmp_path, model_type=model_type, **config)
    engine, reference = load(path), Reference(path)
    requests = sorted(set(branching_requests()), key=lambda request: request.messages)
    whole = engine.score_labels(requests).computed_tokens
    engine.forget_prefix()
    shards = [engine.score_labels(requests[start : start + 2]) for start in range(0, len(requests), 2)]
    assert_scores(Batch.joined(shards), map(reference.scores, requests))
    assert Batch.joined(shards).computed_tokens == whole
    again = engine.score_labels(requests[-1:])
    assert_scores(again, [reference.scores(requests[-1])])
    assert again.computed_tokens == 1


def test_lack_of_memory_is_explained(chat_model, monkeypatch):
    engine = load(chat_model)
    monkeypatch.setattr(TreeScorer, "_forward", lambda *_: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(PrefboardError, match="out of memory on cpu"):
        engine.score_labels([ask("Tea?")])
