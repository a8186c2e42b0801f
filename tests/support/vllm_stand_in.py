"""Stands in for vLLM on a CPU, computing with transformers in float32. It proves our side only.

It takes only the arguments and choices that the pinned release takes (vllm_signatures.py has them), and refuses
what that refuses. Where vLLM has a default that would spoil a result, or reads files in its own way, so does this.
"""

import json
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from importlib.machinery import ModuleSpec
from importlib.metadata import version
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest
import torch
from peft import PeftModel
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModelForCausalLM, TopKLogitsWarper, TopPLogitsWarper

from tests.support.vllm_signatures import recorded

VERSION = "0.35.0"
BLOCK = 16
REAL = recorded()
CHOICES = {
    "runner": "RunnerType",
    "dtype": "ModelDType",
    "distributed_executor_backend": "DistributedExecutorBackend",
    "load_format": "LoadFormats",
    "config_format": "ConfigFormat",
    "tokenizer_mode": "TokenizerMode",
    "logprobs_mode": "LogprobsMode",
    "max_lora_rank": "MaxLoRARanks",
}


class RequestOutputKind(Enum):
    CUMULATIVE = 0
    DELTA = 1


@dataclass(kw_only=True)
class SamplingParams:
    temperature: float = 1.0
    top_p: float = 1.0
    top_k: int = 0
    min_p: float = 0.0
    repetition_penalty: float = 1.0
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    seed: int | None = None
    max_tokens: int = 16
    ignore_eos: bool = False
    logprobs: int | None = None
    logprob_token_ids: list[int] | None = None
    detokenize: bool = True
    output_kind: RequestOutputKind = RequestOutputKind.CUMULATIVE

    def __post_init__(self):
        assert 0 <= self.temperature <= 2 and 0 < self.top_p <= 1 and self.top_k >= -1 and self.max_tokens >= 1
        if self.logprob_token_ids is not None:
            assert len(self.logprob_token_ids) <= 256 and self.logprobs in (None, len(self.logprob_token_ids))


@dataclass
class LoRARequest:
    lora_name: str
    lora_int_id: int
    lora_path: str

    def __post_init__(self):
        assert self.lora_int_id >= 1 and self.lora_path


def tokens_input(prompt_token_ids):
    return {"type": "token", "prompt_token_ids": prompt_token_ids}


@dataclass
class LLM:
    model: str
    runner: str = "auto"
    dtype: str = "auto"
    tensor_parallel_size: int = 1
    distributed_executor_backend: str | None = None
    trust_remote_code: bool = False
    load_format: str = "auto"
    config_format: str = "auto"
    tokenizer_mode: str = "auto"
    generation_config: str = "auto"
    logprobs_mode: str = "raw_logprobs"
    enable_prefix_caching: bool | None = None
    language_model_only: bool = False
    max_model_len: int | None = None
    max_num_seqs: int = 1024
    enable_lora: bool = False
    max_lora_rank: int = 16

    def __post_init__(self):
        assert all(getattr(self, name) in REAL[choices] for name, choices in CHOICES.items())
        assert not self.enable_lora or self.dtype in ("float16", "bfloat16")
        assert self.logprobs_mode == "raw_logprobs"
        self.llm_engine = LLMEngine(self)
        self.model_config = SimpleNamespace(max_model_len=self.llm_engine.longest)
        MACHINE.loaded.append(self)


