"""The lean passes give what the library's own do, and step aside when they do not."""

import gc
import weakref

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

from eval_backend.engines.hf import hardware, self_check
from eval_backend.engines.hf.lean import decoder as lean_decoder
from eval_backend.engines.hf.lean import t5 as lean_t5
from eval_backend.engines.hf.lean.linears import HalfStoredLinear, LeanLinear, PackedLinear, can_pack, pack_linears
from eval_backend.engines.protocol import Decoding
from tests.eval_backend.engines.reference import Reference, ask, assert_scores, branching_requests, load, say
from tests.eval_backend.engines.test_generation import library_reply
from tests.support.tiny_models import save_chat_model, save_seq2seq_model

pytestmark = pytest.mark.skipif(not can_pack(torch.nn.Linear(1, 1)), reason="this torch has no oneDNN")

CONFIGS = {
    "llama": {"attention_bias": True, "mlp_bias": True, "tie_word_embeddings": True},
    "mistral": {"sliding_window": 100},
    "qwen2": {},
    "qwen3": {},
    "smollm3": {"no_rope_layers": [1, 0]},
}
GROUPED_HEADS = {"num_attention_heads": 6, "num_key_value_heads": 2, "hidden_size": 48}
SEVERAL_TOKENS = [ask(question, labels=("A", "Lisbon", "Porto")) for question in ("Where?", "Where to go this week?")]


def with_trained_vectors(path):
    """New models' norms are all ones and their biases all zeros, which would hide a pass that skipped them."""
    file, draws = path / "model.safetensors", torch.Generator().manual_seed(0)
    weights = {name: weight.clone() for name, weight in load_file(file).items()}
    for weight in weights.values():
        if weight.ndim == 1:
            weight += 0.3 * torch.randn(weight.shape, generator=draws)
    save_file(weights, file, metadata={"format": "pt"})
    return path


def is_packed(engine):
    return any(isinstance(module, LeanLinear) for module in engine._model.modules())


@pytest.mark.parametrize("model_type", lean_decoder.FAMILY)
def test_each_of_the_family_scores_and_writes_as_the_library_does(tmp_path, model_type):
    path = with_trained_vectors(save_chat_model(tmp_path, model_type=model_type, **GROUPED_HEADS | CONFIGS[model_type]))
    engine, reference = load(path), Reference(path)
    assert engine.diagnostics["forward_pass"] == "lean"
    assert engine.parameters == reference.model.num_parameters()
    # The long prompt fills a pack in which nothing is read.
    requests = [*branching_requests(6), *SEVERAL_TOKENS, ask("the train " * 600)]
    assert_scores(engine.score_labels(requests), map(reference.scores, requests))
    asked = [say("Tea?"), say("Tea, or " + "the train " * 60)]
    assert engine.generate(asked, Decoding(6)).results == [library_reply(reference, each, 6) for each in asked]
    assert engine._generator._factory.tree_max_length


@pytest.fixture(scope="module")
def saved_in_bfloat16(tmp_path_factory):
    path = tmp_path_factory.mktemp("bfloat16")
    with_trained_vectors(save_chat_model(path, initializer_range=0.1, **CONFIGS["llama"]))
    AutoModelForCausalLM.from_pretrained(path).bfloat16().save_pretrained(path)
    return path


def kinds_of_linear(engine):
    return {type(module) for module in engine._model.modules() if isinstance(module, LeanLinear)}


@pytest.mark.skipif(not HalfStoredLinear.holds(torch.ones(1, 1)), reason="this torch has no FBGEMM")
def test_weights_are_stored_in_16_bits_only_where_that_loses_nothing(saved_in_bfloat16, chat_model):
    engine, requests = load(saved_in_bfloat16, dtype="float32"), branching_requests(4)
    assert kinds_of_linear(engine) == {HalfStoredLinear} and kinds_of_linear(load(chat_model)) == {PackedLinear}
    assert_scores(engine.score_labels(requests), map(Reference(saved_in_bfloat16).scores, requests))
    assert not any(HalfStoredLinear.holds(torch.tensor([[value]])) for value in (1e5, 1e-7, 0.1, torch.nan))


