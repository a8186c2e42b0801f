"""Requests to score, and the definition of a score, written without the engine's code."""

import random

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from eval_backend.engines.hf.engine import TransformersEngine
from eval_backend.engines.protocol import GenerationRequest, LabelRequest, Message, ModelSource

WORDS = ("the", "train", "is", "my", "friend", "today", "quiet", "place", "dinner", "week")


def load(path, **options):
    return TransformersEngine(ModelSource(str(path)), device="cpu", **options)


def ask(question, prefill="Answer:", labels=("A", "B"), system=None):
    turns = [Message("system", system), Message("user", question), Message("assistant", prefill)]
    return LabelRequest(tuple(turn for turn in turns if turn.content is not None), labels)


def branching_requests(count=12, seed=0):
    """Short and long prompts with shared openings, several packs in all. The last repeats the first."""
    rng = random.Random(seed)

    def words(length):
        return " ".join(rng.choices(WORDS, k=length))

    openings = [words(20), words(300)]
    requests = [ask(f"{openings[index % 2]} {words(rng.randint(5, 90))}") for index in range(count - 1)]
    return [*requests, requests[0]]


class Reference:
    """One unpadded, uncached pass for each label."""

    def __init__(self, path, auto_class=AutoModelForCausalLM):
        self.tokenizer = AutoTokenizer.from_pretrained(str(path))
        self.model = auto_class.from_pretrained(str(path), dtype=torch.float32)

    def encode(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False)

    @torch.no_grad()
    def logprob(self, context, continuation, encoder_input=None):
        tokens = torch.tensor([context + continuation[:-1]])
        inputs = {"input_ids": tokens}
        if encoder_input:
            inputs = {"input_ids": torch.tensor([encoder_input]), "decoder_input_ids": tokens}
        logprobs = self.model(**inputs, use_cache=False).logits[0, len(context) - 1 :].log_softmax(-1)
        return sum(logprobs[index, token].item() for index, token in enumerate(continuation))

    def after(self, text, endings=(" A", " B")):
        context = self.encode(text)
        wholes = [self.encode(text + ending) for ending in endings]
        assert all(whole[: len(context)] == context for whole in wholes)
        return [self.logprob(context, whole[len(context) :]) for whole in wholes]

    def text(self, request):
        *turns, prefill = request.messages
        if self.tokenizer.chat_template:
            messages = [turn._asdict() for turn in turns]
            opened = self.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
            return opened + prefill.content
        (question,) = turns
        return f"User: {question.content}\n\nAssistant: {prefill.content}"

    def scores(self, request, bos=""):
        text = self.text(request)
        if self.model.config.is_encoder_decoder:
            start, prompt = [self.model.generation_config.decoder_start_token_id], self.tokenizer.encode(text)
            return [self.logprob(start, self.encode(label), prompt) for label in request.labels]
        return self.after(bos + text, [f" {label}" for label in request.labels])


def assert_scores(batch, expected, tolerance=1e-4):
    assert [result.logprobs for result in batch.results] == [pytest.approx(row, abs=tolerance) for row in expected]


def say(question, seed=0, prefill=None):
    return GenerationRequest(ask(question, prefill).messages, seed)


def open_requests(count=6):
    """The branching prompts, with no prefill."""
    return [GenerationRequest(request.messages[:-1], seed) for seed, request in enumerate(branching_requests(count))]
