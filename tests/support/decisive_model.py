"""A tiny real model that always replies "Answer: A" or "Answer: B". The letter depends on the whole prompt."""

from itertools import pairwise

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from eval_backend.benchmarks.event import BENCHMARK
from eval_backend.benchmarks.event.items import to_items
from eval_backend.benchmarks.event.records import parse_records
from tests.support.small_suites import small_records
from tests.support.tiny_models import CHAT_TEMPLATE, EOS_ID, save_chat_model

THINKING_TEMPLATE = CHAT_TEMPLATE + "{% if add_generation_prompt and enable_thinking %}<think>\n{% endif %}"


def save_decisive_model(path, seed=0, *, chat_template=CHAT_TEMPLATE, **config):
    save_chat_model(path, seed, chat_template=chat_template, tie_word_embeddings=False, **config)
    model, tokenizer = AutoModelForCausalLM.from_pretrained(path), AutoTokenizer.from_pretrained(path)
    *lead_in, a, b = tokenizer.encode("Answer: A B", add_special_tokens=False)
    # One hidden dimension for each step of the reply. No layer writes to these, so they name the last token.
    steps = list(pairwise([slice(None), *lead_in, [a, b], EOS_ID]))
    embeddings, head = model.get_input_embeddings().weight, model.get_output_embeddings().weight
    with torch.no_grad():
        for layer in model.model.layers:
            layer.self_attn.o_proj.weight[: len(steps)] = 0
            layer.mlp.down_proj.weight[: len(steps)] = 0
        head[:, : len(steps)] = 0
        for dimension, (after, says) in enumerate(steps):
            embeddings[after, : len(steps)] = torch.eye(len(steps))[dimension]
            head[says, dimension] = 40
        # Random weights favour one letter on every prompt. Without their mean, the picks divide.
        typical = torch.stack([model.model(tokens).last_hidden_state[0, -1] for tokens in _prompts(tokenizer)]).mean(0)
        head[a] -= typical * ((head[a] - head[b]) @ typical) / (typical @ typical)
    model.save_pretrained(path)
    return path


def _prompts(tokenizer):
    for item in to_items(parse_records(small_records(), "samples"))[::13]:
        messages = [message._asdict() for message in BENCHMARK.chat(item, "probe")]
        yield tokenizer.apply_chat_template(messages, continue_final_message=True, return_tensors="pt")["input_ids"]
