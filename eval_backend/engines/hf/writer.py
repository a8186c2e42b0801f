"""Writes replies in waves: batches that fit the cache's budget, and shrink as their replies end."""

import math
from collections.abc import Sequence
from enum import IntEnum

import torch
from transformers import PreTrainedModel

from eval_backend.engines.hf import hardware
from eval_backend.engines.hf.architecture import cache_bytes_per_token, rope_switch
from eval_backend.engines.hf.forecast import Forecast
from eval_backend.engines.hf.meter import Meter
from eval_backend.engines.hf.prefix_tree import PrefixTree
from eval_backend.engines.hf.reply import Reply
from eval_backend.engines.hf.row_maker import RowMaker
from eval_backend.engines.hf.sampling import pick_tokens
from eval_backend.engines.hf.tree_rows import GROWTH, TreeRows
from eval_backend.engines.protocol import Decoding, Progress

# Prompts within one band of lengths are sorted by their tokens, so that a wave holds those that share the most.
LENGTH_BAND = 512
GUESSED_TOKENS_PER_STEP = 160
# A step of fewer tokens is quick, and reporting from inside it would slow it.
METERED_TOKENS = 24


class Route(IntEnum):
    TREE = 0
    PLAIN = 1
    PAST_ROPE_SWITCH = 2


