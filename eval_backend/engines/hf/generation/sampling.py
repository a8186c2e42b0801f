"""Picks tokens from logits. All chance comes from the caller's draws, one for each token."""

from collections.abc import Sequence

import torch

from eval_backend.engines.protocol import Decoding

# Without top-k, the nucleus is first looked for among this many tokens, to avoid sorting the vocabulary.
FIRST_CANDIDATES = 64


def pick_tokens(logits: torch.Tensor, draws: Sequence[float], decoding: Decoding) -> list[int | None]:
    """For each row and its uniform draw from [0, 1), a token, or None where the logits are not usable."""
    usable = logits.amax(dim=-1).isfinite()
    if not usable.all():
        logits = logits.masked_fill(~usable[:, None], 0.0)
    tokens = logits.argmax(dim=-1) if decoding.temperature == 0 else _sample(logits.float(), draws, decoding)
    return [token if ok else None for token, ok in zip(tokens.tolist(), usable.tolist(), strict=True)]


def _sample(logits: torch.Tensor, draws: Sequence[float], decoding: Decoding) -> torch.Tensor:
    if not decoding.top_k and decoding.top_p >= 1:
        return _invert(torch.softmax(logits / decoding.temperature, dim=-1), draws)[:, 0]
    probabilities, tokens = _candidates(logits, decoding)
    outside_nucleus = probabilities.cumsum(dim=-1) - probabilities >= decoding.top_p
    outside_nucleus[:, 0] = False
    # In the vocabulary's order, rounding that swaps two close candidates does not swap their draws.
    tokens, order = tokens.sort(dim=-1)
    weights = probabilities.masked_fill(outside_nucleus, 0.0).gather(-1, order)
    return tokens.gather(-1, _invert(weights, draws))[:, 0]


def _candidates(logits: torch.Tensor, decoding: Decoding) -> tuple[torch.Tensor, torch.Tensor]:
    """Probabilities and tokens, likeliest first, among which every row's nucleus lies."""
    size = logits.shape[-1]
    if decoding.top_k:
        best, tokens = logits.topk(min(decoding.top_k, size))
        return torch.softmax(best / decoding.temperature, dim=-1), tokens
    probabilities = torch.softmax(logits / decoding.temperature, dim=-1)
    count = FIRST_CANDIDATES
    while True:
        best, tokens = probabilities.topk(min(count, size))
        if count >= size or best.sum(dim=-1).min() >= decoding.top_p:
            return best, tokens
        count *= 8


def _invert(weights: torch.Tensor, draws: Sequence[float]) -> torch.Tensor:
    """The column in whose share of its row's weight each draw falls."""
    totals = weights.double().cumsum(dim=-1)
    targets = totals.new_tensor(draws)[:, None] * totals[:, -1:]
    return torch.searchsorted(totals, targets, right=True)
