"""Real tokenizers, templates and weights, downloaded from the Hub."""

import math

import pytest
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

from tests.eval_backend.engines.reference import Reference, ask, assert_scores, load

QUESTIONS = [
    ask(f"I love {drink}. Which do I love?\nA. tea\nB. coffee\nReply with one letter.") for drink in ("tea", "coffee")
]


def label_mass(result):
    return sum(map(math.exp, result.logprobs))


def test_smollm2_takes_the_tree_and_answers_with_a_letter():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    # Its tokenizer splits " 1" into a space and a digit.
    engine, requests = load(name), [*QUESTIONS, ask("Rate tea from 1 to 2.", "Rating:", ("1", "2"))]
    batch = engine.score_labels(requests)
    assert engine.settings["scoring"] == "prefix-tree"
    assert_scores(batch, map(Reference(name).scores, requests))
    assert label_mass(batch.results[0]) > 0.5
    assert batch.computed_tokens < batch.prompt_tokens


@pytest.mark.parametrize(
    ("name", "auto_class", "window"),
    [("openai-community/gpt2", AutoModelForCausalLM, 1024), ("google/flan-t5-small", AutoModelForSeq2SeqLM, 512)],
)
def test_models_without_a_template_match_plain_passes_and_keep_to_their_window(name, auto_class, window):
    engine = load(name)
    # GPT-2's logits are near -100, where fp32 rounding alone approaches 1e-4.
    assert_scores(engine.score_labels(QUESTIONS), map(Reference(name, auto_class).scores, QUESTIONS), tolerance=5e-4)
    (too_long,) = engine.score_labels([ask("tea " * window)]).results
    assert too_long.kind == "too_long" and f"window is {window}" in too_long.reason


def test_flan_t5_puts_its_mass_on_the_right_letter():
    tea, coffee = load("google/flan-t5-small").score_labels(QUESTIONS).results
    assert math.exp(tea.logprobs[0]) > 0.5 and math.exp(coffee.logprobs[1]) > 0.5