class Writer:
    """Fills in the result of each reply. One that leaves its wave unfinished is read again in a later one."""

    def __init__(
        self,
        model: PreTrainedModel,
        maker: RowMaker,
        replies: Sequence[Reply],
        decoding: Decoding,
        progress: Progress | None,
    ) -> None:
        self.computed_tokens = 0
        self._model = model
        self._maker = maker
        self._decoding = decoding
        self._waiting = list(replies)
        self._spoiled: set[Reply] = set()
        self._limits = hardware.wave_limits(model.device)
        self._cache_tokens = self._limits.cache_bytes // cache_bytes_per_token(model)
        self._longest = {Route.TREE: maker.tree_reach, Route.PLAIN: rope_switch(model.config)}
        self._forecast = Forecast(replies, self._limits.step_cost, decoding.thinking, progress)
        self._unread_tokens = 0
        self._waves_left = 1

    @torch.inference_mode()
    def run(self) -> None:
        while self._waiting:
            wave, *later = self._plan()
            self._waiting = [reply for replies in later for reply in replies]
            self._unread_tokens = sum(map(self._reading_cost, later))
            self._waves_left = 1 + len(later)
            self._write(wave)
            hardware.return_freed_memory()

    def _route(self, reply: Reply) -> Route:
        if len(reply) <= self._longest[Route.TREE] and reply not in self._spoiled:
            return Route.TREE
        return Route.PLAIN if len(reply) <= self._longest[Route.PLAIN] else Route.PAST_ROPE_SWITCH

    def _plan(self) -> list[list[Reply]]:
        groups: dict[tuple[int, ...], list[Reply]] = {}
        for reply in self._waiting:
            # An encoder-decoder's replies cannot be padded.
            age = len(reply.tokens) if self._model.config.is_encoder_decoder else bool(reply.tokens)
            groups.setdefault((age, self._route(reply)), []).append(reply)
        return [wave for key in sorted(groups) for wave in self._split(groups[key], Route(key[1]))]

    def _split(self, replies: list[Reply], route: Route) -> list[list[Reply]]:
        band = LENGTH_BAND if route == Route.TREE else 1
        most_rows = self._limits.rows if route == Route.TREE or self._maker.can_batch else 1
        # Equal waves, so that the last is not a narrow one.
        most_rows = math.ceil(len(replies) / math.ceil(len(replies) / most_rows))
        waves: list[list[Reply]] = [[]]
        for reply in sorted(replies, key=lambda reply: (len(reply) // band, reply.context)):
            rows, longest = len(waves[-1]) + 1, max(map(len, [reply, *waves[-1]]))
            # A plain wave is read in one pass, whose activations need room too.
            readable = route == Route.TREE or rows * longest <= self._limits.plain_tokens
            if rows > 1 and not (
                rows <= most_rows and readable and rows * (longest + 2 * GROWTH) <= self._cache_tokens
            ):
                waves.append([])
            waves[-1].append(reply)
        return waves

    def _reading_cost(self, wave: Sequence[Reply]) -> int:
        """Prompt tokens only: those that the wave computes."""
        prompts = [reply.prompt for reply in wave]
        return len(PrefixTree(prompts)) if self._route(wave[0]) == Route.TREE else sum(map(len, prompts))

    def _write(self, wave: list[Reply]) -> None:
        route, prompt_tokens = self._route(wave[0]), self._reading_cost(wave)
        self.computed_tokens += prompt_tokens
        may_park = bool(self._waiting) and not wave[0].tokens and route == Route.TREE
        rows = self._maker.tree_rows() if route == Route.TREE else self._maker.plain_rows()
        self._announce(prompt_tokens + sum(len(reply.tokens) for reply in wave))
        written = [tuple(reply.tokens) for reply in wave]
        logits = rows.start([reply.prompt for reply in wave], written, self._meter())[:, None]
        guesses: list[list[int]] = [[] for _ in wave]
        while True:
            self._extend(wave, logits, guesses, route)
            staying = self._staying(wave, route)
            if may_park and self._worth_parking([wave[row] for row in staying]):
                staying = []
            if len(staying) < len(wave):
                left = set(range(len(wave))) - set(staying)
                self._waiting += [wave[row] for row in sorted(left) if wave[row].result is None]
                if not staying:
                    return
                rows.keep(staying)
                wave = [wave[row] for row in staying]
            guesses = [[] for _ in wave]
            if isinstance(rows, TreeRows):
                rows.truncate([len(reply) - 1 for reply in wave])
                guesses = self._guess(wave)
            tokens = [[reply.tokens[-1], *guess] for reply, guess in zip(wave, guesses, strict=True)]
            count = sum(map(len, tokens))
            self._announce(self._forecast.step_cost(wave, count))
            if count < METERED_TOKENS and route == Route.TREE:
                logits = rows.step(tokens)
                self._forecast.report(1.0)
            else:
                meter = self._meter()
                meter.expect(count)
                with meter.step(count):
                    logits = rows.step(tokens)

    def _announce(self, cost: float) -> None:
        self._forecast.begin(cost, self._unread_tokens, self._waves_left)

    def _meter(self) -> Meter:
        return Meter(self._model, self._forecast.report)

    def _extend(self, wave: Sequence[Reply], logits: torch.Tensor, guesses: list[list[int]], route: Route) -> None:
        """Logits after a guessed token count only if that token was in fact picked, so guessing changes no reply."""
        count = logits.shape[1]
        draws = [draw for reply in wave for draw in reply.draws(count)]
        picked = pick_tokens(logits.flatten(0, 1), draws, self._decoding)
        for row, reply in enumerate(wave):
            for token, guessed in zip(picked[row * count : (row + 1) * count], [*guesses[row], None], strict=True):
                if token is not None:
                    reply.append(token)
                elif route == Route.TREE:
                    # A mask does not stop NaN, so one bad prompt spoils its whole pack. Plain rows tell which it was.
                    self._spoiled.add(reply)
                else:
                    reply.result = hardware.not_finite(self._model.dtype)
                if token is None or token != guessed or reply.result:
                    break

    def _staying(self, wave: Sequence[Reply], route: Route) -> list[int]:
        """The rows that go on, in an order that moves as few as possible: the last ones fill the gaps."""
        rows = [row for row, reply in enumerate(wave) if reply.result is None and self._route(reply) == route]
        longest = max((len(wave[row]) for row in rows), default=0)
        rows = rows[: max(1, self._cache_tokens // (longest + GROWTH))]
        in_place = set(rows)
        fillers = reversed(rows)
        return [row if row in in_place else next(fillers) for row in range(len(rows))]

    def _worth_parking(self, stragglers: Sequence[Reply]) -> bool:
        """Whether to read them again with other waves' stragglers. A reply tends to last as long again as it has."""
        if not stragglers or len(stragglers[0].tokens) * self._limits.step_cost < 2 * sum(map(len, stragglers)):
            return False
        return not all(reply.guess() for reply in stragglers)

    def _guess(self, wave: Sequence[Reply]) -> list[list[int]]:
        """Rows take equally many tokens, so guessing pays only when most of them repeat themselves."""
        room = min(self._longest[Route.TREE], self._cache_tokens // len(wave) - GROWTH) - max(map(len, wave))
        most = min(GUESSED_TOKENS_PER_STEP // len(wave) - 1, room)
        guesses = [reply.guess()[:most] if most > 0 else [] for reply in wave]
        count = sorted(map(len, guesses))[len(wave) // 3]
        # Any token will do to fill a row, since a wrong guess is dropped.
        return [(guess + reply.tokens[-1:] * count)[:count] for reply, guess in zip(wave, guesses, strict=True)]
