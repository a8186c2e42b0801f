"""What scorers work on: sequences of tokens, and the places where a log-probability is read."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import torch

from eval_backend.engines.hf.vocabulary import Tokens


class Pass(NamedTuple):
    """The input of one plain forward pass."""

    tokens: Tokens
    encoder_tokens: Tokens = ()


class Read(NamedTuple):
    """Asks how likely `token` is to follow the token at `position`."""

    position: int
    token: int


Reads = Mapping[Pass, Collection[Read]]
Logprobs = dict[Pass, dict[Read, float]]


def pick_logprobs(logits: torch.Tensor, rows: Sequence[int], tokens: Sequence[int]) -> list[float]:
    """One log-probability for each pair of a row of `logits` and a token, normalised in fp32."""
    return torch.log_softmax(logits.float(), dim=-1)[list(rows), list(tokens)].tolist()
