"""The sampler against its definition, written with a full sort."""

import math
import random

import pytest
import torch

from eval_backend.engines.hf.generation.sampling import pick_tokens
from eval_backend.engines.protocol import Decoding


def plain_pick(logits, draw, decoding):
    ranked = sorted(range(len(logits)), key=lambda token: -logits[token])[: decoding.top_k or None]
    weights = {token: math.exp(logits[token] / decoding.temperature) for token in ranked}
    nucleus, mass, needed = [], 0, decoding.top_p * sum(weights.values())
    for token in ranked:
        nucleus.append(token)
        mass += weights[token]
        if mass >= needed:
            break
    left = draw * mass
    for token in sorted(nucleus):
        left -= weights[token]
        if left < 0:
            return token


@pytest.mark.parametrize("top_k", [0, 1, 20, 5000])
@pytest.mark.parametrize("top_p", [0.0, 0.5, 0.95, 1.0])
@pytest.mark.parametrize("temperature", [0.6, 2.0])
def test_the_sampler_follows_its_definition(temperature, top_p, top_k):
    rng, decoding = random.Random(0), Decoding(1, temperature, top_p, top_k)
    logits = 2 * torch.randn(24, 700, generator=torch.Generator().manual_seed(0))
    draws = [0.0, *(rng.random() for _ in logits[1:])]
    expected = [plain_pick(row, draw, decoding) for row, draw in zip(logits.tolist(), draws, strict=True)]
    assert pick_tokens(logits, draws, decoding) == expected


@pytest.mark.parametrize("decoding", [Decoding(1), Decoding(1, 1.0), Decoding(1, 1.0, 0.9), Decoding(1, 1.0, 1.0, 3)])
@pytest.mark.parametrize("draw", [0.0, math.nextafter(1, 0)])
def test_impossible_tokens_are_never_picked_and_broken_rows_give_none(decoding, draw):
    logits = torch.tensor([[-math.inf, 1, -math.inf], [0, math.nan, 1], [0, math.inf, 1], [-math.inf] * 3])
    assert pick_tokens(logits, [draw] * 4, decoding) == [1, None, None, None]
