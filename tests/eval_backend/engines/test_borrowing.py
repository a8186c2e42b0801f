"""An engine over a model in memory scores as one over its files, and leaves no trace."""

import copy
import os
import random

import pytest
import torch
from peft import LoraConfig, PromptTuningConfig, get_peft_model
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

from eval_backend.engines.protocol import Decoding, Message
from eval_backend.engines.selection import borrowed_engine, weights_hash
from submissions.errors import PrefboardError
from submissions.settings import Settings
from tests.eval_backend.engines.reference import Reference, ask, assert_scores, branching_requests, load, say
from tests.support.tiny_models import save_chat_model

CHAT = (Message("user", "Tea?"), Message("assistant", "Yes."))


def with_lora(model, **options):
    config = LoraConfig(target_modules="all-linear", lora_dropout=0.5, init_lora_weights=False, **options)
    return get_peft_model(model, config)


def state_of(model, tokenizer):
    modules = {
        name: {key: list(value) if key.endswith("hooks") else id(value) for key, value in vars(module).items()}
        for name, module in model.named_modules()
    }
    tensors = {
        name: (id(tensor), tensor.dtype, tensor.device, tensor.requires_grad, tensor.is_inference(), tensor.tolist())
        for name, tensor in [*model.named_parameters(), *model.named_buffers()]
    }
    configs = model.config.to_dict(), model.config._attn_implementation, str(getattr(model, "generation_config", ""))
    words = tokenizer.padding_side, tokenizer.pad_token, tokenizer.chat_template, tokenizer.backend_tokenizer.to_str()
    process = torch.get_num_threads(), torch.get_rng_state().tolist(), random.getstate(), dict(os.environ)
    return modules, tensors, configs, words, process, torch.is_grad_enabled()


@pytest.mark.parametrize("adapted", [False, True])
@pytest.mark.parametrize("kind", ["chat_model", "seq2seq_model", "reward"])
def test_a_model_in_training_scores_as_in_evaluation_and_is_left_as_it_was(request, kind, adapted):
    path = request.getfixturevalue("chat_model" if kind == "reward" else kind)
    reference = Reference(path, AutoModelForSeq2SeqLM if kind == "seq2seq_model" else AutoModelForCausalLM)
    model, tokenizer = reference.model, AutoTokenizer.from_pretrained(path, padding_side="left")
    if kind == "reward":
        model = AutoModelForSequenceClassification.from_pretrained(path, num_labels=1, attn_implementation="eager")
    if adapted:
        model = with_lora(model, task_type="SEQ_CLS" if kind == "reward" else None)
    reference.model = copy.deepcopy(model).eval()
    model.train().activation_checkpointing_enable()
    model.get_input_embeddings().eval().register_forward_hook(lambda _, inputs, output: output + 0 * torch.rand(1))
    model.config.output_hidden_states = True  # makes the library add hooks of its own
    tokenizer.backend_tokenizer.enable_truncation(5)
    before, requests = state_of(model, tokenizer), branching_requests(3)

    with pytest.raises(KeyboardInterrupt), borrowed_engine(model, tokenizer, Settings()) as engine:
        assert ("adapter" in engine.settings) == adapted
        if kind == "reward":
            inputs = reference.tokenizer.apply_chat_template([turn._asdict() for turn in CHAT], return_tensors="pt")
            assert engine.reward([CHAT]).results == [pytest.approx(reference.model(**inputs).logits.item(), abs=1e-4)]
        else:
            assert_scores(engine.score_labels(requests), map(reference.scores, requests))
            assert engine.generate([say("Tea?")], Decoding(3, temperature=1.0), lambda _: None).results[0].n_tokens
        raise KeyboardInterrupt
    assert state_of(model, tokenizer) == before
    tokens = torch.tensor([[5, 6, 7]])
    model(input_ids=tokens, labels=torch.ones(1) if kind == "reward" else tokens).loss.backward()


