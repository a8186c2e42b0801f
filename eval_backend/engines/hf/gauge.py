"""Counts a model's tokens and guesses its speed on this machine, without its weights."""

import sys
import time
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from functools import cached_property
from itertools import pairwise, takewhile

import torch
from transformers import AutoModel, PreTrainedModel, PreTrainedTokenizerBase

from eval_backend.engines.hf import hardware
from eval_backend.engines.hf.description import Description
from eval_backend.engines.hf.rendering import ChatRefused, ChatRenderer
from eval_backend.engines.hf.vocabulary import Vocabulary
from eval_backend.engines.protocol import Chat, ModelSource

# Of the rate on two large matrices, about what a model's linear layers reach on a CPU. Not measured on a GPU.
SHARE_OF_PEAK = 0.45
MATRIX_SIDE = {"cpu": 768, "cuda": 4096}
TIMING_SECONDS = 0.3


class ModelGauge:
    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, device: torch.device, dtype: torch.dtype
    ) -> None:
        self._vocabulary = Vocabulary(tokenizer)
        self._renderer = ChatRenderer(tokenizer, self._vocabulary)
        self._device, self._dtype = device, dtype
        self._shares_prefixes = not model.config.is_encoder_decoder and getattr(model.config, "is_decoder", True)
        tables = {id(part.weight) for part in model.modules() if isinstance(part, torch.nn.Embedding)}
        self._weights = sum(weight.numel() for weight in model.parameters() if id(weight) not in tables)
        if model.config.is_encoder_decoder:
            self._weights //= 2  # a token passes through one of the two

    @classmethod
    def of_files(cls, source: ModelSource, device_name: str, dtype_name: str) -> "ModelGauge":
        description, device = Description.fetch(source), hardware.choose_device(device_name)
        with redirect_stdout(sys.stderr), torch.device("meta"):
            shapes = AutoModel.from_config(description.config, trust_remote_code=False)
        return cls(shapes, description.tokenizer, device, hardware.choose_dtype(dtype_name, device))

    def count(self, chats: Sequence[Chat]) -> tuple[int, int]:
        texts = []
        for chat in chats:
            with suppress(ChatRefused):
                texts.append(self._renderer.render(chat))
        prompts = sorted(self._vocabulary.encode(texts))
        total = sum(map(len, prompts))
        shared = (takewhile(bool, map(int.__eq__, *pair)) for pair in pairwise(prompts) if self._shares_prefixes)
        return total, total - sum(map(sum, shared))

    @cached_property
    def tokens_per_second(self) -> float:
        side = MATRIX_SIDE.get(self._device.type, MATRIX_SIDE["cpu"])
        matrix = torch.full((side, side), 1 / side, device=self._device, dtype=self._dtype)
        (matrix @ matrix)[0, 0].item()  # the first product also sets the library up
        began, products = time.perf_counter(), 0
        while (seconds := time.perf_counter() - began) < TIMING_SECONDS or not products:
            (matrix @ matrix)[0, 0].item()
            products += 1
        return SHARE_OF_PEAK * products * side**3 / seconds / self._weights
