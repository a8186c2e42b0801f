"""The names and choices that the pinned vLLM takes, kept in a file so that tests need no vLLM.

To write it again: python -m tests.support.vllm_signatures FOLDER, with the `vllm` folder of the unpacked wheel.
"""

import ast
import json
import sys
from pathlib import Path

FILE = Path(__file__).parents[1] / "fixtures" / "vllm_signatures.json"
PLACES = {
    "entrypoints/llm.py": ["LLM.__init__"],
    "engine/arg_utils.py": ["EngineArgs"],
    "sampling_params.py": ["SamplingParams", "RequestOutputKind"],
    "lora/request.py": ["LoRARequest"],
    "inputs/engine.py": ["tokens_input"],
    "v1/engine/llm_engine.py": ["LLMEngine.add_request", "LLMEngine.abort_request", "LLMEngine.step"],
    "outputs.py": ["CompletionOutput", "RequestOutput.__init__"],
    "logprobs.py": ["Logprob"],
    "model_executor/models/registry.py": ["_ModelRegistry.get_supported_archs"],
    "config/model.py": ["ModelDType", "LogprobsMode", "TokenizerMode"],
    "config/scheduler.py": ["RunnerType"],
    "config/lora.py": ["MaxLoRARanks"],
    "config/parallel.py": ["DistributedExecutorBackend"],
    "model_executor/model_loader/__init__.py": ["LoadFormats"],
    "transformers_utils/config.py": ["ConfigFormat"],
}


def recorded():
    return json.loads(FILE.read_text())


def read_from(source):
    trees = {file: ast.parse((Path(source) / file).read_text()) for file in PLACES}
    return {path: _members(trees[file], path) for file, paths in PLACES.items() for path in paths}


def _members(module, path):
    """A function's parameters, a class's fields, or the values of a Literal."""
    node = module
    for name in path.split("."):
        node = next(child for child in node.body if _name_of(child) == name)
    if isinstance(node, ast.FunctionDef):
        return [argument.arg for argument in [*node.args.args, *node.args.kwonlyargs]]
    if isinstance(node, ast.ClassDef):
        return [_name_of(field) for field in node.body if isinstance(field, ast.Assign | ast.AnnAssign)]
    return [part.value for part in ast.walk(node.value) if isinstance(part, ast.Constant)]


def _name_of(node):
    target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
    return getattr(node, "name", None) or getattr(target, "id", None)


if __name__ == "__main__":
    lines = [f" {json.dumps(path)}: {json.dumps(members)}" for path, members in read_from(sys.argv[1]).items()]
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