class LLMEngine:
    """Each step gives a few of the requests one more token, latest first."""

    def __init__(self, llm):
        self.llm, self.unfinished, self._blocks = llm, {}, set()
        self._models = {None: self._load()}
        self._config = self._models[None].config
        if "linear_attention" in (getattr(self._config, "layer_types", None) or ()):
            assert llm.dtype != "float32" and llm.max_num_seqs <= MACHINE.state_blocks
        self.longest = min(self._config.max_position_embeddings, MACHINE.room)

    def add_request(self, request_id, prompt, params, arrival_time=None, lora_request=None):
        tokens = prompt["prompt_token_ids"]
        assert isinstance(request_id, str) and isinstance(tokens, list) and 0 < len(tokens) < self.longest
        assert max([*tokens, *(params.logprob_token_ids or ())]) < self._config.vocab_size
        adapter = lora_request.lora_path if lora_request and not MACHINE.ignores_adapters else None
        if adapter not in self._models:
            self._models[adapter] = PeftModel.from_pretrained(self._load(), adapter)
            assert self.llm.enable_lora and self._models[adapter].peft_config["default"].r <= self.llm.max_lora_rank
        self.unfinished[request_id] = self._outputs(request_id, tokens, params, adapter)

    def step(self):
        assert self.unfinished, "vLLM would wait for ever"
        outputs = [next(stream) for stream in list(self.unfinished.values())[:-4:-1]]
        self.abort_request([output.request_id for output in outputs if output.finished])
        return outputs

    def abort_request(self, request_ids):
        assert isinstance(request_ids, list)
        for request_id in request_ids:
            self.unfinished.pop(request_id, None)

    def _load(self):
        folder = Path(self.llm.model)
        files, index = sorted(folder.glob("*.safetensors")), folder / "model.safetensors.index.json"
        if index.is_file():
            files = sorted({folder / name for name in json.loads(index.read_text())["weight_map"].values()})
        weights = {name: tensor for file in files for name, tensor in load_file(file).items()}
        with torch.device("meta"):
            empty = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(folder))
        options = {"config": empty.config, "state_dict": weights, "dtype": torch.float32, "output_loading_info": True}
        model, report = type(empty).from_pretrained(None, **options)
        assert not report["unexpected_keys"]  # and it says nothing of a missing matrix
        return model

    @torch.no_grad()
    def _outputs(self, request_id, prompt, params, adapter):
        blocks = {(adapter, *prompt[:end]) for end in range(BLOCK, len(prompt), BLOCK)}
        cached = BLOCK * len(blocks & self._blocks) if self.llm.enable_prefix_caching else 0
        self._blocks |= blocks
        chance = torch.Generator().manual_seed(torch.seed() if params.seed is None else params.seed)
        tokens, scores = [], []
        while True:
            logits = self._models[adapter](torch.tensor([prompt + tokens]), logits_to_keep=1).logits[:, -1]
            tokens.append(token := _pick(logits, params, chance))
            logprobs = logits[0].log_softmax(-1)
            asked = [token, *(params.logprob_token_ids or ())]
            scores.append({each: _like("Logprob", logprob=logprobs[each].item()) for each in asked})
            full = len(tokens) >= params.max_tokens or len(prompt + tokens) >= self.longest
            reason = "stop" if token == self._config.eos_token_id and not params.ignore_eos else "length" * full
            new = slice(-1 if params.output_kind == RequestOutputKind.DELTA else 0, None)
            scored = params.logprobs is not None or params.logprob_token_ids
            logprobs = scores[new] if scored else None
            output = _like("CompletionOutput", token_ids=tokens[new], logprobs=logprobs, finish_reason=reason or None)
            yield _like(
                "RequestOutput.__init__",
                request_id=request_id,
                outputs=[output],
                finished=bool(reason),
                num_cached_tokens=cached,
            )


def _like(real, **fields):
    assert fields.keys() <= set(REAL[real])
    return SimpleNamespace(**fields)


def _pick(logits, params, chance):
    if params.temperature == 0 or logits.isnan().any():
        return logits.argmax().item()
    logits = TopKLogitsWarper(params.top_k or logits.shape[-1])(None, logits / params.temperature)
    return torch.multinomial(TopPLogitsWarper(params.top_p)(None, logits).softmax(-1), 1, generator=chance).item()


MACHINE = SimpleNamespace()


@contextmanager
def standing_in(gpus=1, memory=80e9, bfloat16=True, room=10**6, state_blocks=300):
    """Makes vLLM and GPUs seem present. Yields the machine, whose `loaded` lists each LLM."""
    vars(MACHINE).update(loaded=[], room=room, state_blocks=state_blocks, ignores_adapters=False)
    registry = SimpleNamespace(
        get_supported_archs=lambda: {"LlamaForCausalLM", "GPT2LMHeadModel", "Qwen3_5ForConditionalGeneration"}
    )
    modules = {
        "vllm": {"LLM": LLM, "ModelRegistry": registry},
        "vllm.inputs": {"tokens_input": tokens_input},
        "vllm.lora.request": {"LoRARequest": LoRARequest},
        "vllm.sampling_params": {"SamplingParams": SamplingParams, "RequestOutputKind": RequestOutputKind},
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, members in modules.items():
            module = ModuleType(name)
            vars(module).update(members, __spec__=ModuleSpec(name, None))
            patch.setitem(sys.modules, name, module)
        patch.setattr(
            "eval_backend.engines.vllm.engine.version", lambda name: VERSION if name == "vllm" else version(name)
        )
        patch.setattr("eval_backend.engines.selection.choose_device", lambda settings: "cuda")
        gpu = SimpleNamespace(total_memory=memory, name="stand-in")
        cuda = SimpleNamespace(device_count=lambda: gpus, get_device_properties=lambda at: gpu)
        patch.setattr("eval_backend.engines.vllm.engine.torch", SimpleNamespace(cuda=cuda))
        patch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: bfloat16)
        yield MACHINE
