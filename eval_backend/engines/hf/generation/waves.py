"""Divides replies into waves: batches that can be written together, and whose cache fits in memory."""

import math
from collections.abc import Sequence
from enum import IntEnum

from transformers import PreTrainedModel

from eval_backend.engines.hf import hardware
from eval_backend.engines.hf.architecture import cache_bytes_per_token, rope_switch, weight_bytes
from eval_backend.engines.hf.generation.reply import Reply
from eval_backend.engines.hf.generation.rows_factory import RowsFactory
from eval_backend.engines.hf.generation.tree_rows import GROWTH
from eval_backend.engines.hf.prefix_tree import PrefixTree

# Prompts within one band of lengths are sorted by their tokens, so that a wave holds those that share the most.
LENGTH_BAND = 512
GUESSED_TOKENS_PER_STEP = 160


class Route(IntEnum):
    """The way in which a reply is computed. A wave takes one."""

    TREE = 0
    PLAIN = 1
    PAST_ROPE_SWITCH = 2


class WavePlanner:
    """Says which replies share a wave, which of them stay in it after a step, and how far ahead they may guess."""

    def __init__(self, model: PreTrainedModel, factory: RowsFactory) -> None:
        self.limits = hardware.wave_limits(model.device, weight_bytes(model))
        self.gave_nan: set[Reply] = set()  # in the tree, so they go on in plain rows
        self._factory = factory
        self._is_encoder_decoder = model.config.is_encoder_decoder
        self._cache_tokens = self.limits.cache_bytes // cache_bytes_per_token(model, factory.cache_dtype)
        self._longest = {Route.TREE: factory.tree_max_length, Route.PLAIN: rope_switch(model.config)}

    def route(self, reply: Reply) -> Route:
        if len(reply) <= self._longest[Route.TREE] and reply not in self.gave_nan:
            return Route.TREE
        return Route.PLAIN if len(reply) <= self._longest[Route.PLAIN] else Route.PAST_ROPE_SWITCH

    def plan(self, waiting: Sequence[Reply]) -> list[list[Reply]]:
        groups: dict[tuple[int, ...], list[Reply]] = {}
        for reply in waiting:
            # An encoder-decoder's replies cannot be padded.
            age = len(reply.tokens) if self._is_encoder_decoder else bool(reply.tokens)
            groups.setdefault((age, self.route(reply)), []).append(reply)
        return [wave for key in sorted(groups) for wave in self._split(groups[key], Route(key[1]))]

    def _split(self, replies: list[Reply], route: Route) -> list[list[Reply]]:
        band = LENGTH_BAND if route == Route.TREE else 1
        most_rows = self.limits.rows if route == Route.TREE or self._factory.can_batch else 1
        # Equal waves, so that the last is not a narrow one.
        most_rows = math.ceil(len(replies) / math.ceil(len(replies) / most_rows))
        waves: list[list[Reply]] = [[]]
        for reply in sorted(replies, key=lambda reply: (len(reply) // band, reply.context)):
            rows, longest = len(waves[-1]) + 1, max(map(len, [reply, *waves[-1]]))
            # A plain wave is read in one pass, whose activations need room too.
            readable = route == Route.TREE or rows * longest <= self.limits.plain_tokens
            if rows > 1 and not (
                rows <= most_rows and readable and rows * (longest + 2 * GROWTH) <= self._cache_tokens
            ):
                waves.append([])
            waves[-1].append(reply)
        return waves

    def reading_cost(self, wave: Sequence[Reply]) -> int:
        """How many prompt tokens the wave computes."""
        prompts = [reply.prompt for reply in wave]
        return len(PrefixTree(prompts)) if self.route(wave[0]) == Route.TREE else sum(map(len, prompts))

    def staying(self, wave: Sequence[Reply], route: Route) -> list[int]:
        """The rows that go on, in an order that moves as few as possible: the last ones fill the gaps."""
        rows = [row for row, reply in enumerate(wave) if reply.result is None and self.route(reply) == route]
        longest = max((len(wave[row]) for row in rows), default=0)
        rows = rows[: max(1, self._cache_tokens // (longest + GROWTH))]
        in_place = set(rows)
        fillers = reversed(rows)
        return [row if row in in_place else next(fillers) for row in range(len(rows))]

    def worth_postponing(self, stragglers: Sequence[Reply]) -> bool:
        """Whether to read them again with other waves' stragglers. A reply tends to last as long again as it has."""
        if not stragglers or len(stragglers[0].tokens) * self.limits.step_cost < 2 * sum(map(len, stragglers)):
            return False
        return not all(reply.guess() for reply in stragglers)

    def guess(self, wave: Sequence[Reply]) -> list[list[int]]:
        """Tokens to check in each row's next step. Rows take equally many, so it pays only if most of them repeat."""
        room = min(self._longest[Route.TREE], self._cache_tokens // len(wave) - GROWTH) - max(map(len, wave))
        most = min(GUESSED_TOKENS_PER_STEP // len(wave) - 1, room)
        guesses = [reply.guess()[:most] if most > 0 else [] for reply in wave]
        count = sorted(map(len, guesses))[len(wave) // 3]
        # Any token will do to fill a row, since a wrong guess is dropped.
        return [(guess + reply.tokens[-1:] * count)[:count] for reply, guess in zip(wave, guesses, strict=True)]
