"""The open-weight models that the four publications tested, and the names under which they report them."""

import re
from typing import NamedTuple


class ReferenceModel(NamedTuple):
    id: str
    benchmarks: tuple[str, ...]
    also_called: str | None = None  # where a publication does not use the last part of the ID
    modes: tuple[str, ...] = ()  # published for its first benchmark, and not run by default
    trained_on: tuple[str, ...] = ()


_GENERATE = ("generate",)
# Kev-27B is missing, since it answers through a head of its own, and RPR's CARM, for which no Hub ID is known.
REFERENCE_MODELS = (
    ReferenceModel("Qwen/Qwen3.5-0.8B", ("event",), modes=_GENERATE),
    ReferenceModel("google/gemma-3-1b-it", ("event",), modes=_GENERATE),
    ReferenceModel("Qwen/Qwen3.5-2B", ("event",), modes=_GENERATE),
    ReferenceModel("Qwen/Qwen3.5-4B", ("event", "pev"), modes=_GENERATE),
    ReferenceModel("google/gemma-3-4b-it", ("event",), modes=_GENERATE),
    ReferenceModel("Qwen/Qwen2.5-7B-Instruct", ("event",), modes=_GENERATE),
    ReferenceModel("weqweasdas/RM-Mistral-7B", ("rpr",)),
    ReferenceModel("prometheus-eval/prometheus-7b-v2.0", ("rpr",), modes=("pairwise",)),
    ReferenceModel("deepseek-ai/DeepSeek-R1-Distill-Qwen-7B", ("mpt",), "R1-Distill-Qwen-7B"),
    ReferenceModel("deepseek-ai/DeepSeek-R1-Distill-Llama-8B", ("mpt",), "R1-Distill-Llama-8B"),
    ReferenceModel("google/codegemma-7b-it", ("mpt",), "CodeGemma-7B"),
    ReferenceModel("Qwen/Qwen3.5-9B", ("event",), modes=_GENERATE),
    ReferenceModel("google/gemma-3-12b-it", ("event", "mpt"), "Gemma-3-12B", _GENERATE),
    ReferenceModel("google/gemma-3-27b-it", ("event",), modes=_GENERATE),
    ReferenceModel("Qwen/Qwen3.8-27B", ("pev",)),
    ReferenceModel("EnvLoop/Pev-27B-LoRA", ("pev",), "Pev-27B", trained_on=("pev",)),
    ReferenceModel("meta-llama/Meta-Llama-3-70B-Instruct", ("rpr",)),
)
# A reported row may name its method in brackets.
_METHOD_MODES = {"full dialogue": "full", "prefine": "prefine"}
_ROW_NAME = re.compile(r"(?P<model>.*?)(?: \((?P<method>[^()]*)\))?", re.DOTALL)


def behind_published_name(name: str) -> tuple[str, str | None] | None:
    """The Hub ID that a published row stands for, and the mode if the row's name gives one."""
    parts = _ROW_NAME.fullmatch(name.casefold())
    assert parts
    for model in REFERENCE_MODELS:
        names = model.id, model.id.partition("/")[2], model.also_called or model.id
        if parts["model"] in map(str.casefold, names):
            return model.id, _METHOD_MODES.get(parts["method"], parts["method"])
    return None
