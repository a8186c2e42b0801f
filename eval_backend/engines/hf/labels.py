"""Finds the tokens of each label in the context of its prompt."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

import torch
from transformers import PreTrainedModel

from eval_backend.engines.hf.hardware import not_finite
from eval_backend.engines.hf.passes import Logprobs, Pass, Read
from eval_backend.engines.hf.prefix_tree import shared_length
from eval_backend.engines.hf.rendering import ChatRefused, ChatRenderer, prefill_of
from eval_backend.engines.hf.vocabulary import Tokens, Vocabulary
from eval_backend.engines.protocol import Failure, LabelRequest, LabelScores
from submissions.errors import ModelError

# A label can only change the last few tokens of a prompt, so only this many characters are tokenised again.
TAIL_CHARACTERS = 64
# How many untouched tokens of the tail must match the whole prompt's before the tail is trusted.
ANCHOR_TOKENS = 3
NO_SPACE_AFTER = ("(", "[", "{", ">", "\n", "\t")


class LabelPath(NamedTuple):
    """Where a label's log-probability comes from: the sum of these reads of this pass."""

    forward: Pass
    reads: tuple[Read, ...]


class _Fork(NamedTuple):
    """A text's tokens, how many of them every label leaves as they are, and each label's tokens from there on."""

    tokens: Tokens
    shared: int
    continuations: tuple[Tokens, ...]


class LabelEncoder:
    def __init__(self, model: PreTrainedModel, vocabulary: Vocabulary, renderer: ChatRenderer) -> None:
        self._vocabulary = vocabulary
        self._renderer = renderer
        self._decoder_start = decoder_start(model, vocabulary) if model.config.is_encoder_decoder else None
        # A template writes its own BOS and EOS.
        self._opening = () if renderer.has_template else vocabulary.opening
        self._closing = () if renderer.has_template else vocabulary.closing
        self._cached_fork = lru_cache(maxsize=4096)(self._fork)

    def encode(self, requests: Sequence[LabelRequest]) -> list[list[LabelPath] | Failure]:
        texts = [self._render(request) for request in requests]
        stems = list({text.rstrip(" "): None for text in texts if isinstance(text, str)})
        tokens = dict(zip(stems, self._vocabulary.encode(stems), strict=True))
        return [
            self._paths(request, text, tokens[text.rstrip(" ")]) if isinstance(text, str) else text
            for request, text in zip(requests, texts, strict=True)
        ]

    def _render(self, request: LabelRequest) -> str | Failure:
        """The text that a bare label follows, ending in a space where one is due."""
        try:
            text = self._renderer.render(request.messages)
        except ChatRefused as refusal:
            return Failure("error", str(refusal))
        prefill = prefill_of(request.messages)
        return f"{text} " if prefill and not prefill.endswith((" ", *NO_SPACE_AFTER)) else text

    def _paths(self, request: LabelRequest, text: str, prompt: Tokens) -> list[LabelPath]:
        encoder_tokens: Tokens = ()
        if self._decoder_start is None:
            stem = text.rstrip(" ")
            fork = self._fork_prompt(stem, prompt, tuple(text[len(stem) :] + label for label in request.labels))
            context = self._opening + prompt[: fork.shared]
        else:
            fork = self._cached_fork("", request.labels)
            context, encoder_tokens = self._decoder_start, self._opening + prompt + self._closing
        self._check_distinct(request.labels, fork.continuations)
        return [
            LabelPath(
                Pass(context + continuation[:-1], encoder_tokens),
                tuple(Read(position, token) for position, token in enumerate(continuation, len(context) - 1)),
            )
            for continuation in fork.continuations
        ]

    def _fork_prompt(self, stem: str, prompt: Tokens, endings: tuple[str, ...]) -> _Fork:
        tail = self._cached_fork(stem[-TAIL_CHARACTERS:], endings)
        fused = len(tail.tokens) - tail.shared
        compared = fused + ANCHOR_TOKENS
        if tail.shared >= ANCHOR_TOKENS and tail.tokens[-compared:] == prompt[-compared:]:
            return _Fork(prompt, len(prompt) - fused, tail.continuations)
        return self._fork(stem, endings)

    def _fork(self, text: str, endings: tuple[str, ...]) -> _Fork:
        tokens, *labelled = self._vocabulary.encode([text, *(text + ending for ending in endings)])
        # If one label fuses with the prompt's end, all are scored from before it, or they could not be compared.
        shared = min(shared_length(tokens, whole) for whole in labelled)
        return _Fork(tokens, shared, tuple(whole[shared:] for whole in labelled))

    def _check_distinct(self, labels: tuple[str, ...], continuations: tuple[Tokens, ...]) -> None:
        unreadable = any(not tokens or self._vocabulary.unknown in tokens for tokens in continuations)
        # A label that begins another would be credited with the probability of both.
        nested = any(longer[: len(shorter)] == shorter for shorter, longer in permutations(continuations, 2))
        if unreadable or nested:
            raise ModelError(
                f"The model's tokenizer cannot tell the labels {', '.join(map(repr, labels))} apart. "
                "Use a mode that does not score labels."
            )


def refusal_of(paths: Sequence[LabelPath], window: int, n_embeddings: int) -> Failure | None:
    inputs = {tokens for path in paths for tokens in path.forward if tokens}
    length = max(map(len, inputs), default=0)
    if length > window:
        return Failure("too_long", f"The prompt has {length} tokens, and the model's window is {window}.")
    if any(read.position < 0 for path in paths for read in path.reads):
        return Failure("error", "A label fuses with the whole prompt, leaving no token to score it from.")
    highest = max([*map(max, inputs), *(read.token for path in paths for read in path.reads)])
    if highest >= n_embeddings:
        return Failure("error", f"The tokenizer gives token {highest}, for which the model has no embedding.")
    return None


def add_up(paths: Sequence[LabelPath], logprobs: Logprobs, dtype: torch.dtype) -> LabelScores | Failure:
    scores = tuple(sum(logprobs[path.forward][read] for read in path.reads) for path in paths)
    if all(map(math.isfinite, scores)):
        return LabelScores(scores)
    return not_finite(dtype)


def decoder_start(model: PreTrainedModel, vocabulary: Vocabulary) -> Tokens:
    start = model.generation_config.decoder_start_token_id
    if start is None:
        start = model.generation_config.bos_token_id
    if start is None:
        raise ModelError("The model does not say how its decoder starts. Set decoder_start_token_id in its config.")
    # BART's replies open with BOS after the start token; elsewhere BOS is the start token.
    return (start, *(token for token in vocabulary.opening if token != start))