def test_bfloat16_on_a_cpu_keeps_closer_to_float32_than_the_librarys_own(saved_in_bfloat16, monkeypatch):
    requests = branching_requests(8)
    exact = torch.tensor([*map(Reference(saved_in_bfloat16).scores, requests)])

    def error(engine):
        return (torch.tensor([found.logprobs for found in engine.score_labels(requests).results]) - exact).abs().mean()

    mixed = load(saved_in_bfloat16, dtype="bfloat16")
    assert "logits" in mixed.settings["float32_parts"] and mixed.settings["dtype"] == "bfloat16"
    assert mixed.generate([say("Tea?")], Decoding(3)).results[0].n_tokens == 3
    assert mixed._generator._factory.tree_max_length
    monkeypatch.setattr(lean_decoder, "FAMILY", ())
    library = load(saved_in_bfloat16, dtype="bfloat16")
    assert "float32_parts" not in library.settings
    assert 1e-4 < error(mixed) < error(library)


def test_bfloat16_is_the_default_only_with_the_hardware_the_weights_and_the_lean_pass(
    saved_in_bfloat16, chat_model, monkeypatch
):
    monkeypatch.setattr(hardware, "cpu_has_bfloat16", lambda: False)
    assert load(saved_in_bfloat16).settings["dtype"] == "float32"
    monkeypatch.setattr(hardware, "cpu_has_bfloat16", lambda: True)
    assert [load(path).settings["dtype"] for path in (saved_in_bfloat16, chat_model)] == ["bfloat16", "float32"]
    monkeypatch.setattr(lean_decoder, "_rotate", None)
    assert load(saved_in_bfloat16).settings["dtype"] == "float32"


@pytest.mark.parametrize("tied", [True, False])
def test_a_gated_t5_scores_as_the_library_does(tmp_path, tied):
    path = with_trained_vectors(save_seq2seq_model(tmp_path, feed_forward_proj="gated-gelu", tie_word_embeddings=tied))
    engine, reference = load(path), Reference(path, AutoModelForSeq2SeqLM)
    assert engine.diagnostics["forward_pass"] == "lean" and engine.settings["scoring"] == "plain"
    requests = [*branching_requests(4), *SEVERAL_TOKENS]
    assert_scores(engine.score_labels(requests), map(reference.scores, requests))


@pytest.mark.parametrize(
    ("owner", "name", "broken"),
    [(lean_decoder, "_rotate", lambda heads, cos, sin: heads), (PackedLinear, "forward", None)],
)
def test_a_lean_decoder_that_is_wrong_or_raises_leaves_the_tree_to_the_library(
    chat_model, monkeypatch, owner, name, broken
):
    settings, requests = load(chat_model).settings, branching_requests(3)
    monkeypatch.setattr(owner, name, broken)
    engine = load(chat_model)
    assert "forward_pass" not in engine.diagnostics and not is_packed(engine)
    assert engine.settings == settings
    assert_scores(engine.score_labels(requests), map(Reference(chat_model).scores, requests))


def test_a_lean_t5_that_is_wrong_is_not_used(tmp_path, monkeypatch):
    path = save_seq2seq_model(tmp_path, feed_forward_proj="gated-gelu")
    monkeypatch.setattr(lean_t5, "gelu", lambda inputs, approximate: inputs.relu())
    engine, reference = load(path), Reference(path, AutoModelForSeq2SeqLM)
    assert "forward_pass" not in engine.diagnostics
    assert_scores(engine.score_labels(SEVERAL_TOKENS), map(reference.scores, SEVERAL_TOKENS))


def test_nothing_holds_the_old_weights_while_a_model_is_packed(chat_model, monkeypatch):
    alive = []

    def watched(model):
        old = weakref.ref(model.model.layers[0].mlp.up_proj.weight)
        pack_linears(model)
        alive.append(old() is not None)

    monkeypatch.setattr(self_check, "pack_linears", watched)
    gc.disable()
    try:
        assert is_packed(load(chat_model)) and alive == [False]
    finally:
        gc.enable()
