"""The multiplications that each side cannot avoid, and how fast this machine multiplies matrices."""

from typing import NamedTuple

import torch

SIDE = 2048


class Costs(NamedTuple):
    """Floating-point operations of the linear layers, for one token. Attention is not counted, on either side."""

    body: int
    read_only: int  # the part of the body that the lean pass computes only where a logit is wanted
    head: int


def costs_of(model, lean):
    linears = {name: 2 * part.weight.numel() for name, part in model.named_modules() if type(part) is torch.nn.Linear}
    head = 2 * model.get_output_embeddings().weight.numel()
    last = f".layers.{model.config.num_hidden_layers - 1}."
    read_only = sum(cost for name, cost in linears.items() if last in name and not name.endswith(("k_proj", "v_proj")))
    return Costs(sum(linears.values()) - head, read_only if lean else 0, head)


def operations(race, costs):
    """Tokens and operations: the peer's, then ours. It has logits for every token that it scores, but not to write."""
    reads = race.passes
    written = sum(reply.n_tokens - 1 for reply in race.batch.results) if race.work.decoding else 0
    writing = written * (costs.body + costs.head)
    theirs = race.plain_tokens * costs.body + (reads if race.work.decoding else race.plain_tokens) * costs.head
    ours = race.tree_tokens * (costs.body - costs.read_only) + reads * (costs.read_only + costs.head)
    return (race.plain_tokens + written, theirs + writing), (race.tree_tokens + written, ours + writing)


def matmul_rate(device, dtype, clock):
    """Operations a second, at the best of several large multiplications."""
    side = SIDE if device == "cpu" else 4 * SIDE
    matrix = torch.randn(side, side, device=device).to(getattr(torch, dtype))
    product, seconds = torch.empty_like(matrix), []
    for _ in range(4):
        start = clock()
        torch.mm(matrix, matrix, out=product)[0, 0].item()  # reading a value waits for a GPU
        seconds.append(clock() - start)
    return 2 * side**3 / min(seconds)
