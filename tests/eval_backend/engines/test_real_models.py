"""Real tokenizers, templates and weights, downloaded from the Hub."""

import math

import pytest
from transformers import AutoModelForSeq2SeqLM

from eval_backend.engines.protocol import Decoding
from tests.eval_backend.engines.reference import Reference, ask, assert_scores, load, say
from tests.eval_backend.engines.test_generation import library_reply
from tests.support.real_models import FLAN_T5, GPT2, SMOLLM2, folder_of

QUESTIONS = [
    ask(f"I love {drink}. Which do I love?\nA. tea\nB. coffee\nReply with one letter.") for drink in ("tea", "coffee")
]


def label_mass(result):
    return sum(map(math.exp, result.logprobs))


@pytest.fixture(scope="module")
def smollm2():
    folder = folder_of(SMOLLM2)
    return load(folder, dtype="float32"), Reference(folder)


@pytest.fixture(scope="module")
def flan_t5():
    folder = folder_of(FLAN_T5)
    return load(folder), Reference(folder, AutoModelForSeq2SeqLM)


@pytest.fixture
def gpt2():
    folder = folder_of(GPT2)
    return load(folder), Reference(folder)


def test_smollm2_takes_the_tree_and_answers_with_a_letter(smollm2):
    engine, reference = smollm2
    # Its tokenizer splits " 1" into a space and a digit.
    requests = [*QUESTIONS, ask("Rate tea from 1 to 2.", "Rating:", ("1", "2"))]
    batch = engine.score_labels(requests)
    assert engine.settings["scoring"] == "prefix-tree"
    assert_scores(batch, map(reference.scores, requests))
    assert label_mass(batch.results[0]) > 0.5
    assert batch.computed_tokens < batch.prompt_tokens


def test_smollm2_writes_what_the_library_does(smollm2):
    (engine, reference), requests = smollm2, [say("What is 2 + 2?"), say("Describe a cup of tea.")]
    batch = engine.generate(requests, Decoding(12))
    assert batch.results == [library_reply(reference, request, 12) for request in requests]
    assert batch.computed_tokens < batch.prompt_tokens


@pytest.mark.parametrize(("model", "window"), [("gpt2", 1024), ("flan_t5", 512)])
def test_models_without_a_template_match_plain_passes_and_keep_to_their_window(request, model, window):
    engine, reference = request.getfixturevalue(model)
    # GPT-2's logits are near -100, where fp32 rounding alone approaches 1e-4.
    assert_scores(engine.score_labels(QUESTIONS), map(reference.scores, QUESTIONS), tolerance=5e-4)
    (too_long,) = engine.score_labels([ask("tea " * window)]).results
    assert too_long.kind == "too_long" and f"window is {window}" in too_long.reason


def test_flan_t5_puts_its_mass_on_the_right_letter(flan_t5):
    engine, _ = flan_t5
    tea, coffee = engine.score_labels(QUESTIONS).results
    assert math.exp(tea.logprobs[0]) > 0.5 and math.exp(coffee.logprobs[1]) > 0.5
