"""The generation loop: steps the model over one wave of replies after another."""

from collections.abc import Sequence

import torch
from transformers import PreTrainedModel

from eval_backend.engines.hf import hardware
from eval_backend.engines.hf.generation.forecast import ProgressForecast
from eval_backend.engines.hf.generation.reply import Reply
from eval_backend.engines.hf.generation.rows_factory import RowsFactory
from eval_backend.engines.hf.generation.sampling import pick_tokens
from eval_backend.engines.hf.generation.tree_rows import TreeRows
from eval_backend.engines.hf.generation.waves import Route, WavePlanner
from eval_backend.engines.hf.meter import ProgressMeter
from eval_backend.engines.protocol import Decoding, Progress

# A step of fewer tokens is quick, and reporting from inside it would slow it.
METERED_TOKENS = 24


class Writer:
    """Fills in the result of each reply. One that leaves its wave unfinished is read again in a later one."""

    def __init__(
        self,
        model: PreTrainedModel,
        factory: RowsFactory,
        replies: Sequence[Reply],
        decoding: Decoding,
        progress: Progress | None,
    ) -> None:
        self.computed_tokens = 0
        self._model = model
        self._factory = factory
        self._decoding = decoding
        self._waiting = list(replies)
        self._planner = WavePlanner(model, factory)
        self._forecast = ProgressForecast(replies, self._planner.limits.step_cost, progress)
        self._unread_tokens = 0
        self._waves_left = 1

    @torch.inference_mode()
    def run(self) -> None:
        while self._waiting:
            wave, *later = self._planner.plan(self._waiting)
            self._waiting = [reply for replies in later for reply in replies]
            self._unread_tokens = sum(map(self._planner.reading_cost, later))
            self._waves_left = 1 + len(later)
            self._write(wave)
            hardware.return_freed_memory()

    def _write(self, wave: list[Reply]) -> None:
        route, prompt_tokens = self._planner.route(wave[0]), self._planner.reading_cost(wave)
        may_postpone = bool(self._waiting) and not wave[0].tokens and route == Route.TREE
        rows = self._factory.tree_rows() if route == Route.TREE else self._factory.plain_rows()
        written, meter = [tuple(reply.tokens) for reply in wave], self._meter()
        self._announce(prompt_tokens + sum(map(len, written)))
        logits = rows.start([reply.prompt for reply in wave], written, meter)[:, None]
        self.computed_tokens += min(prompt_tokens, meter.computed_tokens)
        guesses: list[list[int]] = [[] for _ in wave]
        while True:
            self._extend(wave, logits, guesses, route)
            staying = self._planner.staying(wave, route)
            if may_postpone and self._planner.worth_postponing([wave[row] for row in staying]):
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
                guesses = self._planner.guess(wave)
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

    def _meter(self) -> ProgressMeter:
        return ProgressMeter(self._model, self._forecast.report)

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
                    self._planner.gave_nan.add(reply)
                else:
                    reply.result = hardware.not_finite(self._model.dtype)
                if token is None or token != guessed or reply.result:
                    break