def test_it_records_the_settings_of_the_same_model_in_a_folder(chat_model):
    reference = Reference(chat_model)
    with borrowed_engine(torch.nn.DataParallel(reference.model), reference.tokenizer, Settings()) as engine:
        assert (engine.settings, engine.parameters) == ((saved := load(chat_model)).settings, saved.parameters)


def test_a_trainers_mixed_precision_is_set_aside(chat_model):
    reference, model = Reference(chat_model), AutoModelForCausalLM.from_pretrained(chat_model)
    model._original_forward = model.forward
    model.forward = mixed = torch.autocast("cpu", dtype=torch.bfloat16)(model.forward)
    with torch.autocast("cpu"), borrowed_engine(model, reference.tokenizer, Settings()) as engine:
        batch = engine.score_labels([ask("Tea?")])
    assert_scores(batch, [reference.scores(ask("Tea?"))])
    assert model.forward is mixed


def test_frequencies_that_a_long_prompt_switched_are_put_back(tmp_path):
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [4.0] * 8, "factor": 2.0}
    reference = Reference(save_chat_model(tmp_path, rope_parameters=rope | {"original_max_position_embeddings": 64}))
    before = state_of(reference.model, reference.tokenizer)
    with borrowed_engine(reference.model, reference.tokenizer, Settings()) as engine:
        engine.score_labels([ask("the train " * 64)])
    assert state_of(reference.model, reference.tokenizer) == before


def test_the_hash_follows_all_that_changes_an_answer_and_nothing_else(chat_model):
    reference = Reference(chat_model)
    model, tokenizer, hashes = reference.model, reference.tokenizer, []

    def changed():
        hashes.append(weights_hash(model, tokenizer))
        return hashes[-1] not in hashes[:-1]

    assert changed() and len(hashes[0]) == 64
    model.train().activation_checkpointing_enable()
    model.config.use_cache, tokenizer.padding_side = False, "left"
    tokenizer("Tea?", truncation=True, max_length=2)
    assert not changed()
    model.model.norm.weight.data[-1] += 1e-6
    assert changed()
    model.config.rms_norm_eps = 0.1
    assert changed()
    tokenizer.chat_template += " "
    assert changed()
    tokenizer.add_tokens(["Milk?"])
    assert changed()
    model = with_lora(model.bfloat16())
    assert changed()
    with model.disable_adapter():
        assert changed()
    model.get_submodule("base_model.model.model.layers.1.mlp.up_proj").scale_layer(2)
    assert changed()
    steering = [0.0]
    model.get_submodule("base_model.model.model.norm").register_forward_hook(lambda *call: call[2] + steering[0])
    assert changed() and not changed()
    steering[0] = 1.0
    assert changed()


def test_what_cannot_be_run_as_it_is_is_refused(chat_model):
    def loaded(auto_class=AutoModelForCausalLM):
        return auto_class.from_pretrained(chat_model)

    tokenizer = AutoTokenizer.from_pretrained(chat_model)
    tuned = get_peft_model(loaded(), PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2))
    cases = {
        "needs its tokenizer": (loaded(), None, Settings()),
        "Linear is not a model": (torch.nn.Linear(1, 1), tokenizer, Settings()),
        "neither writes text": (loaded(AutoModel), tokenizer, Settings()),
        "with 2 outputs": (loaded(AutoModelForSequenceClassification), tokenizer, Settings()),
        "PROMPT_TUNING adapter": (tuned, tokenizer, Settings()),
        "offloaded or sharded": (loaded().to("meta"), tokenizer, Settings()),
        "never converted": (loaded(), tokenizer, Settings(dtype="bfloat16")),
        "vLLM loads a model from its files": (loaded(), tokenizer, Settings(engine="vllm")),
    }
    for message, arguments in cases.items():
        with pytest.raises(PrefboardError, match=message), borrowed_engine(*arguments):
            pass
